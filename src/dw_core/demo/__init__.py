"""What the Airflow and Dagster demos share. They import it through `dw_core.extension.demo`."""
