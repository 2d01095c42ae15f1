"""Builds the dbt project and checks the result. An approved repair runs this DAG again."""

import shlex
from pathlib import Path

from airflow.sdk import DAG, task

from dw_airflow import DwCheckOperator, dbt_args

with DAG("support_dbt", schedule=None, max_active_runs=1, doc_md=__doc__):

    @task.bash(cwd=str(Path(__file__).parent / "dbt"))
    def dbt_build(dag_run=None):
        # dbt_args is empty in an ordinary run. In a rebuild it selects what the approved plan names.
        return shlex.join(["dbt", "build", *dbt_args(dag_run.conf)])

    dbt_build() >> DwCheckOperator(task_id="check", table="fct_open_tickets", config="dw.yml")
