version: 2

models:
  - name: fct_payments
    columns:
      - name: payment_id
        data_tests: [unique, not_null]
      - name: amount
        data_tests: [not_null]
      - name: paid_at
        data_tests: [not_null]
