import json
from datetime import timedelta, timezone
from types import SimpleNamespace

import pytest

import dw_core
from dw_airflow import dbt_args
from dw_airflow.compat.runs import Period
from dw_airflow.run_conf import conf_of, time_and_window
from tests.support.airflow_tasks import NOON, dag_run

DAY = timedelta(days=1)
YESTERDAY = dw_core.Window(NOON - DAY, NOON)


def conf(period=None, **fields):
    usual = {"incident": "INC-7", "at": NOON, "windows": (), "tables": ("main.mrr",), "approvers": ("a", "b")}
    rebuild = SimpleNamespace(**{"select": (), "full_refresh": (), **usual, **fields})
    return json.loads(json.dumps(conf_of(rebuild, period)))


@pytest.mark.parametrize("run_type", ["scheduled", "backfill"])
def test_a_scheduled_run_checks_its_interval_whenever_it_runs(run_type):
    run = dag_run(
        run_type=run_type,
        logical_date=NOON - DAY,
        data_interval_start=NOON - DAY,
        data_interval_end=NOON,
        run_after=NOON + 30 * DAY,
    )
    assert time_and_window(run) == (NOON, YESTERDAY)


def test_a_manual_run_keeps_its_logical_date_and_an_empty_interval_is_no_window():
    run = dag_run(data_interval_start=NOON + DAY, data_interval_end=NOON + DAY)
    assert time_and_window(run) == (NOON, None)


def test_a_run_without_a_logical_date_falls_back_to_run_after():
    assert time_and_window(dag_run(logical_date=None, run_after=NOON + DAY)) == (NOON + DAY, None)


def test_a_rebuild_replaces_the_point_that_failed_and_a_copy_of_its_conf_does_not():
    later = {"conf": conf(windows=(YESTERDAY,)), "logical_date": NOON + DAY}
    assert time_and_window(dag_run(run_id="dw__INC-7__abc__1", **later)) == (NOON, YESTERDAY)
    assert time_and_window(dag_run(run_id="manual__2", **later)) == (NOON + DAY, None)


def test_a_rebuilds_conf_becomes_dbt_arguments():
    both = conf(select=("shop.stg_invoices", "shop.mrr"), full_refresh=("shop.mrr",))
    assert dbt_args(both) == ["--select", "shop.stg_invoices", "shop.mrr", "--full-refresh"]
    assert both["approver"] == "a, b"
    assert dbt_args(conf(select=("mrr",))) == ["--select", "mrr"]


def test_dbt_gets_a_backfills_window_in_utc_and_never_with_a_full_refresh():
    start = NOON.astimezone(timezone(timedelta(hours=2)))
    backfill = conf(Period(start, start + DAY, start + DAY), microbatch=True)
    times = ["--event-time-start", "2026-03-02T12:00:00", "--event-time-end", "2026-03-03T12:00:00"]
    assert dbt_args(backfill) == times
    assert dbt_args(backfill | {"full_refresh": True}) == ["--full-refresh"]
    with pytest.raises(dw_core.DwError, match="dw_windows"):
        dbt_args(backfill | {"dw_windows": [["yesterday", "today"]]})


def test_an_empty_selection_leaves_the_dags_own_param_alone():
    assert "select" not in conf()


@pytest.mark.parametrize("ordinary", [None, {}, {"select": "tag:daily", "full_refresh": True}])
def test_an_ordinary_run_gets_no_dbt_arguments(ordinary):
    assert dbt_args(ordinary) == []


@pytest.mark.parametrize("select", ["mrr;ls", "$(ls)", "--target=prod", "it's"])
def test_what_is_not_a_selector_never_reaches_a_shell(select):
    with pytest.raises(dw_core.DwError, match="not a dbt selector"):
        dbt_args(conf() | {"select": select})
