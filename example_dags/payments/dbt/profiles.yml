payments:
  target: local
  outputs:
    local:
      type: duckdb
      path: ../warehouse.duckdb  # run dbt from this folder
      # A DuckDB file admits one writer and no readers beside it, so wait for a check or an export to end.
      retries:
        connect_attempts: 6
