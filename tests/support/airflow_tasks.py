"""Runs a real operator's code in this process, for what needs no scheduler."""

import asyncio
from collections import defaultdict
from datetime import datetime, timezone
from types import SimpleNamespace
from unittest import mock

from airflow.exceptions import TaskDeferred

from dw_airflow import polling
from dw_airflow.compat import AIRFLOW_3, DAG, BaseOperator

if AIRFLOW_3:
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.providers.standard.operators.python import BranchPythonOperator
    from airflow.sdk import TaskGroup
else:
    from airflow.operators.empty import EmptyOperator
    from airflow.operators.python import BranchPythonOperator
    from airflow.utils.task_group import TaskGroup

__all__ = ["BranchPythonOperator", "EmptyOperator", "TaskGroup"]

NOON = datetime(2026, 3, 2, 12, tzinfo=timezone.utc)


class Work(BaseOperator):
    def execute(self, context):
        pass


def dag(dag_id="pipeline", **kwargs):
    return DAG(dag_id, schedule=None, **kwargs)


def dag_run(**fields):
    usual = {"run_id": "manual__1", "run_type": "manual", "conf": {}, "logical_date": NOON, "run_after": NOON}
    return SimpleNamespace(**{"data_interval_start": None, "data_interval_end": None, **usual, **fields})


def context(**fields):
    xcom = {}
    ti = SimpleNamespace(xcom=xcom, xcom_push=lambda key, value: xcom.update({key: value}), max_tries=0)
    return {"ti": ti, "dag_run": dag_run(**fields), "outlet_events": defaultdict(SimpleNamespace)}


def deferral(action):
    """The deferral that calling `action` ends in."""
    try:
        result = action()
    except TaskDeferred as deferred:
        return deferred
    raise AssertionError(f"The task did not defer. It returned {result!r}.")


def fires(trigger, polls=3):
    """Whether the trigger, rebuilt as the triggerer would, fires within so many looks at the store."""
    _, kwargs = trigger.serialize()
    rebuilt = type(trigger)(**kwargs | {"interval": 0})
    look, left = polling._Poller._look, iter(range(polls))

    def counted(poller, triggers):
        return [{"gave_up": True}] if next(left, None) is None else look(poller, triggers)

    async def first_event():
        return await anext(rebuilt.run())

    with mock.patch("dw_airflow.waiting.SETTLE", 0), mock.patch.object(polling._Poller, "_look", counted):
        return "gave_up" not in asyncio.run(first_event()).payload
