"""Sends the EMEA dashboard its figures, but not while a table that it reads is held."""

from pathlib import Path

from airflow.sdk import DAG, task

from dw_airflow import DwGateSensor

HERE = Path(__file__).parent

with DAG("support_delivery", schedule=None, doc_md=__doc__):

    @task
    def deliver():
        import duckdb

        with duckdb.connect(HERE / "warehouse.duckdb", read_only=True) as warehouse:
            backlog = warehouse.sql("select * from backlog_by_region where region = 'EMEA' order by all")
            backlog.write_csv(str(HERE / "emea_backlog.csv"))

    gate = DwGateSensor(task_id="gate", name="emea_support_ops", config="dw.yml", retries=2, retry_delay=10)
    gate >> deliver()
