"""A bad window holds only the readers of that window, wherever the SQL keeps windows apart."""

from datetime import timedelta

import pytest

import dw_core
from dw_core.extension import GateQuestion, gate_all
from tests.support.dbt_pipeline import Pipeline
from tests.support.mart import Mart, day
from tests.support.shop import run_dw
from tests.support.warehouses import DuckDbSite

EVENTS = "select range id, timestamp '2026-03-01' + to_hours(range) as seen_at, 5 as amount from range(96)"
RUNNING = "sum(sum(amount)) over (order by cast(seen_at as date))"
KEEP_APART = [
    "select cast(seen_at as date) as day, sum(amount) as total from @events group by 1",
    "select date_trunc('day', seen_at) as day, count(*) as total from @events group by 1",
    "with e as (select * from @events where id > 0) select seen_at as day, amount as total from e",
]
MIX = [
    f"select cast(seen_at as date) as day, {RUNNING} as total from @events group by 1",
    "select date_trunc('month', seen_at) as day, sum(amount) as total from @events group by 1",
    "select seen_at + interval 1 day as day, amount as total from @events",
    "select seen_at as day, amount / (select sum(amount) from @events) as total from @events",
    "select a.seen_at as day, b.amount as total from @events a join @events b on a.id = b.id + 24",
    "select max(seen_at) as day, sum(amount) as total from @events",
    "select seen_at as day, amount as total from @events order by amount limit 50",
    "select seen_at as day, amount as total from @events qualify row_number() over (partition by amount) = 1",
    "select seen_at as day, id as total from @events where id in (select id + 24 from @events)",
]


@pytest.fixture
def p(tmp_path):
    with Pipeline(tmp_path) as pipeline:
        pipeline.now += timedelta(days=5)
        yield pipeline


def spoil_the_second(p, daily_sql, events=EVENTS, **daily):
    p.source("raw_events", events.replace("5 as", "if(range = 30, -1, 5) as"))
    p.model("events", "select * from @raw_events")
    p.model("daily", daily_sql)
    checks = {"window": "seen_at", "columns": {"amount": {"min": 0}}, "values": "off"}
    p.config["tables"] = {"events": checks, "daily": {"window": "day", **daily}}
    p.config["consumers"] = {"export": {"reads": ["events"]}, "board": {"reads": ["daily"]}}
    p.build()
    assert dw_core.check(p.project, "events", window=day(2)).outcome == "fail"


def held_days(p, name, **options):
    questions = [GateQuestion(name, window=day(number), **options) for number in (1, 2, 3)]
    answers = [dw_core.gate(p.project, name, window=each.window, **options) for each in questions]
    assert gate_all(p.project, questions) == answers
    return [number for number, answer in enumerate(answers, start=1) if answer.status != "clear"]


def test_only_readers_of_the_bad_window_wait_and_one_that_names_none(p):
    spoil_the_second(p, KEEP_APART[0])
    assert held_days(p, "export") == held_days(p, "events") == held_days(p, "main.*") == [2]
    assert held_days(p, "daily", to_build=True) == [2]
    assert dw_core.gate(p.project, "export").status == "held"
    assert run_dw(p.folder, "gate", "export", "--from", "2026-03-03", "--to", "2026-03-04").status == 0
    assert run_dw(p.folder, "gate", "export", "--from", "2026-03-01", "--to", "2026-03-04").status == 1


@pytest.mark.parametrize("sql", KEEP_APART)
def test_a_model_that_keeps_windows_apart_passes_on_only_the_bad_one(p, sql):
    spoil_the_second(p, sql)
    assert held_days(p, "board") == [2]


@pytest.mark.parametrize("sql", MIX)
def test_a_model_that_mixes_windows_holds_every_reader(p, sql):
    spoil_the_second(p, sql)
    assert held_days(p, "board") == [1, 2, 3]


def test_a_model_without_a_window_holds_every_reader(p):
    spoil_the_second(p, KEEP_APART[0], window=None)
    assert held_days(p, "board") == [1, 2, 3]


def test_a_table_may_say_itself_that_its_windows_are_independent(p):
    spoil_the_second(p, MIX[4], window={"column": "day", "independent": True})
    assert held_days(p, "board") == [2]


def test_a_hold_by_hand_is_for_every_window(p):
    spoil_the_second(p, KEEP_APART[0])
    run_dw(p.folder, "hold", "events", "--as", "sales_lead", "--reason", "All of it is in cents.")
    assert held_days(p, "export") == [1, 2, 3]


def test_a_time_with_a_zone_may_be_rounded_into_the_day_beside(p):
    spoil_the_second(
        p, KEEP_APART[0], EVENTS.replace("timestamp '2026-03-01'", "timestamptz '2026-03-01 00:00:00+00'")
    )
    assert (held_days(p, "export"), held_days(p, "board")) == ([2], [1, 2, 3])
    assert dw_core.gate(p.project, "board", window=day(4)).status == "clear"


@pytest.mark.parametrize(("column_type", "status"), [("date", "held"), ("timestamp", "clear")])
def test_an_hour_of_a_column_of_dates_is_its_whole_day(p, column_type, status):
    def hour(number):
        start = day(2).start + timedelta(hours=number)
        return dw_core.Window(start, start + timedelta(hours=1))

    p.source("events", f"select cast('2026-03-02 10:00' as {column_type}) as seen_at, -1 as amount")
    p.config["tables"] = {"events": {"window": "seen_at", "columns": {"amount": {"min": 0}}}}
    p.build()
    assert dw_core.check(p.project, "events", window=hour(10)).outcome == "fail"
    assert [dw_core.gate(p.project, "events", window=hour(n)).status for n in (3, 15)] == [status] * 2


@pytest.mark.parametrize(("table", "held"), [("this", [2]), ("raw.events", [1, 2, 3])])
def test_a_metric_of_the_whole_table_holds_every_window(p, table, held):
    p.source("events", EVENTS)
    metric = {"sql": f"select count(*) from {table}", "max": 0}
    p.config["tables"] = {"events": {"window": "seen_at", "metrics": {"rows": metric}}}
    p.build()
    assert dw_core.check(p.project, "events", window=day(2)).outcome == "fail"
    assert held_days(p, "events") == held


def test_a_loss_of_old_rows_holds_every_window(tmp_path):
    site = DuckDbSite(tmp_path)
    site.sql(
        "create table shop.orders as "
        + EVENTS.replace("to_hours(range)", "to_minutes(range)").replace("96", "5760")
    )
    with Mart(site) as mart:
        mart.config.pop("values")
        mart.configure(tables={"shop.orders": {"window": "seen_at"}})
        mart.now = day(3).end
        dw_core.check(mart.project, "shop.orders")
        site.sql("delete from shop.orders where id < 4000 and id % 4 > 0")
        mart.now = day(4).end
        report = dw_core.check(mart.project, "shop.orders")
        assert [each.check for each in report.results if each.outcome == "fail"] == ["old_rows"]
        assert mart.gate(window=day(1)).status == "held"
