"""Loads the payments, then starts the dbt build for the same day."""

from pathlib import Path

try:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.sdk import DAG
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.operators.bash import BashOperator
    from airflow.operators.trigger_dagrun import TriggerDagRunOperator

# Started by hand here, in cents or not. A real one would have a nightly schedule.
with DAG("payments_load", schedule=None, params={"fault": False}, doc_md=__doc__):
    load = BashOperator(
        task_id="load_payments",
        bash_command="python generate.py {{ ds }} {{ '--fault' if params.fault else '' }}",
        cwd=str(Path(__file__).parent),
    )
    build = TriggerDagRunOperator(
        task_id="start_dbt", trigger_dag_id="payments_dbt", logical_date="{{ logical_date }}"
    )
    load >> build
