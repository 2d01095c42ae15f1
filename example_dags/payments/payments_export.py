"""Exports each day's takings for the ledger, but never from held data."""

from pathlib import Path

try:
    from airflow.sdk import DAG, task
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.decorators import task

from dw_airflow import DwGateSensor

HERE = Path(__file__).parent

with DAG("payments_export", schedule=None, doc_md=__doc__):

    @task
    def export():
        import duckdb

        with duckdb.connect(HERE / "warehouse.duckdb", read_only=True) as warehouse:
            warehouse.sql("select * from daily_takings order by day").write_csv(str(HERE / "takings.csv"))

    gate = DwGateSensor(task_id="gate", name="ledger_export", config="dw.yml", retries=2, retry_delay=10)
    gate >> export()
