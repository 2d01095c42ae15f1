"""Loads the adverse events and the medical dictionary, then starts the dbt build for the same day."""

from pathlib import Path

try:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.sdk import DAG
except ImportError:  # Airflow 2
    from airflow import DAG
    from airflow.operators.bash import BashOperator
    from airflow.operators.trigger_dagrun import TriggerDagRunOperator

# Started by hand here, with the new release or without. A real one would have a nightly schedule.
with DAG("safety_load", schedule=None, params={"fault": False}, doc_md=__doc__):
    load = BashOperator(
        task_id="load_events_and_dictionary",
        bash_command="python generate.py {{ ds }} {{ '--fault' if params.fault else '' }}",
        cwd=str(Path(__file__).parent),
    )
    build = TriggerDagRunOperator(
        task_id="start_dbt", trigger_dag_id="safety_dbt", logical_date="{{ logical_date }}"
    )
    load >> build
