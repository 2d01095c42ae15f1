with events as (

    select * from {{ ref('stg_adverse_events') }}

),

terms as (

    select * from {{ ref('stg_dictionary_terms') }}

)

select
    events.event_id,
    events.case_id,
    events.product,
    events.term_code,
    terms.pt_code,
    terms.pt_name,
    events.is_serious,
    events.received_at
from events
-- A left join: an event must be counted even before it is coded.
left join terms
    on events.term_code = terms.term_code
    and terms.is_current
