"""The runs of a rebuild of windows. They are a dict here; test_published_pipelines.py has real ones."""

from types import SimpleNamespace

import pytest

import dw_core
from dw_airflow import dbt_args
from dw_airflow.compat import AirflowFailException
from dw_airflow.repair import backfill, rebuild
from tests.support.airflow_tasks import context, dag
from tests.support.mart import Mart, day
from tests.support.warehouses import DuckDbSite


@pytest.fixture
def runs(monkeypatch):
    made = {}

    def start_run(_, run_id, conf, period):
        made.setdefault(run_id, SimpleNamespace(state="running", conf=conf, period=period))

    monkeypatch.setattr(backfill, "start_run", start_run)
    monkeypatch.setattr(
        rebuild, "run_state", lambda _, run_id: made[run_id].state if run_id in made else None
    )
    monkeypatch.setattr(rebuild, "is_paused", lambda _: False)
    return made


@pytest.fixture
def mart(tmp_path):
    """The fourth and the second of March have failed."""
    with Mart(DuckDbSite(tmp_path), window="sold_at") as made:
        made.configure(domains={"sales": {"approvers": ["sales_lead"], "rebuild": {"airflow_dag": "build"}}})
        for number in 4, 2:
            made.fail(window=day(number))
        yield made


def look(mart):
    """Whether the rebuild has ended."""
    mart.decide("INC-1", "approve")
    return again(mart)


def again(mart):
    step = rebuild.Rebuild(task_id="rebuild", incident="INC-1", config=mart.site.folder / "dw.yml", dag=dag())
    return bool(step.poke(context()))


def end_latest(runs, state="success"):
    list(runs.values())[-1].state = state


def test_each_window_gets_one_run_in_turn_also_after_a_crash(mart, runs, monkeypatch):
    assert not look(mart)
    assert (again(mart), len(runs)) == (False, 1)
    end_latest(runs)
    with monkeypatch.context() as dying, pytest.raises(SystemExit):  # noqa: PT012
        dying.setattr(dw_core, "add_remark", lambda *_, **__: exit())
        again(mart)
    assert (again(mart), again(mart), len(runs)) == (False, False, 2)
    end_latest(runs)

    assert again(mart)
    windows = [day(2), day(4)]
    assert [run.period for run in runs.values()] == [(each.start, each.end, each.end) for each in windows]
    assert [(run.conf["dw_at"], run.conf["dw_windows"]) for run in runs.values()] == [
        (each.end.isoformat(), [[each.start.isoformat(), each.end.isoformat()]]) for each in windows
    ]
    assert [dbt_args(run.conf) for run in runs.values()] == [[], []]


def test_a_later_run_that_is_deleted_is_not_started_again(mart, runs):
    look(mart)
    end_latest(runs)
    again(mart)
    runs.popitem()
    with pytest.raises(AirflowFailException, match="was deleted"):
        again(mart)
    assert len(runs) == 1


def test_a_failed_run_fails_the_rebuild_once_the_other_windows_have_had_theirs(mart, runs):
    look(mart)
    end_latest(runs, "failed")
    assert not again(mart)
    end_latest(runs)
    with pytest.raises(AirflowFailException, match=f"{next(iter(runs))} of build failed"):
        again(mart)


def test_a_failure_of_a_whole_table_adds_an_ordinary_run_at_the_end(mart, runs):
    mart.add_table("totals")
    mart.configure(lineage={"shop.totals": {"reads": ["shop.orders"]}})
    mart.build(-1, table="totals")
    assert dw_core.check(mart.project, "shop.totals").incident == "INC-1"
    look(mart)
    while not again(mart):
        end_latest(runs)
    assert [run.period and run.period.start for run in runs.values()] == [day(2).start, day(4).start, None]
