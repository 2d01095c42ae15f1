"""A table of orders that grows by a day at a time, with noise, a quiet weekend and no settings at all."""

import sqlite3
import zlib
from contextlib import closing
from datetime import date, datetime, time, timedelta, timezone

import duckdb
import yaml

import dw_core

FIRST_DAY = date(2026, 3, 30)
LEAD = dw_core.Person("data_lead")
COLUMNS = {
    "id": "$number * 10000 + range",
    "created_at": "$day::timestamp + to_seconds(hash(range, $number, 1) % 86400)",
    "customer_id": "hash(range, $number, 2) % 5000",
    "region": "['north', 'north', 'north', 'south', 'south', 'east'][(hash(range, $number, 3) % 6 + 1)::int]",
    "email": "'buyer' || hash(range, $number, 2) % 5000 || '@example.com'",
    "amount": "round(exp(3 + hash(range, $number, 4) % 1000 / 500), 2)",
    "quantity": "(1 + hash(range, $number, 5) % 4)::int",
}


class Orders:
    """`day` is the newest day that is loaded, and the clock stands at 06:00 on the next."""

    def __init__(self, folder, days=35, rows=300, **more_columns):
        self.folder, self.rows, self.day = folder, rows, FIRST_DAY - timedelta(days=1)
        self.columns = {name: value for name, value in (COLUMNS | more_columns).items() if value}
        self.db = duckdb.connect(config={"threads": 1})
        self.configure()
        for _ in range(days):
            self.load()

    def configure(self, top=None, **table):
        (self.folder / "dw.yml").write_text(yaml.safe_dump({"tables": {"main.orders": table}, **(top or {})}))

    def skip_day(self):
        self.day += timedelta(days=1)
        self.now = datetime.combine(self.day + timedelta(days=1), time(6), timezone.utc)

    def load(self, *faults, rows=None):
        """Add the next day. In a fault, NEW stands for its rows."""
        self.skip_day()
        number = (self.day - FIRST_DAY).days
        rows = rows or round(
            self.rows * (0.6 if self.day.weekday() > 4 else 1) * (0.95 + number * 7 % 10 / 100)
        )
        values = ", ".join(f"{value} as {name}" for name, value in self.columns.items())
        query = f"select {values} from range({rows})"
        query = query.replace("$number", str(number)).replace("$day", f"date '{self.day}'")
        self.sql(f"insert into orders {query}" if number else f"create table orders as {query}", *faults)

    def sql(self, *statements):
        new = f"id >= {(self.day - FIRST_DAY).days * 10000}"
        return [self.db.execute(statement.replace("NEW", new)).fetchall() for statement in statements][-1]

    def project(self):
        return dw_core.Project.load(self.folder / "dw.yml", warehouse=self.db, clock=lambda: self.now)

    def check(self, **options):
        with self.project() as project:
            return dw_core.check(project, "main.orders", **options)

    def run_days(self, days, *each_day):
        """Load and check a day at a time. None may fail. Returns the last report."""
        for _ in range(days):
            self.load(*each_day)
            report = self.check()
            assert report.outcome not in ("fail", "error"), (self.day, report.summary)
        return report

    def decide(self, incident, kind):
        with self.project() as project:
            return dw_core.decide(project, incident, kind, LEAD, reason="It is so.")

    def stored(self):
        """All that the store holds, with its loads unpacked."""
        with closing(sqlite3.connect(self.folder / ".dw/store.db")) as store:
            loads = [zlib.decompress(body).decode() for (body,) in store.execute("select body from dw_loads")]
            return "\n".join([*store.iterdump(), *loads])


def result_of(report, check):
    (found,) = [result for result in report.results if result.check == check]
    return found


def failures(report):
    return [result for result in report.results if result.outcome == "fail"]
