"""Running dbt inside one Dagster step, around holds and checks."""
