# One setting moves dbt, the generator and dw-gate to Postgres:
#   export REVENUE_WAREHOUSE=postgresql://user:password@host:5432/database
warehouse: ${REVENUE_WAREHOUSE:-duckdb:///warehouse.duckdb}
dbt: {manifest: dbt/target/manifest.json}

domains:
  revenue:
    approvers: [finance_lead]
    rebuild: {dagster_job: revenue_build}

tables:
  # Row count, the null rate of every column and the schema are checked without being asked for.
  analytics.fct_mrr:
    domain: revenue
    key: [sync_row_id]
    metrics:
      mrr: {expr: sum(mrr)}
    reconcile:
      mrr_matches_invoices:
        expr: sum(mrr)
        against: select sum(amount) from (select distinct id, amount from raw.invoices) as invoices

  # dbt only warns about duplicate invoices, and builds on. Here that is a failure.
  analytics.stg_invoices:
    domain: revenue
    dbt_warnings: fail
