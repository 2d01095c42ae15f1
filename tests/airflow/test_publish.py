"""Publishing from Airflow, with no scheduler. test_published_pipelines.py has a real one."""

import json
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

import pytest

import dw_core
from dw_airflow import DwCheckOperator, DwGateSensor, DwPublishOperator, assets, guard, publish
from dw_airflow.compat import AirflowException, AirflowFailException, AirflowSkipException, Asset
from dw_airflow.compat.tasks import hooks_before
from dw_airflow.repair import watch
from tests.support.airflow_tasks import Work, context, dag, deferral, fires
from tests.support.mart import Mart, day
from tests.support.warehouses import DuckDbSite, PostgresSite

GOOD, NEWER = (100, 1000), (100, 1100)
ORDERS = Asset("warehouse://shop/orders")


@pytest.fixture
def mart(tmp_path):
    with Mart(DuckDbSite(tmp_path)) as made:
        made.now = datetime.now(timezone.utc) - timedelta(hours=12)
        made.ship()
        yield made


@pytest.fixture(autouse=True)
def no_repair_runs(monkeypatch):
    monkeypatch.setattr(watch, "run_state", lambda *_: "running")


def task(kind, mart, **arguments):
    return kind(
        **{"task_id": kind.__name__, "config": mart.site.folder / "dw.yml", "dag": dag(), **arguments}
    )


def publisher(mart, table="shop.orders", **arguments):
    return task(DwPublishOperator, mart, table=table, **arguments)


def watcher(mart, **arguments):
    return task(watch.Watch, mart, repair_dag_id="dw_repair", **arguments)


def run(mart, **fields):
    return context(logical_date=mart.now, **fields)


def interval(window):
    return context(run_type="scheduled", data_interval_start=window.start, data_interval_end=window.end)


def fail(mart, **arguments):
    mart.build(-1)
    with pytest.raises(AirflowFailException, match="Kept back by INC-1"):
        publisher(mart, **arguments).execute(failing := run(mart))
    return failing["ti"].xcom


def test_a_list_of_tables_goes_out_together_or_not_at_all(mart):
    mart.add_table("refunds")
    mart.build(11)
    mart.build(-1, table="refunds")
    with pytest.raises(AirflowFailException):
        publisher(mart, ["shop.orders", "shop.refunds"]).execute(run(mart))
    assert mart.seen() == GOOD

    mart.decide("INC-1", "release")
    mart.build(3, table="refunds")
    result = json.loads(json.dumps(publisher(mart, "shop.*").execute(run(mart))))
    assert (result["status"], len(result["tables"])) == ("published", 2)
    assert (mart.seen(), mart.seen("refunds")) == (NEWER, (100, 300))


def test_bad_data_fails_for_good_and_a_good_build_under_its_hold_skips(mart):
    xcom = fail(mart)
    assert (xcom["incident"], xcom["return_value"]["status"]) == ("INC-1", "kept_back")
    mart.build(11)
    with pytest.raises(AirflowSkipException, match="when the hold ends"):
        publisher(mart).execute(run(mart))
    assert mart.seen() == GOOD


@pytest.mark.parametrize(
    ("table", "message"), [("shop.ordres", "ordres"), ([], "Name a table"), (7, "a list")]
)
def test_a_mistaken_table_fails_for_good(mart, table, message):
    with pytest.raises(AirflowFailException, match=message):
        publisher(mart, table).execute(run(mart))


@pytest.mark.parametrize("decision", ["accept", "release"])
def test_the_trigger_only_notices_a_due_publication_and_the_watcher_makes_it(mart, decision):
    fail(mart, outlets=[ORDERS])
    trigger = deferral(lambda: watcher(mart).execute(context())).trigger
    assert not fires(trigger, polls=1)
    mart.decide("INC-1", decision)

    assert fires(trigger)
    assert (mart.seen(), assets.due_events(mart.project)) == (GOOD, [])
    woken = context()
    sent = woken["outlet_events"][watch.RELEASED]
    sent.add = lambda asset, extra: setattr(sent, "uri", asset.uri)
    assert watcher(mart).poke(woken)
    assert (mart.seen(), mart.gate().status, sent.uri) == ((100, -100), "clear", ORDERS.uri)


def test_a_retry_that_publishes_sends_the_event_in_the_watchers_place(mart):
    mart.build(11)
    with pytest.raises(AirflowException, match='no connection "missing"') as raised:
        publisher(mart, writer_conn_id="missing", outlets=[ORDERS]).execute(run(mart))
    assert not isinstance(raised.value, AirflowFailException)
    assert len(dw_core.list_remarks(mart.project, "asset_withheld")) == 1

    retry = publisher(mart, outlets=[ORDERS])
    retry.execute(run(mart))
    assert (mart.seen(), retry.outlets, assets.due_events(mart.project)) == (NEWER, [ORDERS], [])


def test_a_publication_that_is_given_up_sends_no_event(mart):
    mart.build(11)
    with pytest.raises(AirflowException):
        publisher(mart, writer_conn_id="missing", outlets=[ORDERS]).execute(run(mart))
    waived = mart.dw("waive", "shop.orders", "--as", "sales_lead", "--reason", "Tomorrow's will do.")
    assert (mart.gate().status, assets.due_events(mart.project)) == ("clear", []), waived


