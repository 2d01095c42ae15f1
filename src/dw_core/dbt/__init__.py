"""The files that dbt writes and reads, and a first dw.yml made from them."""
