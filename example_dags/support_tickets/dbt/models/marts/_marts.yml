version: 2

models:
  - name: fct_open_tickets
    description: One row per ticket that is not solved yet.
    columns:
      - name: ticket_id
        data_tests:
          - unique
          - not_null
      - name: region
        description: Every support dashboard filters on this.
      - name: age_hours
        description: Hours from the ticket's creation to the load.

  - name: backlog_by_region
    description: Open tickets per region and group.

  - name: sla_by_region
    description: Open tickets per region, and how many are past the target for their priority.

exposures:
  - name: emea_support_ops
    label: EMEA support operations
    type: dashboard
    description: Backlog and SLA, filtered to EMEA. The next week's shifts are planned from it.
    url: https://bi.example.com/dashboards/emea-support-ops
    owner:
      name: support_ops
      email: support-ops@example.com
    depends_on:
      - ref('backlog_by_region')
      - ref('sla_by_region')
