"""A bad window holds only the readers of that window, wherever the SQL keeps windows apart."""

from datetime import timedelta

import pytest

import dw_core
from dw_core.extension import GateQuestion, gate_all
from tests.support.dbt_pipeline import Pipeline
from tests.support.mart import day
from tests.support.shop import run_dw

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


def spoil_the_second(p, daily_sql, **daily):
    p.source("raw_events", EVENTS.replace("5 as", "if(range = 30, -1, 5) as"))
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
