select payment_id, method, amount, paid_at
from {{ ref('stg_payments') }}
