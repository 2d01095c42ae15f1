"""One fault that fails many tables, or one table for many windows."""

import json
import logging
import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

import dw_core
from tests.support.receivers import HttpReceiver
from tests.support.shop import START

VIEWS = [f"main.v{number:02}" for number in range(14)]
LOST_REGIONS = "update orders set region = null where order_id % 4 = 0"


def views_over_orders(shop, column=lambda view: "region"):
    for view in VIEWS:
        shop.sql(f"create view {view} as select order_id, region as {column(view)} from orders")
    tables = {view: {"columns": {column(view): {"null_rate": {"max": 0}}}, "values": "off"} for view in VIEWS}
    tables["main.orders"] = {"columns": {"region": {"null_rate": {"max": 0}}}, "values": "off"}
    shop.configure(tables=tables, lineage={view: {"reads": ["main.orders"]} for view in VIEWS})
    shop.build(LOST_REGIONS)
    assert shop.dw("check", "main.*").status == 1


def count_events(shop, kind):
    return [event["kind"] for event in json.loads(shop.dw("audit", "--json").out)["events"]].count(kind)


@pytest.mark.parametrize(
    ("column", "most"), [(lambda _: "region", 2), (lambda view: f"region_{view[-2:]}", 4)]
)
def test_one_bad_source_takes_a_few_diagnoses_and_plans_for_all_its_readers(shop, column, most):
    views_over_orders(shop, column)

    (incident,) = dw_core.list_incidents(shop.project)
    assert set(incident.tables) == {"main.orders", *VIEWS} == set(incident.plan.tables)
    assert count_events(shop, "diagnosed") <= most
    assert count_events(shop, "plan_proposed") <= 2 * most
    assert {shop.gate(view) for view in VIEWS} == {"held"}


def test_a_table_that_only_followed_is_verified_and_then_diagnosed_if_it_still_fails(shop):
    views_over_orders(shop)
    shop.build(f"create or replace view {VIEWS[-1]} as select order_id, null::text as region from orders")
    shop.decide("INC-1")

    again = dw_core.verify(shop.project, "INC-1")

    assert again.state == "open"
    assert VIEWS[-1] in {check.table for check in again.plan.checks}
    assert [failure.follows for failure in again.failures if failure.table == VIEWS[-1]] == [False]
    assert again.diagnosis is not None


def test_another_kind_of_failure_below_the_source_voids_the_approval(shop):
    views_over_orders(shop)
    shop.decide("INC-1")
    shop.sql(f"create or replace view {VIEWS[-1]} as select order_id, region from orders where false")
    shop.dw("check", VIEWS[-1])
    assert shop.incident("INC-1").state == "open"


def test_the_alert_says_each_finding_once_and_names_its_tables(shop):
    with HttpReceiver() as http:
        shop.configure(alerts={"routes": {"team": {"webhook": http.url}}})
        views_over_orders(shop)
    text = json.dumps(http.requests[0].json["alerts"][0])
    finding = dw_core.describe(shop.incident("INC-1").failures[0].results[0])
    broke = next(line for line in text.split("\\n") if "What broke" in line and finding in line)
    assert broke.count(finding) == 1
    assert "main.orders, main.v00" in broke


def test_a_diagnosis_that_crashes_is_logged_without_its_message(shop, caplog, monkeypatch):
    def crash(*_):
        raise KeyError("a value from a row")

    monkeypatch.setattr("dw_core.diagnosis.search.search.Search.run", crash)
    with caplog.at_level(logging.WARNING):
        shop.break_orders()
    assert "The diagnosis of INC-1 stopped early, with KeyError at " in caplog.text
    assert "a value from a row" not in caplog.text
    assert shop.gate() == "held"


class TestWindowAfterWindow:
    """Every hour's rows have lost their region."""

    HOURS = 40

    @pytest.fixture
    def failing(self, shop):
        shop.sql(
            "create or replace table orders as select range as order_id, null::text as region,"
            f" timestamp '{START:%F %T}' + to_minutes(range * 10) as made_at from range({self.HOURS * 6})"
        )
        window = {"column": "made_at", "length": "1h"}
        shop.configure(
            table={"window": window, "columns": {"region": {"null_rate": {"max": 0}}}, "values": "off"}
        )
        shop.sizes = []
        for _ in range(self.HOURS):
            shop.wait(hours=1)
            assert shop.check().incident == "INC-1"
            with closing(sqlite3.connect(shop.folder / ".dw/store.db")) as store:
                shop.sizes += store.execute("select length(body) from dw_incidents").fetchone()
        return shop

    def test_the_incident_stops_growing_and_every_window_is_rebuilt_and_verified(self, failing):
        assert failing.sizes[-1] < 1.05 * failing.sizes[19]
        failing.configure(domain={"rebuild": {"airflow_dag": "build_shop"}})
        failing.decide("INC-1")
        (rebuild,) = dw_core.claim_rebuilds(failing.project, "airflow")
        assert [window.start for window in rebuild.windows] == [
            START + timedelta(hours=n) for n in range(self.HOURS)
        ]

        failing.sql("update orders set region = 'north' where order_id <> 150")
        dw_core.finish_rebuild(failing.project, rebuild, succeeded=True)
        assert dw_core.verify(failing.project, "INC-1").state == "open"

        failing.sql("update orders set region = 'north'")
        failing.decide("INC-1")
        assert dw_core.verify(failing.project, "INC-1").state == "resolved"
        recorded = json.loads(dw_core.receipt(failing.project, "INC-1"))["failures"]
        assert sum(1 + len(failure["more_windows"]) for failure in recorded) == self.HOURS
        assert "and in 30 more windows" in failing.dw("receipt", "INC-1", "--format", "md").out

    def test_it_passes_again_only_once_every_window_has(self, failing):
        failing.sql("update orders set region = 'north'")
        for hour in reversed(range(self.HOURS)):
            assert not failing.incident("INC-1").passing
            start = START + timedelta(hours=hour)
            failing.check(window=dw_core.Window(start, start + timedelta(hours=1)))
        assert failing.incident("INC-1").passing
