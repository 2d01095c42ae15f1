warehouse: duckdb:///warehouse.duckdb
dbt: {manifest: dbt/target/manifest.json}

domains:
  support:
    approvers: [support_lead]
    rebuild: {airflow_dag: support_dbt}

tables:
  # Row count, the null rate of every column and the schema are checked without being asked for.
  main.fct_open_tickets:
    domain: support
    key: [ticket_id]
    freshness: {column: updated_at, max_age: 24h, timezone: UTC}
    metrics:
      open_tickets: {expr: count(*), by: region}

# The dashboard is a dbt exposure, so only its agent needs listing.
consumers:
  support_ops_assistant: {kind: agent, reads: [main.backlog_by_region, main.sla_by_region], owner: support_ops}
