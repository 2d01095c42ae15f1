"""Builds and freshness queries that break, in artifacts that dbt itself writes."""

import json
import shutil
from datetime import datetime, timedelta, timezone

import duckdb
import pytest

from tests.support.dbt_project import run_dbt, write_project
from tests.support.shop import run_dw

pytestmark = pytest.mark.slow
BEGIN = (datetime.now(timezone.utc) - timedelta(days=3)).date()
BREAKS = "{% if env_var('BREAK', '') == 'PART' %} where no_such_column {% endif %}"
FILES = {
    "dw.yml": {
        "warehouse": "duckdb:///shop.duckdb",
        "dbt": {"manifest": "runs/good/manifest.json"},
        "consumers": {"board": {"reads": ["mart"]}},
    },
    "seeds/rates.csv": "id,rate\n1,high\n",
    "seeds/seeds.yml": """
        seeds:
          - name: rates
            config: {post_hook: "select 1 {{ 'where no_such_column' if env_var('BREAK', '') == 'sql' }}"}
    """,
    "snapshots/history.sql": "{% snapshot history %}"
    "{{ config(unique_key='id', strategy='check', check_cols='all') }} select 1 as id "
    + BREAKS.replace("PART", "sql")
    + "{% endsnapshot %}",
    "models/staged.sql": "select * from {{ source('raw', 'events') }}" + BREAKS.replace("PART", "sql"),
    "models/inline.sql": "{{ config(materialized='ephemeral') }} select * from {{ ref('staged') }}",
    "models/mart.sql": "{{ config(materialized='table') }} select * from {{ ref('inline') }}",
    "models/apart.sql": "select 1 as id",
    "models/daily.sql": f"""
        {{{{ config(materialized='incremental', incremental_strategy='microbatch', event_time='seen',
                    begin='{BEGIN}', batch_size='day') }}}}
        select * from {{{{ source('raw', 'events') }}}}
        {{{{ 'where no_such_column' if model.batch and model.batch.id == env_var('BAD_BATCH', '') }}}}
    """,
    "models/schema.yml": """
        sources:
          - name: raw
            config: {freshness: {error_after: {count: 30, period: day}}}
            tables:
              - name: events
                config: {event_time: seen, loaded_at_field: "{{ env_var('COLUMN', 'seen') }}"}
              - {name: clicks, config: {loaded_at_field: seen}}
              - {name: static, config: {freshness: null}}
        models:
          - name: staged
            columns:
              - name: id
                data_tests: [{accepted_values: {arguments: {values: ["{{ env_var('ID', '1') }}"]}}}]
    """,
}


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    folder = tmp_path_factory.mktemp("broken")
    write_project(folder, FILES)
    with duckdb.connect(folder / "shop.duckdb") as warehouse:
        warehouse.execute("create schema raw")
        for table in ("events", "clicks", "static"):
            warehouse.execute(f"create table raw.{table} as select 1 as id, now()::timestamp as seen")
    second_day = BEGIN + timedelta(days=1)
    days = f"--event-time-start {second_day} --event-time-end {second_day + timedelta(days=1)}"
    run_dbt(
        folder,
        partial=("run -s daily", {"BAD_BATCH": f"{second_day:%Y%m%d}"}),
        good="build",
        backfill=f"run -s daily {days}",
        broken=("build --exclude daily", {"BREAK": "sql"}),
        staged_only="run -s staged",
        failing=("build -s staged+", {"ID": "2"}),
        mended="build --exclude daily",
        one_source="source freshness -s source:raw.clicks",
        lost_source=("source freshness", {"COLUMN": "no_such_column"}),
        all_lost=("source freshness -s source:raw.events", {"COLUMN": "no_such_column"}),
        fresh="source freshness",
    )
    return folder


class Checkout:
    def __init__(self, folder):
        self.folder = folder

    def dw(self, *arguments):
        return run_dw(self.folder, *arguments)

    def take(self, run, *options, file="run_results.json"):
        return self.dw("import-dbt", f"runs/{run}/{file}", *options)

    def waiting(self, *names):
        statuses = {name: json.loads(self.dw("gate", name, "--json").out)["status"] for name in names}
        assert "held" not in statuses.values()
        return [name for name in names if statuses[name] == "unknown"]


