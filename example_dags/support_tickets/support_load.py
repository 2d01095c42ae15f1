"""Copies the helpdesk into the warehouse, then starts the dbt build for the same day."""

from pathlib import Path

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import DAG

# Started by hand here, with the fault or without. A real one would have a nightly schedule.
with DAG("support_load", schedule=None, params={"fault": False}, doc_md=__doc__):
    load = BashOperator(
        task_id="load_helpdesk",
        bash_command="python generate.py {{ ds }} {{ '--fault' if params.fault else '' }}",
        cwd=str(Path(__file__).parent),
    )
    build = TriggerDagRunOperator(
        task_id="start_dbt", trigger_dag_id="support_dbt", logical_date="{{ logical_date }}"
    )
    load >> build
