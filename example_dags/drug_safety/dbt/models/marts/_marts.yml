version: 2

models:
  - name: fct_coded_events
    description: One row per adverse event, with its preferred term.
    columns:
      - name: event_id
        data_tests:
          - unique
          - not_null
      - name: pt_code
        description: NULL until the event is coded, so it cannot have a not_null test.

  - name: weekly_safety_summary
    description: Events per week, product and preferred term.

exposures:
  - name: weekly_safety_review
    label: Weekly safety review
    type: analysis
    description: The tables that the safety physicians go through every Monday.
    owner:
      name: safety_review
      email: safety-review@example.com
    depends_on:
      - ref('weekly_safety_summary')
