"""Two tables and a mart that reads them, to be moved to a DuckDB file."""

import json
from datetime import datetime, timezone

import yaml

import dw_core
from tests.support.duckdb_files import opened
from tests.support.shop import run_dw

ROWS = {
    "orders": "select n as order_id, n % 5 as store_id, cast(n as decimal(12, 2)) as amount,"
    " 'note ' || n as note from generate_series(1, 200) as t(n)",
    "stores": "select n as id from generate_series(0, 4) as t(n)",
    "revenue": "select n as store_id, cast(n * 1.5 as float8) as total from generate_series(0, 4) as t(n)",
}
SECRET = "a value that only the warehouse may hold"


class Move:
    def __init__(self, site):
        self.site, self.folder = site, site.folder
        site.native(*(f"create table shop.{name} as {rows}" for name, rows in ROWS.items()))
        self.at_destination("create schema moved")
        self.migration = {"select": "+shop.revenue", "to": "next", "schemas": {"shop": "moved"}}
        self.config = {
            "warehouse": site.url,
            "warehouses": {"next": "duckdb:///next.duckdb"},
            "domains": {"sales": {"approvers": ["sales_lead"]}},
            "lineage": {"shop.revenue": {"reads": ["shop.orders", "shop.stores"]}},
            "consumers": {
                "board": {"reads": ["shop.revenue"], "owner": "finance_ops"},
                "store_map": {"reads": ["shop.stores"], "owner": "field_ops"},
            },
            "migrations": {"to_next": self.migration},
        }
        self.configure()

    def configure(self, migration=None, domain=None, **top):
        self.migration.update(migration or {})
        self.config.update(top)
        self.config["domains"]["sales"].update(domain or {})
        (self.folder / "dw.yml").write_text(yaml.safe_dump(self.config))

    def at_destination(self, *statements):
        with opened(self.folder / "next.duckdb") as warehouse:
            for statement in statements:
                warehouse.execute(statement)

    def copy(self, *tables):
        self.at_destination(
            *(f"create or replace table moved.{name} as {ROWS[name]}" for name in tables or ROWS)
        )

    def spoil(self):
        self.at_destination(f"update moved.orders set note = '{SECRET}' where order_id = 77")

    def dw(self, *arguments):
        return run_dw(self.folder, *arguments)

    def migrate(self, command, *arguments):
        return self.dw("migrate", command, "to_next", *arguments)

    def json(self, command="status", *arguments):
        shown = self.migrate(command, *arguments, "--json")
        assert shown.out, shown.err
        return json.loads(shown.out)

    def states(self):
        return [wave["state"] for wave in self.json()["waves"]]

    def ready(self):
        """Copy everything, plan, and prove the first wave. Returns its digest."""
        self.copy()
        self.json("plan")
        return self.json("check")["digest"]

    def approve(self, digest, name="sales_lead", *more, wave=1):
        return self.migrate("approve", "--wave", wave, "--digest", digest, "--as", name, *more)

    def project_after(self, delay):
        return dw_core.Project.load(self.folder / "dw.yml", clock=lambda: datetime.now(timezone.utc) + delay)

    def events(self, kind):
        from dw_core.store import audit

        with dw_core.Project.load(self.folder / "dw.yml") as project, project.store.read() as connection:
            return audit.read(connection, kind=kind)
