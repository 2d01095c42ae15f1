"""A bad window of a microbatch model is mended by its own batches, with no full refresh."""

import json
import re
from datetime import timedelta

import duckdb
import pytest

import dw_core
from tests.support.dbt_pipeline import Pipeline
from tests.support.dbt_project import run_dbt, write_project
from tests.support.mart import day
from tests.support.shop import run_dw

EVENTS = "select range id, timestamp '2026-03-01' + to_hours(range) as seen_at, 5 as amount from range(120)"
REPEATS = "insert into raw.raw_events from raw.raw_events where day(seen_at) in ({})"
BATCHES = {
    "materialized": "incremental",
    "incremental_strategy": "microbatch",
    "event_time": "seen_at",
    "batch_size": "day",
    "begin": "2026-03-01",
}
CHECKS = {"window": "seen_at", "key": ["id"], "values": "off"}


def incident_of(tmp_path, below, checks=CHECKS):
    with Pipeline(tmp_path) as p:
        p.now += timedelta(days=5)
        p.source("raw_events", EVENTS)
        p.model("events", "select * from @raw_events")
        p.model("later", "select * from @events")
        p.nodes["events"]["config"], p.nodes["later"]["config"] = BATCHES, below
        p.config["tables"] = {"events": checks}
        p.sql(REPEATS.format("1, 2, 4"))
        p.build()
        reports = [dw_core.check(p.project, "events", window=day(number)) for number in (4, 1, 2)]
        return dw_core.get_incident(p.project, reports[-1].incident)


def event_times(folder):
    return re.findall(r"--event-time-start (\S+) --event-time-end (\S+)", run_dw(folder, "plan", "INC-1").out)


def test_the_plan_has_a_command_for_each_stretch_of_bad_windows(tmp_path):
    plan = incident_of(tmp_path, BATCHES).plan
    assert (plan.full_refresh, plan.microbatch) == ((), True)
    assert "only the batches of the windows that failed" in plan.warnings[0]
    assert event_times(tmp_path) == [
        ("2026-03-01T00:00:00", "2026-03-03T00:00:00"),
        ("2026-03-04T00:00:00", "2026-03-05T00:00:00"),
    ]
    assert run_dw(tmp_path, "plan", "INC-1", "--full-refresh", "events", "--as", "sales_lead").status == 0
    assert event_times(tmp_path) == []


@pytest.mark.parametrize(
    ("below", "checks"), [({"materialized": "incremental"}, CHECKS), (BATCHES, CHECKS | {"window": None})]
)
def test_wrong_rows_that_no_window_confines_still_take_a_full_refresh(tmp_path, below, checks):
    plan = incident_of(tmp_path, below, checks).plan
    assert (len(plan.full_refresh), plan.microbatch) == (2, False)


@pytest.mark.slow
def test_dbt_replaces_only_the_bad_batch_when_given_the_plans_command(tmp_path):
    def sql(statement):
        with duckdb.connect(tmp_path / "shop.duckdb") as warehouse:
            return warehouse.execute(statement).fetchall()

    source = {"name": "raw", "tables": [{"name": "raw_events", "config": {"event_time": "seen_at"}}]}
    settings = {"warehouse": "duckdb:///shop.duckdb", "dbt": {"manifest": "target/manifest.json"}}
    files = {
        "dbt_project.yml": {"name": "shop", "profile": "shop"},
        "models/events.sql": "select * from {{ source('raw', 'raw_events') }}",
        "models/schema.yml": {"sources": [source], "models": [{"name": "events", "config": BATCHES}]},
        "dw.yml": json.dumps(settings | {"tables": {"events": CHECKS}}),
    }
    write_project(tmp_path, files)
    sql(f"create schema raw; create table raw.raw_events as {EVENTS}; {REPEATS.format(2)}")
    run_dbt(tmp_path, first="run --event-time-start 2026-03-01 --event-time-end 2026-03-04")
    assert run_dw(tmp_path, "check", "events", "--from", "2026-03-02", "--to", "2026-03-03").status == 1

    (command,) = re.findall(r"^  dbt (build .*)", run_dw(tmp_path, "plan", "INC-1").out, re.MULTILINE)
    sql(f"create or replace table raw.raw_events as {EVENTS.replace('5 as', '7 as')}")
    run_dbt(tmp_path, mended=command)
    days = sql("select count(*), max(amount) from events group by day(seen_at) order by day(seen_at)")
    assert days == [(24, 5), (24, 7), (24, 5)]
