version: 2

models:
  - name: fct_mrr
    description: The recurring revenue that each invoice adds to its month. New rows of the sync are merged in.
    columns:
      - name: sync_row_id
        data_tests:
          - unique

  - name: fct_mrr_movements
    description: What each night's sync added to each month and plan.

  - name: mrr_by_month
    description: Monthly recurring revenue, as the board sees it.

  - name: customers_by_country
    description: Reads no invoices, so it goes on building while they are in doubt.

exposures:
  - name: board_dashboard
    label: Board dashboard
    type: dashboard
    url: https://bi.example.com/dashboards/board
    owner:
      name: finance_lead
      email: finance-lead@example.com
    depends_on:
      - ref('mrr_by_month')
