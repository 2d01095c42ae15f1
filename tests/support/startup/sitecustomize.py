"""Run by each Python that a test starts. Airflow, Dagster and dbt load a fifth faster with fewer collections."""

import gc

gc.set_threshold(50_000, 20, 100)
