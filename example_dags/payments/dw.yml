warehouse: duckdb:///warehouse.duckdb
dbt: {manifest: dbt/target/manifest.json}

domains:
  finance:
    approvers: [finance_lead]
    rebuild: {airflow_dag: payments_dbt}

tables:
  # No check is configured. The values of new rows are compared with earlier ones without being asked for.
  main.fct_payments: {domain: finance}

consumers:
  ledger_export: {kind: export, reads: [main.daily_takings], owner: accounting}
