"""The task after `dbt build`, and selectors in the other tasks. test_pipelines has it on a real scheduler."""

from datetime import datetime, timedelta, timezone

import pytest

import dw_core
from dw_airflow import DwCheckOperator, DwDbtOperator, DwGateSensor
from dw_airflow.assets import due_events
from dw_airflow.compat import AirflowException, AirflowFailException, AirflowSkipException, Asset
from tests.support.airflow_tasks import Work, context, dag, deferral, fires
from tests.support.dbt_artifacts import MARTS, add_dbt, run_dbt


@pytest.fixture
def shop(shop):
    shop.now = datetime.now(timezone.utc) - timedelta(hours=1)
    return add_dbt(shop)


@pytest.fixture
def after(shop, monkeypatch):
    """Runs the task, after tasks that ended in these states."""
    began = shop.now

    def execute(*states, run=None, **kwargs):
        monkeypatch.setattr("dw_airflow.dbt.task_states", lambda *_: set(states))
        with dag(default_args={"trigger_rule": "all_success"}):
            task = DwDbtOperator(task_id="check", select=MARTS, config=shop.folder / "dw.yml", **kwargs)
            Work(task_id="dbt") >> task
        assert task.trigger_rule == "all_done"
        return task.execute(run or context(start_date=began))

    return execute


def test_it_passes_with_the_reports_after_a_good_build(shop, after):
    run_dbt(shop)
    assert {report["table"] for report in after("success", "skipped")["tables"]} == {
        "main.orders",
        "main.totals",
    }


@pytest.mark.parametrize(("level", "gate"), [("L1", "clear"), ("L2", "held")])
def test_a_failing_dbt_test_opens_an_incident_and_fails_the_run_at_any_level(shop, after, level, gate):
    shop.configure(domain={"autonomy": level})
    run = context(start_date=shop.now)
    run_dbt(shop, orders_key="fail", totals="skipped")
    with pytest.raises(AirflowFailException, match="dbt failed"):
        after("failed", run=run)
    assert (run["ti"].xcom["incident"], shop.gate("totals")) == ("INC-1", gate)


def test_bad_data_that_dbt_passed_stops_nothing_at_l1(shop, after):
    shop.configure(domain={"autonomy": "L1"})
    shop.sql("delete from orders")
    run_dbt(shop)
    assert "fail" in [report["outcome"] for report in after("success")["tables"]]


def test_results_from_before_the_run_fail_it_and_make_readers_wait(shop, after):
    run_dbt(shop)
    with pytest.raises(AirflowFailException, match="before this run began"):
        after("success", run=context(start_date=shop.now))
    assert shop.gate() == "unknown"


@pytest.mark.parametrize(
    ("state", "ending"), [("skipped", AirflowSkipException), ("upstream_failed", AirflowFailException)]
)
def test_if_dbt_never_ran_it_ends_the_same_way_and_holds_nothing(shop, after, state, ending):
    with pytest.raises(ending):
        after(state)
    assert shop.gate() == "clear"


def test_an_outlet_waits_for_the_selected_tables_and_no_others(shop, after):
    shop.sql("delete from orders")
    run_dbt(shop)
    with pytest.raises(AirflowFailException):
        after("success", exclude="totals", outlets=[Asset("warehouse://main/marts")])
    assert due_events(shop.project) == []
    shop.decide("INC-1", "release", reason="Looked at it.")
    shop.sql("delete from totals")
    shop.check("totals")
    assert [event.table for event in due_events(shop.project)] == [MARTS]


def test_a_check_takes_a_selector_and_retries_only_a_lost_warehouse(shop, closed_port):
    def check(table):
        task = DwCheckOperator(task_id="check", table=table, config=shop.folder / "dw.yml", dag=dag())
        return task.execute(context())

    assert [report["table"] for report in check("main.t*")["tables"]] == ["main.totals"]
    shop.sql("delete from totals")
    with pytest.raises(AirflowFailException, match=r"main\.totals: fail"):
        check(MARTS)
    shop.configure(warehouse=f"postgresql://dw@127.0.0.1:{closed_port}/shop")
    with pytest.raises(AirflowException) as raised:
        check(MARTS)
    assert not isinstance(raised.value, AirflowFailException)


def test_a_gate_on_a_selector_says_why_it_waits_and_wakes_when_its_tables_are_clear(shop, monkeypatch):
    for section in ("API", "WEBSERVER"):
        monkeypatch.setenv(f"AIRFLOW__{section}__BASE_URL", "https://airflow.example.com")
    shop.sql("delete from regions", "delete from totals")
    incident = shop.check("regions").incident
    shop.check("totals")
    gate = DwGateSensor(
        task_id="gate", name="path:models", exclude="totals", config=shop.folder / "dw.yml", dag=dag()
    )
    logged = []
    monkeypatch.setattr(gate.log, "info", lambda _, text: logged.append(text), raising=False)
    waiting = deferral(lambda: gate.execute(context()))
    assert logged[0].endswith(f"Decide at https://airflow.example.com/dw/incidents/{incident}")
    assert not fires(waiting.trigger)
    shop.decide(incident, "release", reason="Looked at it.")
    assert fires(waiting.trigger)


def test_a_list_of_selectors_is_refused_with_the_remedy():
    with pytest.raises(dw_core.DwError, match="Give one text"):
        DwDbtOperator(task_id="check", select=["orders"])
