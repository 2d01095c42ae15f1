select
    tickets.ticket_id,
    tickets.group_id,
    teams.group_name,
    tickets.region,
    tickets.status,
    tickets.priority,
    tickets.created_at,
    tickets.updated_at,
    -- Measured at the load, so that a rebuild gives the same answer.
    date_diff('hour', tickets.created_at, tickets.loaded_at) as age_hours
from {{ ref('stg_tickets') }} as tickets
left join {{ ref('stg_groups') }} as teams
    on tickets.group_id = teams.group_id
where tickets.status <> 'solved'
