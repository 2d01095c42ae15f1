select
    id as event_id,
    case_id,
    product,
    term_code,
    seriousness = 'serious' as is_serious,
    received_at
from {{ source('case_intake', 'adverse_events') }}
