"""dw-gate's own state, in SQLite or Postgres: one module for each stored thing."""
