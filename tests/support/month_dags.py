"""The Airflow DAGs of tests.support.month, which copies this file beside its dw.yml."""

import json
from pathlib import Path

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, task

from dw_airflow import DwDbtOperator, DwGateSensor, build_repair_dag, dbt_args

CONFIG = Path(__file__).with_name("dw.yml")

with DAG("month_dbt", schedule=None, max_active_runs=1, user_defined_macros={"dbt_args": dbt_args}):
    command = "dbt build {{ dbt_args(dag_run.conf) | join(' ') }}"
    dbt_build = BashOperator(task_id="dbt_build", bash_command=command, cwd=str(CONFIG.parent))
    dbt_build >> DwDbtOperator(task_id="check", select="path:models/marts", config=CONFIG)


@task
def read(reader, dag_run=None):
    import psycopg

    with psycopg.connect(dag_run.conf["warehouse"]) as warehouse:
        return json.dumps(warehouse.execute(dag_run.conf[reader]).fetchone())


with DAG("month_readers", schedule=None):
    for reader, name in {"finance": "path:models/marts/finance", "marketing": "campaign"}.items():
        DwGateSensor(task_id=f"{reader}_gate", name=name, config=CONFIG) >> read.override(task_id=reader)(
            reader
        )

build_repair_dag("month_repair", CONFIG)
