{% set target_hours = {'urgent': 24, 'high': 72, 'normal': 168} %}

with tickets as (

    select
        region,
        age_hours,
        case priority
            {%- for priority, hours in target_hours.items() %}
            when '{{ priority }}' then {{ hours }}
            {%- endfor %}
        end as target_hours
    from {{ ref('fct_open_tickets') }}

)

select
    region,
    count(*) as open_tickets,
    count(*) filter (where age_hours > target_hours) as breached_tickets
from tickets
group by region
