version: 2

sources:
  - name: helpdesk
    description: A full copy of the helpdesk, replaced every night by the support_load DAG.
    schema: raw
    config:
      meta:
        owner: helpdesk_admin
    tables:
      - name: tickets
        description: Every open ticket, and those solved in the last few days.
      - name: groups
        description: The teams that tickets are assigned to.
