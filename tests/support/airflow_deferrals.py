"""What Airflow stores for each of our tasks while it is deferred.

Run as a module by the Python of a release, it writes tests/airflow/deferrals.json.
"""

import json
from datetime import timedelta
from unittest import mock

from dw_airflow import DwApprovalSensor, DwGateSensor, build_repair_dag
from dw_airflow.waiting import WAIT
from tests.support.airflow_tasks import context, dag, deferral
from tests.support.manual import ROOT

PROJECT = {"config": "/dags/dw.yml", "store_conn_id": "store", "warehouse_conn_id": "warehouse"}


def waiting_tasks():
    with dag() as pipeline:
        DwGateSensor(task_id="gate", name="orders_report", checked_within=timedelta(hours=6), **PROJECT)
        DwApprovalSensor(task_id="approval", incident="INC-1", **PROJECT)
    repair = build_repair_dag(**PROJECT)
    for task in repair.tasks:
        task.incident = "INC-1"  # as Airflow renders it
    # The watcher's DAG is not returned, so it is caught as it is made.
    with mock.patch.object(
        type(repair), "__enter__", autospec=True, side_effect=type(repair).__enter__
    ) as enter:
        build_repair_dag(**PROJECT)
    watcher = enter.call_args.args[0]
    return [*pipeline.tasks, *repair.tasks, watcher.get_task("watch")]


def stored_for(task):
    task_context = context(conf={"incident": "INC-1", "round": 1})
    task_context["ti"].id = "the-task-instance"
    with (
        mock.patch.object(type(task), "poke", return_value=WAIT),
        mock.patch("dw_airflow.compat.HAS_REQUIRED_ACTIONS", True),
    ):
        deferred = deferral(lambda: task.execute(task_context))
    path, arguments = deferred.trigger.serialize()
    return {
        "task_type": task.task_type,
        "trigger": path,
        "arguments": arguments,
        "resumes_in": deferred.method_name,
        "resumes_with": sorted(deferred.kwargs),
    }


def deferrals():
    return {f"{task.dag_id}.{task.task_id}": stored_for(task) for task in waiting_tasks()}


if __name__ == "__main__":
    (ROOT / "tests/airflow/deferrals.json").write_text(json.dumps(deferrals(), indent=2) + "\n")
