"""Waits for an incident's approval, has Airflow run the rebuild DAG once, verifies and writes the receipt."""

from dw_airflow import build_repair_dag

build_repair_dag(dag_id="payments_repair", config="dw.yml")
