select
    id as group_id,
    name as group_name
from {{ source('helpdesk', 'groups') }}
