version: 2

models:
  - name: stg_invoices
    columns:
      - name: invoice_id
        data_tests:
          - not_null
          - unique:
              config:
                severity: warn

  - name: stg_customers
    columns:
      - name: customer_id
        data_tests:
          - unique
