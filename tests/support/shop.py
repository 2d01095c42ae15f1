"""A small pipeline to break and mend: main.orders feeds a report, main.stores feeds a map."""

import contextlib
import io
import sys
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace
from unittest import mock

import pytest
import yaml

import dw_core
from dw_core.cli import main
from tests.support.duckdb_files import kept_open, opened

START = datetime(2026, 3, 2, 6, tzinfo=timezone.utc)
LEAD = dw_core.Person("sales_lead")
DUPLICATES = "insert into orders select * from orders where order_id < 20"
LOST_REGIONS = "update orders set region = null where order_id % 4 = 0"


class Shop:
    def __init__(self, folder):
        self.folder = folder
        self.now = START
        self.project = None
        self.config = {
            "warehouse": "duckdb:///shop.duckdb",
            "domains": {"sales": {"approvers": ["sales_lead"]}},
            "tables": {"main.orders": {"domain": "sales"}},
            "consumers": {
                "sales_report": {"kind": "dashboard", "reads": ["main.orders"], "owner": "sales_ops"},
                "store_map": {"kind": "dashboard", "reads": ["main.stores"]},
            },
        }
        self.sql("create table stores as select range as id from range(5)")
        self.build()
        self.configure()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.project.close()

    def configure(self, *, domain=None, table=None, **top):
        """Change dw.yml: keys of the sales domain, of main.orders, or of the top level."""
        self.config.update(top)
        if domain:
            self.config["domains"]["sales"].update(domain)
        if table:
            self.config["tables"]["main.orders"].update(table)
        (self.folder / "dw.yml").write_text(yaml.safe_dump(self.config))
        if self.project:
            self.project.close()
        self.project = dw_core.Project.load(self.folder / "dw.yml", clock=lambda: self.now)

    def sql(self, *statements):
        with opened(self.folder / "shop.duckdb") as warehouse:
            return [warehouse.execute(statement).fetchall() for statement in statements][-1]

    def build(self, *faults, rows=1000):
        self.sql(
            "create or replace table orders as select range as order_id, range % 5 as store_id,"
            f" ['north', 'south'][range % 2 + 1] as region, 10 as amount from range({rows})",
            *faults,
        )

    def wait(self, **duration):
        self.now += timedelta(**duration)

    def check(self, table="main.orders", **options):
        return dw_core.check(self.project, table, **options)

    def run_days(self, days):
        """Check the table as it stands, once a day."""
        with kept_open(self.folder / "shop.duckdb"):
            for _ in range(days):
                report = self.check()
                self.wait(days=1)
        return report

    def break_orders(self, fault=DUPLICATES):
        """One healthy day, then a fault. Returns the incident's id."""
        self.build()
        self.run_days(1)
        self.build(fault)
        report = self.check()
        assert report.outcome == "fail", report.summary
        return report.incident

    def gate(self, name="sales_report", **options):
        return dw_core.gate(self.project, name, **options).status

    def decide(self, incident, kind="approve", person=LEAD, **options):
        return dw_core.decide(self.project, incident, kind, person, **options)

    def incident(self, incident):
        return dw_core.get_incident(self.project, incident)

    def dw(self, *arguments):
        return run_dw(self.folder, *arguments)


def run_dw(folder, *arguments):
    """Run the command in this process, as if from `folder`. Returns its status, out and err."""
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
    status = 0
    with (
        pytest.MonkeyPatch.context() as patch,
        mock.patch.object(sys, "argv", ["dw", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        patch.chdir(folder)
        patch.setenv("DW_DEBUG", "1")
        try:
            main()
        except SystemExit as end:
            status = end.code or 0
    complaints = err.buffer.getvalue().decode()
    if "This is a fault in dw-gate" in complaints:
        raise RuntimeError(complaints)
    return SimpleNamespace(status=status, out=out.buffer.getvalue().decode(), err=complaints)
