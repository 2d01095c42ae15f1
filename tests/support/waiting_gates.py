"""Many gates that wait on one store, their triggers, and a count of what they ask of it."""

import asyncio
from contextlib import contextmanager
from pkgutil import resolve_name
from types import SimpleNamespace

import duckdb
import sqlalchemy as sa
import yaml

import dw_core

LEAD = dw_core.Person("lead")


class WaitingGates:
    """Each of `incidents` broken sources holds its share of `gates` tables, and a dashboard on each table.

    A third of the gates wait for a table, a third for a dashboard, and a third for a table's first check.
    """

    def __init__(self, folder, store, gates, incidents=4):
        self.config = folder / "dw.yml"
        self.gates = gates
        folder.mkdir(exist_ok=True)
        tables, lineage, consumers = [], {}, {}
        for number in range(gates):
            tables.append(f"t{number}")
            if number % 3 != 2:
                lineage[f"main.t{number}"] = {"reads": f"main.source{number % incidents}"}
            if number % 3 == 1:
                consumers[f"board{number}"] = {"reads": f"main.t{number}"}
        sources = [f"source{number}" for number in range(incidents)]
        with duckdb.connect(folder / "warehouse.duckdb") as warehouse:
            views = [f"create view {table} as select 1 as id" for table in tables]
            views += [f"create view {source} as select 1 as id from range(2)" for source in sources]
            warehouse.execute(";".join(["begin", *views, "commit"]))
        settings = {
            "store": store,
            "warehouse": "duckdb:///warehouse.duckdb",
            "domains": {"default": {"approvers": ["lead"]}},
            "tables": {f"main.{table}": {"key": ["id"]} for table in (*sources, *tables)},
            "lineage": lineage,
            "consumers": consumers,
        }
        self.config.write_text(yaml.safe_dump(settings))
        with self.project() as project:
            self.incidents = [dw_core.check(project, f"main.{source}").incident for source in sources]

    def project(self):
        return dw_core.Project.load(self.config)

    def release(self, incident):
        with self.project() as project:
            dw_core.decide(project, incident, "release", LEAD, reason="Looked at it.")

    def trigger(self, number, interval, **changes):
        """The gate's trigger, from the path and the arguments that Airflow stores."""
        arguments = {
            "hook": {"config": str(self.config), "store_conn_id": None, "warehouse_conn_id": None},
            "interval": interval,
            "name": f"board{number}" if number % 3 == 1 else f"main.t{number}",
            "checked_within": 3600.0 + number if number % 3 == 2 else None,
            "dag_id": f"dag{number}",
            "run_id": f"manual__{number}",
            "max_active_runs": 16,
        }
        return resolve_name("dw_airflow.gate.GateTrigger")(**arguments | changes)

    def start(self, interval):
        """Run every gate's trigger on the running loop. Each task ends when its trigger fires."""
        return [start(self.trigger(number, interval)) for number in range(self.gates)]


def start(trigger):
    return asyncio.ensure_future(anext(trigger.run()))


@contextmanager
def store_traffic():
    """Count this process's SQLAlchemy statements and connections, and the most that were open at once."""
    seen = SimpleNamespace(queries=0, connections=0, open=0, most_open=0)

    def executed(*_):
        seen.queries += 1

    def opened(*_):
        seen.connections += 1
        seen.open += 1
        seen.most_open = max(seen.most_open, seen.open)

    def closed(*_):
        seen.open -= 1

    listeners = [
        (sa.engine.Engine, "before_cursor_execute", executed),
        (sa.pool.Pool, "connect", opened),
        (sa.pool.Pool, "close", closed),
    ]
    for listener in listeners:
        sa.event.listen(*listener)
    try:
        yield seen
    finally:
        for listener in listeners:
            sa.event.remove(*listener)
