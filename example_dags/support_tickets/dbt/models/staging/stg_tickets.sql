with tickets as (

    select * from {{ source('helpdesk', 'tickets') }}

),

group_regions as (

    select * from {{ ref('group_regions') }}

)

select
    tickets.id as ticket_id,
    tickets.group_id,
    group_regions.region,
    tickets.status,
    tickets.priority,
    tickets.created_at,
    tickets.updated_at,
    tickets.loaded_at
from tickets
-- A left join, so that a ticket is never lost for want of a region.
left join group_regions
    on tickets.group_id = group_regions.group_id
