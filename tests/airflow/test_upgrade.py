"""A task that a release deferred must resume under this code. deferrals.json was written by release 0.1.0."""

import inspect
import json
from pathlib import Path
from pkgutil import resolve_name

import pytest

from dw_airflow import gate
from dw_airflow.repair import watch
from tests.support.airflow_deferrals import deferrals, waiting_tasks

RELEASED = json.loads((Path(__file__).parent / "deferrals.json").read_text())


def test_tasks_defer_as_they_did_in_the_release():
    assert deferrals() == RELEASED


def test_tasks_take_what_the_release_stored_for_resuming():
    for task in waiting_tasks():
        stored = RELEASED[f"{task.dag_id}.{task.task_id}"]
        resume = getattr(task, stored["resumes_in"])
        inspect.signature(resume).bind({}, event={}, **dict.fromkeys(stored["resumes_with"]))


@pytest.mark.parametrize(
    ("task", "fires"),
    [
        ("pipeline.gate", False),
        ("pipeline.approval", False),
        ("dw_repair.approval", False),
        ("dw_repair.rebuild", True),
        ("dw_repair.verify", True),
        ("dw_repair_watch.watch", True),
    ],
)
def test_a_stored_trigger_loads_and_looks_at_an_open_incident(data, monkeypatch, task, fires):
    monkeypatch.setattr("dw_airflow.compat.required_actions.read_answer", lambda _: None)
    for module in gate, watch:
        monkeypatch.setattr(module, "run_state", lambda *_: None)
    data.open_incident("orders")
    stored = RELEASED[task]

    trigger = resolve_name(stored["trigger"])(**stored["arguments"])

    assert trigger.serialize() == (stored["trigger"], stored["arguments"])
    with data.project() as project:
        assert bool(trigger.changed(project)) is fires
