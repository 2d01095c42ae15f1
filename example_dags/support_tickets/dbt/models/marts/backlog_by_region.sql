select
    region,
    group_name,
    count(*) as open_tickets
from {{ ref('fct_open_tickets') }}
group by region, group_name
