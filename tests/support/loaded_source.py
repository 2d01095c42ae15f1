"""A project with one source, shop.orders, into which a load at the present time puts duplicates."""

import json
import time

import duckdb

import dw_core


def write_project(folder):
    folder.mkdir(exist_ok=True)
    source = {
        "name": "orders",
        "source_name": "raw",
        "relation_name": "shop.orders",
        "resource_type": "source",
    }
    (folder / "manifest.json").write_text(
        json.dumps({"nodes": {}, "sources": {"source.p.raw.orders": source}})
    )
    settings = {
        "warehouse": "duckdb:///warehouse.duckdb",
        "dbt": {"manifest": "manifest.json"},
        "tables": {"shop.orders": {"key": ["id"]}},
    }
    (folder / "dw.yml").write_text(json.dumps(settings))


def load_twice(folder, seconds_ago=0):
    """The same ten rows, as dlt would have loaded them yesterday and now."""
    last = time.time() - seconds_ago
    with duckdb.connect(folder / "warehouse.duckdb") as connection:
        connection.execute("create schema if not exists shop")
        connection.execute(
            "create or replace table shop.orders as "
            "select id, _dlt_load_id from range(10) ids(id), unnest(?) loads(_dlt_load_id)",
            [[str(last - 86400), str(last)]],
        )


def cause(folder):
    with dw_core.Project.load(folder / "dw.yml") as project:
        (finding,) = dw_core.get_incident(project, "INC-1").diagnosis.findings
    return finding


def writing_run(folder):
    return cause(folder).load.written_by
