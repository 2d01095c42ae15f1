"""What checks cost once a fault is large or a history long, beside the same checks without that.

Usage: python benchmarks/large_incidents.py [tables] [windows] [segments]

Times are this process's CPU time, on DuckDB with a SQLite store.
"""

from __future__ import annotations

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import duckdb

import dw_core
from dw_core.checks.results import OWN_CHECKS
from dw_core.store import observations, runs, tables
from dw_core.store.codec import encode

START = datetime(2026, 3, 2, tzinfo=timezone.utc)
HOUR, DAY = timedelta(hours=1), timedelta(days=1)


class Site:
    """A warehouse, a store and a clock."""

    def __init__(self, folder: Path, **settings: Any) -> None:
        folder.mkdir(exist_ok=True)
        self.now = START
        self.db = duckdb.connect(folder / "shop.duckdb", config={"threads": 1})
        (folder / "dw.yml").write_text(json.dumps(settings))
        self.project = dw_core.Project.load(folder / "dw.yml", warehouse=self.db, clock=lambda: self.now)

    def check(self, *names: str) -> float:
        started = time.process_time()
        for name in names:
            dw_core.check(self.project, name)
        return time.process_time() - started


def manifest_of(views: list[str]) -> dict[str, Any]:
    """A dbt project in which every view reads one source."""
    source = "source.shop.raw.orders"
    nodes = {}
    for view in views:
        nodes[f"model.shop.{view}"] = {
            "resource_type": "model",
            "name": view,
            "package_name": "shop",
            "database": "shop",
            "fqn": ["shop", view],
            "relation_name": f'"shop"."main"."{view}"',
            "original_file_path": f"models/{view}.sql",
            "config": {"materialized": "view"},
            "depends_on": {"nodes": [source]},
            "raw_code": "select id, region, amount from {{ source('raw', 'orders') }}",
            "compiled_code": 'select id, region, amount from "shop"."main"."orders"',
        }
    raw = {
        "resource_type": "source",
        "name": "orders",
        "source_name": "raw",
        "package_name": "shop",
        "database": "shop",
        "fqn": ["shop", "raw", "orders"],
        "relation_name": '"shop"."main"."orders"',
    }
    schema = "https://schemas.getdbt.com/dbt/manifest/v12.json"
    metadata = {"dbt_schema_version": schema, "adapter_type": "duckdb", "project_name": "shop"}
    return {"metadata": metadata, "nodes": nodes, "sources": {source: raw}}


def many_tables(folder: Path) -> None:
    views = [f"v{number:03}" for number in range(200)]
    (folder / "manifest.json").write_text(json.dumps(manifest_of(views)))
    site = Site(folder, dbt={"manifest": "manifest.json"})
    rows = "range as id, ['north', 'south'][range % 2 + 1] as region, range % 50 as amount"
    site.db.execute(f"create table orders as select {rows} from range(10000)")
    for view in views:
        site.db.execute(f"create view {view} as select id, region, amount from orders")
    for _ in range(3):
        healthy = site.check(*views)
        site.now += DAY
    site.db.execute("update orders set region = null where id % 4 = 0")
    failing = site.check(*views)

    (incident,) = dw_core.list_incidents(site.project)
    assert len(incident.tables) == len(views)
    assert incident.diagnosis
    assert list(incident.diagnosis.origins) == ["main.orders"]
    show("200 views over a source with NULLs, against a healthy one", failing, healthy)


def many_windows(folder: Path) -> None:
    hours = 4 * 7 * 24
    table = {
        "window": {"column": "made_at", "length": "1h"},
        "columns": {"region": {"null_rate": {"max": 0}}},
    }
    sites = {region: Site(folder / name, tables={"main.orders": table}) for name, region in _REGIONS.items()}
    seconds: dict[str, list[float]] = {region: [] for region in sites}
    for region, site in sites.items():
        made_at = f"timestamp '{START:%F}' + to_minutes(range)"
        rows = f"range as id, {region} as region, {made_at} as made_at"
        site.db.execute(f"create table orders as select {rows} from range({hours * 60})")
    for _ in range(hours):
        for region, site in sites.items():
            site.now += HOUR
            seconds[region].append(site.check("main.orders"))

    healthy, failing = (statistics.median(taken[-24:]) for taken in seconds.values())
    (incident,) = dw_core.list_incidents(sites[_REGIONS["failing"]].project)
    size = f"its incident has {len(encode(incident)) / 1000:.0f} KB"
    show(f"A window that has failed hourly for four weeks, against a healthy one; {size}", failing, healthy)


_REGIONS = {"healthy": "'north'", "failing": "null::text"}


def many_segments(folder: Path) -> None:
    sites = {count: _with_history(folder / str(count), count) for count in (100, 1000)}
    seconds: dict[int, list[float]] = {count: [] for count in sites}
    for _ in range(3):
        for count, site in sites.items():
            seconds[count].append(site.check("main.orders"))
            site.now += HOUR
    few, many = map(statistics.median, seconds.values())
    show("1,000 segments with 1,500 hourly runs of history, against 100", many, few)


def _with_history(folder: Path, segments: int) -> Site:
    """One real check, stored again for each of 1,500 hours with a little noise."""
    metrics = {"revenue": {"expr": "sum(amount)", "by": "store"}}
    site = Site(folder, tables={"main.orders": {"metrics": metrics}})
    rows = f"range as id, range % {segments} as store, 10 as amount"
    site.db.execute(f"create table orders as select {rows} from range({segments * 20})")
    site.check("main.orders")
    with site.project.store.write() as connection:
        first = runs.latest(connection, "main.orders", OWN_CHECKS)
        number = tables.number_of(connection, "main.orders")
        assert first
        assert number
        for hour in range(1, 1500):
            site.now += HOUR
            results = list(first.results)
            for position, result in enumerate(results):
                if result.segment and result.value:
                    results[position] = replace(result, value=result.value + (hour * 7 + position) % 5 - 2)
            run = replace(first, at=site.now, checked_at=site.now, results=tuple(results))
            observations.save(connection, number, run)
            runs.save(connection, replace(run, results=()))
    site.now += HOUR
    return site


def show(case: str, seconds: float, beside: float) -> None:
    print(f"| {case} | {seconds:.3g} s | {beside:.3g} s | {seconds / beside:.1f}x |", flush=True)


CASES: dict[str, Callable[[Path], None]] = {
    "tables": many_tables,
    "windows": many_windows,
    "segments": many_segments,
}

if __name__ == "__main__":
    print("| Case | Takes | Beside | Ratio |\n|---|---|---|---|")
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as temporary:
            CASES[name](Path(temporary))
