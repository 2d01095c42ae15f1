select
    id as payment_id,
    method,
    cast(amount as decimal(12, 2)) as amount,
    paid_at
from {{ source('provider', 'payments') }}
