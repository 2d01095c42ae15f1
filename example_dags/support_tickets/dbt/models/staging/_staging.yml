version: 2

models:
  - name: stg_tickets
    description: One row per ticket, with the region of its group.
    columns:
      - name: ticket_id
        data_tests:
          - unique
          - not_null
      - name: group_id
        description: The group that the ticket is assigned to now.
      - name: region
        description: From the group_regions seed.

  - name: stg_groups
    description: One row per helpdesk group.
