"""The warehouse and dw.yml of the release's sample stores. Each table is named for its incident's state."""

from datetime import datetime, timezone

import duckdb
import yaml

START = datetime(2026, 3, 2, 6, tzinfo=timezone.utc)
TABLES = (
    "resolved",
    "opened",
    "approved",
    "claimed",
    "launched",
    "verifying",
    "watched",
    "unchecked",
    "sound",
)


def configure(folder, store, webhook):
    tables = {f"main.{name}": {"domain": "sales", "key": ["id"]} for name in TABLES}
    tables["main.watched"]["domain"] = "trial"
    tables["main.unchecked"]["metrics"] = {"total": {"expr": "sum(amount)"}}
    config = {
        "store": store,
        "warehouse": "duckdb:///shop.duckdb",
        "domains": {
            "sales": {"approvers": ["sales_lead"], "rebuild": {"airflow_dag": "build_shop"}},
            "trial": {"autonomy": "L1"},
        },
        "tables": tables,
        "consumers": {f"{name}_report": {"kind": "dashboard", "reads": [f"main.{name}"]} for name in TABLES},
        "alerts": {"routes": {"team": {"webhook": webhook}}},
    }
    (folder / "dw.yml").write_text(yaml.safe_dump(config))
    return folder / "dw.yml"


def build(folder, *tables, duplicates=0):
    with duckdb.connect(folder / "shop.duckdb") as warehouse:
        for table in tables:
            rows = f"select range % 1000 as id, 10 as amount from range({1000 + duplicates})"
            warehouse.execute(f"create or replace table {table} as {rows}")


def drop(folder, table):
    with duckdb.connect(folder / "shop.duckdb") as warehouse:
        warehouse.execute(f"drop table {table}")
