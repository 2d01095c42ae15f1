"""Run by each Python that a test starts. With fewer collections, Airflow, Dagster and dbt load faster."""

import gc

gc.set_threshold(50_000, 20, 100)
