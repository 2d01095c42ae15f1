{{ config(materialized='incremental') }}

select
    synced_at,
    month,
    plan,
    sum(mrr) as mrr_added
from {{ ref('fct_mrr') }}
{% if is_incremental() %}
where synced_at > (select max(synced_at) from {{ this }})
{% endif %}
group by synced_at, month, plan
