select
    id as invoice_id,
    customer_id,
    plan,
    amount,
    invoiced_on,
    sync_row_id,
    synced_at
from {{ source('billing', 'invoices') }}
