"""Builds the payments with dbt and checks the result. An approved repair runs this DAG again."""

import shlex
from pathlib import Path

try:
    from airflow.sdk import DAG, task
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.decorators import task

from dw_airflow import DwCheckOperator, dbt_args

with DAG("payments_dbt", schedule=None, max_active_runs=1, doc_md=__doc__):

    @task.bash(cwd=str(Path(__file__).parent / "dbt"))
    def dbt_build(dag_run=None):
        return shlex.join(["dbt", "build", *dbt_args(dag_run.conf)])

    dbt_build() >> DwCheckOperator(task_id="check", table="fct_payments", config="dw.yml")
