"""`dw demo --dagster`. Nothing heavy is imported until it runs."""
