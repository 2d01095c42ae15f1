"""dw-gate for Dagster."""
