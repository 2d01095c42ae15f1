"""Wrote the sample stores beside it, with the code of release 0.1.0. They are never written again.

git worktree add ../release 257fb90
PYTHONPATH=../release/src python -m tests.core.store.release.write
"""

import json
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from unittest import mock

import dw_core
from dw_core.store.schema import REVISION
from tests.core.store.release import pipeline
from tests.support.postgres import Postgres
from tests.support.receivers import HttpReceiver

LEAD = dw_core.Person("sales_lead")


class Story:
    def __init__(self, folder, store, receiver):
        self.folder, self.receiver, self.now = folder, receiver, pipeline.START
        config = pipeline.configure(folder, store, receiver.url)
        self.project = dw_core.Project.load(config, clock=lambda: self.now)

    def check(self, table, duplicates=0):
        self.now += timedelta(minutes=30)
        pipeline.build(self.folder, table, duplicates=duplicates)
        return dw_core.check(self.project, f"main.{table}").incident

    def approve(self, table):
        incident = self.check(table, duplicates=20)
        dw_core.decide(self.project, incident, "approve", LEAD, reason="Loaded twice, in the café's feed.")
        return incident

    def claim(self, table):
        (rebuild,) = dw_core.claim_rebuilds(self.project, "airflow", incident=self.approve(table))
        return rebuild

    def launch(self, table):
        rebuild = self.claim(table)
        dw_core.rebuild_launched(self.project, rebuild)
        return rebuild

    def finish(self, table):
        rebuild = self.launch(table)
        pipeline.build(self.folder, table)
        dw_core.finish_rebuild(self.project, rebuild, succeeded=True)
        return rebuild.incident

    def play(self):
        pipeline.build(self.folder, *pipeline.TABLES)
        for _ in range(3):
            for table in pipeline.TABLES:
                dw_core.check(self.project, f"main.{table}")
            self.now += timedelta(days=1)

        dw_core.verify(self.project, self.finish("resolved"))
        self.check("opened", duplicates=20)
        self.approve("approved")
        self.claim("claimed")
        self.launch("launched")
        self.finish("verifying")
        for duplicates in (20, 0, 20, 0, 20):
            self.check("watched", duplicates)
        pipeline.drop(self.folder, "unchecked")
        self.receiver.answers += [(503, "", {})] * 10  # The last alert stays in the outbox.
        dw_core.check(self.project, "main.unchecked")
        self.now += timedelta(minutes=30)

    def save_what_people_saw(self, into):
        from typer.testing import CliRunner

        from dw_core.cli.app import build_app

        into.mkdir()
        for incident in ("INC-1", "INC-5"):
            for receipt in dw_core.write_receipts(self.project, incident).values():
                (into / receipt.name).write_bytes(receipt.read_bytes())
        with mock.patch.object(dw_core.Project, "load", return_value=self.project):  # For its clock.
            status = json.loads(CliRunner().invoke(build_app(["status"]), ["status", "--json"]).stdout)
        seen = {"now": self.now.isoformat(), "status": status}
        (into / "seen.json").write_text(json.dumps(seen, indent=1) + "\n")


def write(kind, store):
    into = Path(__file__).with_name(kind)
    with HttpReceiver() as receiver, tempfile.TemporaryDirectory() as scratch:
        story = Story(Path(scratch), store, receiver)
        story.play()
        story.save_what_people_saw(into)
    return into / "store.sql"


if __name__ == "__main__":
    assert REVISION == "0001", "Run this with the release's code."
    with tempfile.TemporaryDirectory() as folder:
        dump = write("sqlite", f"sqlite:///{folder}/store.db")
        with closing(sqlite3.connect(f"{folder}/store.db")) as store:
            dump.write_text("\n".join(store.iterdump()) + "\n")
    with Postgres() as server:
        url = server.database()
        dump = write("postgres", url)
        command = [server.bin / "pg_dump", "--no-owner", "--inserts", url]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
        # Without psql's own commands, so that any client can run it.
        kept = [line for line in lines if not line.startswith(("\\restrict", "\\unrestrict"))]
        dump.write_text("\n".join(kept) + "\n")
