revenue:
  target: "{{ 'postgres' if env_var('REVENUE_WAREHOUSE', '').startswith('postgres') else 'duckdb' }}"
  outputs:
    duckdb:
      type: duckdb
      path: ../warehouse.duckdb  # run dbt from this folder
      schema: analytics
      # A DuckDB file admits one writer and no readers beside it, so wait for a check to end.
      retries:
        connect_attempts: 6
    postgres:
      # The parts of postgresql://user:password@host:port/database
      type: postgres
      user: "{{ modules.re.findall('//([^:@]*)', env_var('REVENUE_WAREHOUSE'))[0] }}"
      password: "{{ modules.re.findall('//[^:@]*:([^@]*)@', env_var('REVENUE_WAREHOUSE')) | join }}"
      host: "{{ modules.re.findall('@([^:/]*)', env_var('REVENUE_WAREHOUSE'))[0] }}"
      port: "{{ (modules.re.findall(':([0-9]+)/', env_var('REVENUE_WAREHOUSE')) or [5432])[0] | int | as_number }}"
      dbname: "{{ modules.re.findall('/([^/?]*)(?:[?]|$)', env_var('REVENUE_WAREHOUSE'))[0] }}"
      schema: analytics
