"""The first dw.yml of a dbt project."""
