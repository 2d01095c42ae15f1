"""A run is named only if its time fits the load."""

from dataclasses import replace
from datetime import datetime, timedelta, timezone

import pytest

import dw_core
from dw_core.extension import WritingRun, set_run_finder
from dw_core.incidents.diagnosis import Finding, Load
from dw_core.runtime.repair.writing_runs import with_run


def at(minute):
    return datetime(2026, 3, 4, 2, tzinfo=timezone.utc) + timedelta(minutes=minute)


def run(run_id, start, end):
    return WritingRun("Cron", "the script load.sh", run_id, None if start is None else at(start), at(end))


LOAD = Load(started_at=at(10), ended_at=at(15), loads=1, wrong_rows=30)


def named(find_runs, load=LOAD):
    with dw_core.Project.load(store="sqlite:///unused.db") as project:
        set_run_finder(project, find_runs)
        return with_run(project, Finding("source_nulls", "raw.orders", "Cause.", load=load))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([run("a", 0, 5), run("b", 9, 16), run("c", 20, 25)], "b"),
        ([run("clock behind", 9, 14.5)], "clock behind"),
        ([run("start unknown", None, 20)], "start unknown"),
        ([run("start unknown", None, 45)], None),
        ([run("began later", 15.1, 16)], None),
        ([run("a", 9, 16), run("beside it", 8, 17)], None),
    ],
)
def test_only_the_one_run_that_fits_is_named(runs, expected):
    written_by = named(lambda *_: runs).load.written_by
    assert (written_by and written_by.run_id) == expected


def test_of_several_loads_the_run_of_the_first_is_named_with_its_id_inert():
    found = named(lambda *_: [run("a\nb", 9, 16)], replace(LOAD, loads=3, ended_at=at(3000)))
    assert found.summary == (
        "Cause. The first of those loads came during Cron's run a\\nb of the script load.sh, "
        "which reported the table as written at 2026-03-04 02:16 UTC."
    )


@pytest.mark.parametrize("load", [None, replace(LOAD, loads=None), replace(LOAD, before_good_build=True)])
def test_the_orchestrator_is_not_asked_without_a_load_to_blame(load):
    assert named(lambda *_: pytest.fail("It was asked."), load).summary == "Cause."


def test_an_orchestrator_that_fails_costs_only_the_run(caplog):
    def broken(table, since):
        raise OSError("password=hunter2")

    assert named(broken).load == LOAD
    assert "could not be looked up (OSError)" in caplog.text
