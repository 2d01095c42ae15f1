warehouse: duckdb:///warehouse.duckdb
dbt: {manifest: dbt/target/manifest.json}

domains:
  safety:
    approvers: [safety_lead]
    rebuild: {airflow_dag: safety_dbt}

tables:
  main.fct_coded_events:
    domain: safety
    # The team's own measure. Without it, the default check on pt_code's null rate catches the same fault.
    metrics:
      coded_share: {expr: count(pt_code) / count(*)}

# The weekly review is a dbt exposure. dbt knows nothing of the model.
consumers:
  signal_model: {kind: ml_model, reads: [main.fct_coded_events], owner: safety_science}
