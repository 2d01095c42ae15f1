select cast(paid_at as date) as day, count(*) as payments, sum(amount) as takings
from {{ ref('fct_payments') }}
group by 1
