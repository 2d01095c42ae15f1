"""A published table with windows, on a real scheduler."""

from datetime import datetime, timedelta

import pytest

import dw_core
from dw_airflow.compat import AIRFLOW_VERSION
from tests.support import airflow_daily as daily
from tests.support.mart import day

pytestmark = pytest.mark.side_by_side


def start(stack, dag_id, window):
    dates = {
        "logical_date": window.start,
        "data_interval_start": window.start,
        "data_interval_end": window.end,
    }
    body = {key: time.isoformat() for key, time in dates.items()}
    return stack.api.request("POST", f"/dags/{dag_id}/dagRuns", body)["dag_run_id"]


def test_only_the_bad_windows_wait_and_are_rebuilt_and_published(stack):
    data = stack.data
    with data.turn:
        daily.create(data.folder)
    assert stack.finish("daily_build", start(stack, "daily_build", day(1))) == "success"
    with data.project() as project:
        endings = [dw_core.publish(project, "main.daily", window=day(number)) for number in (2, 3, 4)]
    assert [each.status for each in endings] == ["kept_back", "published", "kept_back"]
    incident = endings[0].holds[0].incident

    waiting, passing = (start(stack, "daily_deliver", day(number)) for number in (2, 3))
    assert stack.finish("daily_deliver", passing) == "success"
    stack.reach("daily_deliver", waiting, "gate", "deferred")

    data.decide(incident)
    assert stack.finish("dw_repair", stack.repair_run(incident)) == "success"
    assert stack.finish("daily_deliver", waiting) == "success"

    with data.turn:
        assert daily.published(data.folder) == {1: 2, 2: 2, 3: 1, 4: 2}
    _, *runs = stack.api.runs("daily_build")
    assert [run["state"] for run in runs] == ["success"] * 2
    assert [stack.api.task_states("daily_build", run["dag_run_id"])["publish"] for run in runs] == [
        "skipped",
        "success",
    ]
    for run, window in zip(runs, (day(2), day(4)), strict=True):
        keys = "logical_date", "data_interval_start", "data_interval_end"
        logical, *interval = (datetime.fromisoformat(run[key].replace("Z", "+00:00")) for key in keys)
        assert timedelta(0) < logical - window.start < timedelta(seconds=1)
        assert interval == [window.start, window.end] or (3, 0) <= AIRFLOW_VERSION < (3, 2)