@pytest.fixture
def shop(ran, tmp_path):
    return Checkout(shutil.copytree(ran, tmp_path / "shop"))


EVERYTHING = ("rates", "history", "staged", "mart", "board", "apart")


def test_readers_wait_for_whatever_broke_or_was_skipped_until_each_has_built(shop):
    done = shop.take("broken")
    assert shop.waiting(*EVERYTHING) == ["rates", "history", "staged", "mart", "board"]
    assert done.status == 2
    assert "no_such_column" not in done.out
    assert "dbt skipped 1 table: main.mart." in done.out
    assert shop.dw("gate", "board").out.startswith("board waits until main.staged has been built: it broke")

    assert shop.take("staged_only").status == 0
    assert shop.waiting(*EVERYTHING) == ["rates", "history", "mart", "board"]
    assert shop.take("mended").status == 0
    assert shop.waiting(*EVERYTHING) == []


def test_neither_a_passing_check_nor_older_results_end_the_wait_for_a_build(shop):
    shop.take("broken")
    assert shop.dw("check", "staged", "mart").status == 0
    shop.take("good", "--at", datetime.now(timezone.utc).isoformat())
    assert shop.waiting("staged", "board") == ["staged", "board"]


def test_a_break_that_is_imported_after_its_repair_holds_nothing(shop):
    shop.take("mended")
    shop.take("broken")
    assert shop.waiting(*EVERYTHING) == []
    assert [table["table"] for table in json.loads(shop.dw("status", "--json").out)["tables"]] == [
        "main.staged"
    ]


def test_a_batch_that_broke_is_awaited_until_that_batch_has_built(shop):
    shop.take("partial")
    assert shop.waiting("daily") == ["daily"]
    shop.take("good")  # It builds the last two days alone.
    assert f"[{BEGIN + timedelta(days=1)}T00:00:00+00:00 to" in shop.dw("gate", "daily").out
    shop.take("backfill")
    assert shop.waiting("daily") == []


def test_what_a_failed_test_skipped_is_left_to_its_incident(shop):
    assert shop.take("failing").status == 1
    assert shop.dw("release", "INC-1", "--as", "lead", "--reason", "Known, and harmless.").status == 0
    assert shop.waiting("board") == []


@pytest.mark.parametrize("run", ["lost_source", "all_lost"])
def test_a_source_that_dbt_left_out_is_awaited_until_it_has_been_tested(shop, run):
    done = shop.take(run, file="sources.json")
    assert shop.waiting("raw.events", "board", "raw.static") == ["raw.events", "board"]
    assert done.status == 2
    assert shop.dw("check", "raw.events").status == 0
    shop.take("mended")
    assert shop.waiting("board") == ["board"]
    assert shop.take("fresh", file="sources.json").status == 0
    assert shop.waiting("board", "raw.clicks") == []


def test_older_freshness_does_not_end_the_wait(shop):
    shop.take("all_lost", file="sources.json")
    shop.take("one_source", "--select", "source:raw.clicks", file="sources.json")
    assert shop.waiting("raw.clicks") == ["raw.clicks"]


@pytest.mark.parametrize("options", [("--select", "source:raw.clicks"), ("--exclude", "source:raw.events")])
def test_a_source_that_was_not_selected_is_not_awaited(shop, options):
    assert shop.take("one_source", *options, file="sources.json").status == 0
    assert shop.waiting("board") == []


def test_the_wait_ends_when_a_source_no_longer_has_a_freshness(shop):
    shop.take("lost_source", file="sources.json")
    for name, edit in {
        "manifest.json": lambda found: found["sources"]["source.shop.raw.events"].update(freshness=None),
        "sources.json": lambda found: found.update(
            results=[entry for entry in found["results"] if "clicks" in entry["unique_id"]]
        ),
    }.items():
        file = shop.folder / "runs/fresh" / name
        content = json.loads(file.read_text())
        edit(content)
        file.write_text(json.dumps(content))
    assert shop.take("fresh", file="sources.json").status == 0
    assert shop.waiting("board") == []
