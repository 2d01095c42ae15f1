select
    month,
    sum(mrr_added) as mrr
from {{ ref('fct_mrr_movements') }}
group by month
