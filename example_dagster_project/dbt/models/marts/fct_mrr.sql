{{ config(materialized='incremental', unique_key='sync_row_id') }}

select
    sync_row_id,
    invoice_id,
    customer_id,
    plan,
    cast(date_trunc('month', invoiced_on) as date) as month,
    amount as mrr,
    synced_at
from {{ ref('stg_invoices') }}
{% if is_incremental() %}
where synced_at > (select max(synced_at) from {{ this }})
{% endif %}
