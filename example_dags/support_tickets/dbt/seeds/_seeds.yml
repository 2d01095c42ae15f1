version: 2

seeds:
  - name: group_regions
    description: The region that each helpdesk group serves. The helpdesk does not know it, so we keep it by hand.
    config:
      group: support_analytics
      column_types:
        group_id: integer
        region: varchar
    columns:
      - name: group_id
        description: The group's id in the helpdesk.
      - name: region
        description: AMER, EMEA or APAC.
