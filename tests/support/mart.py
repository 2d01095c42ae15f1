"""A published table on any engine: shop.orders_next is built, and readers see shop.orders."""

from datetime import datetime, timedelta, timezone

import yaml

import dw_core
from tests.support.shop import run_dw

START = datetime(2026, 3, 10, 6, tzinfo=timezone.utc)
LEAD = dw_core.Person("sales_lead")
_DIGITS = "(" + " union all ".join(f"select {digit} as d" for digit in range(10)) + ")"


def day(number):
    """The window of that day of March."""
    start = START.replace(day=number, hour=0)
    return dw_core.Window(start, start + timedelta(days=1))


def orders(amount=10, more=""):
    """100 rows, 20 on each of the first five days of March. An amount below zero fails the check."""
    days = " ".join(f"when a.d < {2 * n} then timestamp '2026-03-0{n} 12:00:00'" for n in range(1, 6))
    return (
        f"select 10 * a.d + b.d as id, cast({amount} as bigint) as amount, case {days} end as sold_at{more}"
        f" from {_DIGITS} a cross join {_DIGITS} b"
    )


class Mart:
    def __init__(self, site, **settings):
        self.site, self.now, self.project = site, START, None
        self.config = {
            "warehouse": site.url,
            "values": "off",
            "domains": {"sales": {"approvers": ["sales_lead"]}},
            "tables": {},
            "consumers": {"sales_report": {"reads": ["shop.orders"]}},
        }
        if site.dialect != "duckdb":
            self.config["writer"] = site.url
        self.add_table("orders", **settings)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.project.close()

    def add_table(self, name, keep_previous=False, **settings):
        publish = {"from": f"shop.{name}_next", "keep_previous": keep_previous}
        checks = {"columns": {"amount": {"min": 0}}}
        self.config["tables"][f"shop.{name}"] = {"domain": "sales", "publish": publish, **checks, **settings}
        self.configure()

    def configure(self, **top):
        self.config.update(top)
        (self.site.folder / "dw.yml").write_text(yaml.safe_dump(self.config))
        if self.project:
            self.project.close()
        self.project = self.load()

    def load(self, **options):
        return dw_core.Project.load(self.site.folder / "dw.yml", clock=lambda: self.now, **options)

    def build(self, amount=10, more="", table="orders"):
        """Make a new candidate, an hour later."""
        self.now += timedelta(hours=1)
        candidate = f"shop.{table}_next"
        self.site.sql(
            f"drop table if exists {candidate}", f"create table {candidate} as {orders(amount, more)}"
        )

    def publish(self, *tables, **options):
        return dw_core.publish(self.project, *(tables or ["shop.orders"]), **options)

    def ship(self, amount=10, more="", table="orders", **options):
        self.build(amount, more, table)
        publication = self.publish(f"shop.{table}", **options)
        assert publication.status == "published", publication.summary
        return publication

    def fail(self, amount=-1, more="", **options):
        """Build a candidate that is kept back. Returns its incident's id."""
        self.build(amount, more)
        publication = self.publish(**options)
        assert publication.status == "kept_back", publication.summary
        return publication.holds[0].incident

    def rows(self, sql):
        with self.site.open() as warehouse:
            return warehouse.run(sql)

    def seen(self, table="orders"):
        """A reader's count and total."""
        return self.rows(f"select count(*), sum(amount) from shop.{table}")[0]

    def columns(self):
        with self.site.open() as warehouse:
            return [column.name.lower() for column in warehouse.describe("shop.orders").columns]

    def gate(self, name="sales_report", **options):
        """The answer of `gate`, with which `gate_all` must agree."""
        from dw_core.extension import GateQuestion, gate_all

        clearance = dw_core.gate(self.project, name, **options)
        assert gate_all(self.project, [GateQuestion(name, **options)]) == [clearance]
        return clearance

    def decide(self, incident, kind):
        return dw_core.decide(self.project, incident, kind, LEAD, reason="agreed")

    def tick(self, **wait):
        self.now += timedelta(**wait)
        dw_core.tick(self.project)

    def events(self, *kinds):
        from dw_core.store import audit

        with self.project.store.read() as connection:
            return [event for event in audit.read(connection) if event.kind in kinds]

    def dw(self, *arguments):
        return run_dw(self.site.folder, *arguments)
