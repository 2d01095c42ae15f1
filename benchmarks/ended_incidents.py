"""What reading and ticking cost with 100,000 ended incidents in the store, beside 100. Prints Markdown.

Usage: python benchmarks/ended_incidents.py [--postgres] [--ended 100000]
"""

from __future__ import annotations

import argparse
import contextlib
import io
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from functools import partial
from pathlib import Path

import duckdb
import sqlalchemy as sa
import yaml

import dw_core
from dw_core.cli.app import build_app
from dw_core.extension import PageRequest, Visitor, respond
from dw_core.mcp import tools
from dw_core.store import schema
from dw_core.store.named_values import ALERT_CURSORS, AUDIT_HEAD, Head

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.postgres import Postgres
from tests.support.receivers import HttpReceiver

PLAYED = 100
TABLES = [f"t{number}" for number in range(10)]
HOUR = 3600 * 10**6
VISITOR = Visitor("lead", lambda _: True, lambda _: True)


class Site:
    """Ten tables, half of them at L1. A hundred incidents are really played, and three more stay open."""

    def __init__(self, folder: Path, store: str, webhook: str) -> None:
        folder.mkdir()
        self.folder, self.config = folder, folder / "dw.yml"
        self.now = datetime.now(timezone.utc) - timedelta(hours=PLAYED + 3)
        domains = ["holding", "watching"] * 5
        settings = {
            "store": store,
            "warehouse": "duckdb:///warehouse.duckdb",
            "values": "off",
            "domains": {"holding": {}, "watching": {"autonomy": "L1"}},
            "tables": {f"main.{t}": {"key": "id", "domain": d} for t, d in zip(TABLES, domains, strict=True)},
            "consumers": {f"{table}_board": {"reads": [f"main.{table}"]} for table in TABLES},
            "alerts": {"routes": {"team": {"webhook": webhook}}},
        }
        self.config.write_text(yaml.safe_dump(settings))
        self.project = dw_core.Project.load(self.config, clock=lambda: self.now)

    def check(self, table: str, distinct: int) -> str | None:
        self.now += timedelta(minutes=30)
        with duckdb.connect(self.folder / "warehouse.duckdb") as warehouse:
            warehouse.execute(
                f"create or replace table {table} as select range % {distinct} id from range(99)"
            )
        return dw_core.check(self.project, f"main.{table}").incident

    def play(self, ended: int) -> None:
        for number in range(PLAYED):
            table = TABLES[number % len(TABLES)]
            incident = self.check(table, distinct=90)
            if dw_core.get_incident(self.project, incident).holding:
                dw_core.decide(self.project, incident, "release", dw_core.Person("lead"), reason="Known.")
            self.check(table, distinct=99)
        assert not dw_core.list_incidents(self.project)
        self.multiply(ended // PLAYED)
        for table in TABLES[:3]:
            self.check(table, distinct=90)

    def multiply(self, times: int) -> None:
        """Repeat every row that the incidents left, under new numbers. The copies' hashes do not chain."""
        with self.project.store.write() as connection:
            head = AUDIT_HEAD.get(connection)
            events, period = head.seq, (PLAYED + 1) * HOUR
            steps = {
                schema.incidents: {"number": PLAYED},
                schema.incident_nodes: {"incident": PLAYED},
                schema.events: {"seq": events, "at": -period},
                schema.outbox: {"number": None, "event_seq": events},
                schema.runs: {"at": -period, "checked_at": -period, "body": None},
                schema.l1_spans: {"incident": PLAYED, "opened_at": -period, "closed_at": -period},
            }
            for table, step in steps.items():
                connection.exec_driver_sql(f"CREATE TEMPORARY TABLE played AS SELECT * FROM {table.name}")
                played = sa.table("played", *(sa.column(column.name) for column in table.c))
                names = [name for name in table.c.keys() if step.get(name, 0) is not None]  # noqa: SIM118
                for copy in range(1, times):
                    values = {name: played.c[name] for name in names}
                    for name in step.keys() & names:
                        values[name] += sa.literal(step[name] * copy, sa.BigInteger)
                    if table is schema.events:
                        number = sa.cast(sa.func.substr(played.c.incident, 5), sa.Integer) + PLAYED * copy
                        values["incident"] = sa.literal("INC-") + sa.cast(number, sa.Text)
                    connection.execute(table.insert().from_select(names, sa.select(*values.values())))
                connection.exec_driver_sql("DROP TABLE played")
            totals = schema.l1_totals
            connection.execute(totals.update().values(incidents=totals.c.incidents * times))
            AUDIT_HEAD.put(connection, Head(events * times, head.hash))
            ALERT_CURSORS.put(connection, dict.fromkeys(ALERT_CURSORS.get(connection), events * times))
            if not self.project.store_is_local:
                connection.exec_driver_sql("ANALYZE")  # As autovacuum would have by now.

    def in_process(self, *arguments: str) -> None:
        """The whole command but for starting Python and importing."""
        with contextlib.redirect_stdout(io.StringIO()):
            build_app(arguments)([*arguments, "--config", str(self.config)], standalone_mode=False)

    def new_process(self, *arguments: str) -> None:
        dw = Path(sys.executable).with_name("dw")
        subprocess.run([dw, *arguments], cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def page(self, path: str) -> None:
        request = PageRequest("GET", "/dw", path, VISITOR, "secret")
        assert respond(lambda: contextlib.nullcontext(self.project), request).status == 200

    def tasks(self) -> dict[str, Callable[[], object]]:
        from dw_core.workflows.reading.status import overview

        return {
            "What `dw status` reads": partial(overview, self.project, most_ids=8),
            "`list_incidents`": partial(dw_core.list_incidents, self.project),
            "`tick`": partial(dw_core.tick, self.project),
            "The page of open incidents": partial(self.page, ""),
            "The page of all incidents": partial(self.page, "/receipts"),
            "MCP's `get_incident_history`": partial(tools.get_incident_history, self.project),
            "The same, for one table": partial(tools.get_incident_history, self.project, "main.t0", 10),
            "`dw status`, without start-up": partial(self.in_process, "status"),
            "`dw status --json`, without start-up": partial(self.in_process, "status", "--json"),
            "`dw status`": partial(self.new_process, "status"),
            "`dw status --json`": partial(self.new_process, "status", "--json"),
            "`dw incidents`": partial(self.new_process, "incidents"),
            "`dw tick`": partial(self.new_process, "tick"),
        }


def compare(small: Site, large: Site, ended: int) -> None:
    print(f"| | {PLAYED} ended | {ended:,} ended | Ratio |\n|---|---|---|---|")
    for label, task in small.tasks().items():
        contenders = {task: [], large.tasks()[label]: []}
        for _ in range(7 if task.func == small.new_process else 51):
            for contender, taken in contenders.items():
                started = time.perf_counter()
                contender()
                taken.append((time.perf_counter() - started) * 1000)
        few, many = map(statistics.median, contenders.values())
        print(f"| {label} | {few:.1f} ms | {many:.1f} ms | {many / few:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--postgres", action="store_true", help="Start a server for the stores.")
    parser.add_argument("--ended", type=int, default=100_000)
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        receiver = stack.enter_context(HttpReceiver())
        server = stack.enter_context(Postgres()) if options.postgres else None
        sites = []
        for name, ended in (("small", PLAYED), ("large", options.ended)):
            site = Site(folder / name, server.database() if server else "sqlite:///store.db", receiver.url)
            stack.callback(site.project.close)
            site.play(ended)
            sites.append(site)
        with site.project.store.read() as connection:
            for table in (schema.incidents, schema.events, schema.outbox, schema.runs):
                rows = connection.execute(sa.select(sa.func.count()).select_from(table)).scalar()
                print(f"{table.name}: {rows:,} rows")
        compare(*sites, options.ended)


if __name__ == "__main__":
    main()