@pytest.mark.slow
def test_the_task_and_the_watcher_write_through_an_airflow_connection(tmp_path, postgres, monkeypatch):
    site = PostgresSite(tmp_path, url := postgres.database())
    monkeypatch.setenv("AIRFLOW_CONN_WRITER", url.replace("postgresql://", "postgres://"))
    with Mart(site) as mart:
        mart.configure(writer=None)
        mart.build()
        publisher(mart, writer_conn_id="writer").execute(run(mart))
        fail(mart)
        mart.decide("INC-1", "release")
        monkeypatch.setenv("AIRFLOW__DW__WRITER_CONN_ID", "writer")
        trigger = deferral(lambda: watcher(mart).execute(context())).trigger
        assert mart.seen() == (100, -100)
        assert "writer" not in trigger.hook.values()


def after(mart, monkeypatch, **states):
    """The task, behind a build or a check that ended so."""
    monkeypatch.setattr(publish, "task_states", lambda _, ids: {states[each] for each in ids})
    with dag() as pipeline:
        before = {"build": Work(task_id="build"), "check": DwCheckOperator(task_id="check", table="t")}
        return [before[name] for name in states] >> publisher(mart, dag=pipeline)


@pytest.mark.parametrize(
    ("states", "ending"),
    [
        ({"build": "failed", "check": "success"}, AirflowFailException),
        ({"check": "upstream_failed"}, AirflowFailException),
        ({"check": "failed"}, AirflowFailException),
        ({"build": "skipped"}, AirflowSkipException),
    ],
)
def test_nothing_goes_out_unless_the_tasks_before_succeeded(mart, monkeypatch, states, ending):
    mart.build(11)
    with pytest.raises(ending, match="nothing was published"):
        after(mart, monkeypatch, **states).execute(run(mart))
    assert (mart.seen(), mart.gate().status) == (GOOD, "clear")


def test_a_build_that_an_earlier_task_found_bad_is_published_on_its_release(mart, monkeypatch):
    mart.build(-1)
    incident = dw_core.check(mart.project, "shop.orders").incident
    with pytest.raises(AirflowFailException, match="Kept back"):
        after(mart, monkeypatch, check="failed").execute(run(mart))
    mart.decide(incident, "release")
    watcher(mart).poke(context())
    assert mart.seen() == (100, -100)


def test_a_rebuild_publishes_and_its_gate_does_not_wait_for_the_watcher(mart):
    mart.configure(domains={"sales": {"approvers": ["sales_lead"], "rebuild": {"airflow_dag": "pipeline"}}})
    fail(mart)
    mart.decide("INC-1", "approve")
    (rebuild,) = dw_core.claim_rebuilds(mart.project, "airflow")
    mart.build(11)
    conf = {"dw_incident": "INC-1", "dw_at": rebuild.at.isoformat(), "dw_windows": []}
    rebuilding = context(run_id=rebuild.run_id, conf=conf)
    gate = task(DwGateSensor, mart, name="shop.orders")
    with pytest.raises(AirflowFailException, match="published once INC-1 ends"):
        gate.execute(rebuilding)

    publisher(mart).execute(rebuilding)
    assert (mart.seen(), gate.execute(rebuilding)["status"]) == (NEWER, "clear")


def guarded(mart, run, **options):
    work = guard(
        Work(task_id="read", dag=dag()), "sales_report", config=mart.site.folder / "dw.yml", **options
    )
    run["ti"]._ti_context_from_server = SimpleNamespace()
    hooks_before(work)[0](run | {"task": work})


def test_a_gate_or_a_guard_may_go_on_with_data_that_is_recent_enough(mart):
    fail(mart)
    for last_good in True, timedelta(hours=12):
        sensor = task(DwGateSensor, mart, name="sales_report", last_good=last_good)
        (stale,) = sensor.execute(context())["stale"]
        assert stale["age_seconds"] // 3600 == 11
        assert fires(sensor.trigger(context(), hook=sensor.hook.arguments, interval=0))
        guarded(mart, context(), last_good=last_good)
    for last_good in False, timedelta(0), timedelta(hours=10):
        sensor = task(DwGateSensor, mart, name="sales_report", last_good=last_good)
        assert not fires(deferral(lambda sensor=sensor: sensor.execute(context())).trigger, polls=1)


def test_only_a_reader_that_names_a_good_window_passes_a_bad_one(mart):
    mart.add_table("orders", window="sold_at")
    mart.build(-1)
    with pytest.raises(AirflowFailException):
        publisher(mart).execute(interval(day(2)))
    sensor = task(DwGateSensor, mart, name="sales_report", window=True)

    assert sensor.execute(interval(day(3)))["status"] == "clear"
    assert fires(sensor.trigger(interval(day(3)), hook=sensor.hook.arguments, interval=0))
    guarded(mart, interval(day(3)), window=True)
    empty = SimpleNamespace(start=day(4).start, end=day(4).start)
    for waiting in interval(day(2)), interval(empty), context():
        assert not fires(deferral(lambda waiting=waiting: sensor.execute(waiting)).trigger, polls=1)
        with pytest.raises(AirflowFailException, match="INC-1"):
            guarded(mart, waiting, window=True)
    deferral(lambda: task(DwGateSensor, mart, name="sales_report").execute(interval(day(3))))


@pytest.mark.parametrize("option", [{"window": "1d"}, {"last_good": 3600}])
def test_a_mistaken_reader_is_refused_as_the_dag_is_parsed(option):
    with pytest.raises(dw_core.DwError, match="Pass True"):
        DwGateSensor(task_id="gate", name="sales_report", dag=dag(), **option)
    with pytest.raises(dw_core.DwError, match="Pass True"):
        guard(Work(task_id="read", dag=dag()), "sales_report", **option)
