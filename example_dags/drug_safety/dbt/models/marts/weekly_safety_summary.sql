select
    cast(date_trunc('week', received_at) as date) as week,
    product,
    pt_name,
    count(*) as events,
    count(*) filter (where is_serious) as serious_events
from {{ ref('fct_coded_events') }}
group by 1, 2, 3
