version: 2

sources:
  - name: provider
    schema: raw
    tables:
      - name: payments
