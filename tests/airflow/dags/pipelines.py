"""Airflow DAGs for the scenarios of tests.support.airflow_stack."""

from datetime import timedelta
from pathlib import Path

from dw_airflow import DwCheckOperator, DwGateSensor, build_repair_dag
from dw_airflow.compat import DAG, BaseOperator
from tests.support.airflow_stack import PLAIN

HERE = Path(__file__).parent
RETRIES = {"retries": 3, "retry_delay": timedelta(seconds=1)}


class Build(BaseOperator):
    def execute(self, context):
        from tests.support.airflow_warehouse import build

        build(HERE, self.dag_id.removesuffix("_build"))


class Deliver(BaseOperator):
    def execute(self, context):
        with (HERE / f"{self.dag_id}.delivered").open("a") as deliveries:
            deliveries.write(context["run_id"] + "\n")


for name in PLAIN:
    with DAG(f"{name}_build", schedule=None, default_args=RETRIES, is_paused_upon_creation=name == "paused"):
        Build(task_id="build") >> DwCheckOperator(task_id="check", table=f"main.{name}")
    with DAG(f"{name}_deliver", schedule=None):
        DwGateSensor(task_id="gate", name=f"{name}_report") >> Deliver(task_id="deliver")

with DAG("single_build", schedule=None, max_active_runs=1):
    check = DwCheckOperator(task_id="check", table="main.single")
    gate = DwGateSensor(task_id="gate", name="single_report")
    Build(task_id="build") >> check >> gate >> Deliver(task_id="deliver")

build_repair_dag(config="dw.yml")
