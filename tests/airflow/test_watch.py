"""The watcher's choices. Airflow's runs are a dict here; the tests on the stack use real ones."""

import time

import pytest

from dw_airflow import compat
from dw_airflow.repair import watch
from dw_core.workflows.reading.audit import audit_trail
from tests.support.airflow_tasks import context, dag


@pytest.fixture
def runs(monkeypatch):
    states = {}
    monkeypatch.setattr(watch, "run_state", lambda _, run_id: states.get(run_id))
    monkeypatch.setattr(watch, "start_run", lambda _, run_id, conf: states.update({run_id: "queued"}))
    return states


def look(data):
    watch.Watch(task_id="watch", repair_dag_id="dw_repair", config=data.config, dag=dag()).poke(context())


def test_nothing_starts_without_a_request_or_for_dagsters(data, runs):
    look(data)
    data.settings["domains"]["orders"]["rebuild"] = {"dagster_job": "orders"}
    data.save()
    data.open_incident("orders")
    look(data)
    assert runs == {}


def test_it_puts_an_expiry_on_the_record_and_asks_again(data, runs):
    incident = data.open_incident("orders")
    look(data)
    data.settings["domains"]["orders"]["expires_after"] = "1s"
    data.save()
    while not data.incident(incident).request.expired:
        time.sleep(0.1)
    look(data)
    look(data)
    assert len(runs) == 2
    with data.project() as project:
        assert "expired" in [event.kind for event in audit_trail(project, incident)]


def test_a_run_that_keeps_dying_is_replaced_only_so_often(data, runs):
    data.decide(data.open_incident("orders"))
    for _ in range(watch.MOST_RUNS + 2):
        look(data)
        runs.update(dict.fromkeys(runs, "failed"))
    assert len(runs) == watch.MOST_RUNS


def test_a_broken_config_is_retried_rather_than_filling_the_ui_with_failed_runs(data, runs):
    data.config.write_text("tabels: {}")
    with pytest.raises(compat.AirflowException, match="No repair can start") as raised:
        look(data)
    assert not isinstance(raised.value, compat.AirflowFailException)


def test_a_clash_of_logical_dates_is_not_taken_for_our_own_run(monkeypatch):
    for version in "_start_run_2", "_start_run_3":
        monkeypatch.setattr(compat.runs, version, lambda *_: None)  # Both swallow "already exists".
    monkeypatch.setattr(compat.runs, "run_state", lambda *_: None)
    with pytest.raises(compat.AirflowException, match="logical date"):
        compat.runs.start_run("orders_build", "dw__INC-1__abc__1", {})
