"""The files that dbt writes."""
