from types import SimpleNamespace

import pytest

import dw_core
from dw_airflow import guard
from dw_airflow.compat import AirflowFailException
from dw_airflow.compat.tasks import hooks_before
from tests.support.airflow_tasks import EmptyOperator, Work, context, dag


def start(task, next_method=None):
    run = context() | {"task": task}
    run["ti"].next_method = next_method
    run["ti"]._ti_context_from_server = SimpleNamespace(next_method=next_method)
    for hook in hooks_before(task):
        hook(run)


def test_a_guard_comes_before_the_tasks_own_hook_and_keeps_it(data):
    ran = []
    task = guard(Work(task_id="send", pre_execute=ran.append, dag=dag()), "main.orders", config=data.config)
    start(task)
    assert len(ran) == 1

    incident = data.open_incident("orders")
    with pytest.raises(AirflowFailException, match=incident):
        start(task)
    assert len(ran) == 1
    assert "send of pipeline" in data.remarks("guard_stopped", incident)[0].text


def test_a_task_that_resumes_is_not_stopped_half_way(data):
    incident = data.open_incident("orders")
    start(guard(Work(task_id="send", dag=dag()), "main.orders", config=data.config), "execute_complete")
    assert data.remarks("guard_stopped", incident) == []


def test_a_guard_that_would_never_run_is_refused():
    with pytest.raises(dw_core.DwError, match="would never run"):
        guard(EmptyOperator(task_id="done", dag=dag()), "main.orders")
    with pytest.raises(dw_core.DwError, match="takes one task"):
        guard([Work(task_id="send", dag=dag())], "main.orders")
