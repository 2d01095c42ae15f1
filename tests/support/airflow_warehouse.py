"""A small project for the Airflow tests: one table, domain and consumer for each scenario.

Scenario NAME has the table main.NAME, which the DAG NAME_build copies from a source file,
and the consumer NAME_report. A spoilt source has a duplicate key, which fails with no history.
"""

import threading
import time
from contextlib import contextmanager
from pathlib import Path

import duckdb
import yaml

import dw_core

APPROVER = "support_lead"
COLUMNS = {"id": "bigint", "region": "varchar"}


def build(folder, name):
    """What a pipeline does."""
    source = f"read_csv(?, header=true, columns={COLUMNS})"
    execute(folder, f"create or replace table {name} as from {source}", [str(Path(folder) / f"{name}.csv")])


def execute(folder, sql, parameters=None):
    """DuckDB admits one writer and no reader beside it, hence the retries."""
    deadline = time.monotonic() + 120
    while True:
        try:
            with duckdb.connect(Path(folder) / "warehouse.duckdb") as connection:
                return connection.execute(sql, parameters).fetchall()
        except duckdb.IOException:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)


class Scenarios:
    def __init__(self, folder, names, **config):
        # DuckDB refuses a process that opens one file both to read and to write.
        self.turn = threading.RLock()
        self.folder = folder
        self.config = folder / "dw.yml"
        folder.mkdir(parents=True, exist_ok=True)
        self.settings = {
            "warehouse": "duckdb:///warehouse.duckdb",
            "domains": {
                n: {"approvers": [APPROVER], "rebuild": {"airflow_dag": f"{n}_build"}} for n in names
            },
            "tables": {f"main.{n}": {"domain": n, "key": ["id"]} for n in names},
            "consumers": {f"{n}_report": {"kind": "dashboard", "reads": [f"main.{n}"]} for n in names},
            **config,
        }
        self.save()
        for name in names:
            self.mend(name)
            self.build(name)

    def save(self):
        draft = self.config.with_suffix(".draft")
        with self.turn:
            draft.write_text(yaml.safe_dump(self.settings))
            draft.replace(self.config)

    @contextmanager
    def project(self):
        with self.turn, dw_core.Project.load(self.config) as project:
            yield project

    def mend(self, name):
        self._write_source(name, range(1, 101))

    def spoil(self, name, ids=(*range(1, 100), 1)):
        self._write_source(name, ids)

    def build(self, name):
        with self.turn:
            build(self.folder, name)

    def open_incident(self, name, **spoilt):
        """Fail a check outside Airflow, then mend the source so that a rebuild helps. Returns the id."""
        self.spoil(name, **spoilt)
        self.build(name)
        self.mend(name)
        with self.project() as project:
            return dw_core.check(project, f"main.{name}").incident

    def incident(self, incident_id):
        with self.project() as project:
            return dw_core.get_incident(project, incident_id)

    def decide(self, incident_id, decision="approve"):
        with self.project() as project:
            return dw_core.decide(
                project, incident_id, decision, dw_core.Person(APPROVER), reason="Looked at it."
            )

    def remarks(self, kind, incident_id):
        with self.project() as project:
            return [event for event in dw_core.list_remarks(project, kind) if event.incident == incident_id]

    def deliveries(self, dag_id):
        """The runs in which the DAG's delivery task really ran."""
        record = self.folder / f"{dag_id}.delivered"
        return record.read_text().split() if record.exists() else []

    def _write_source(self, name, ids):
        rows = "".join(f"{id_},{('EMEA', 'APAC')[id_ % 2]}\n" for id_ in ids)
        (self.folder / f"{name}.csv").write_text("id,region\n" + rows)
