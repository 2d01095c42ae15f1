"""The DAGs that every supported Airflow runs. The store and the warehouse are Connections."""

import os

import psycopg

from dw_airflow import DwCheckOperator, DwGateSensor, build_repair_dag, guard
from dw_airflow.compat import DAG, BaseOperator


class Sql(BaseOperator):
    def __init__(self, sql, **kwargs):
        super().__init__(**kwargs)
        self.sql = sql

    def execute(self, context):
        with psycopg.connect(os.environ["TEST_WAREHOUSE"]) as connection:
            connection.execute(self.sql)


for table in ("orders", "refunds"):
    with DAG(f"{table}_build", schedule=None):
        build = Sql(task_id="build", sql=f"truncate {table}; insert into {table} select * from raw_{table}")
        build >> DwCheckOperator(task_id="check", table=f"public.{table}")

# Several gates, so that the triggerer has several questions for Airflow under way at once.
with DAG("deliver", schedule=None):
    gates = [DwGateSensor(task_id=f"gate_{number}", name="public.orders") for number in range(3)]
    deliver = Sql(task_id="deliver", sql="insert into delivered select count(distinct id) from orders")
    gates >> guard(deliver, "public.orders")

build_repair_dag()
