"""A store that release 0.1.0 wrote, put back with its warehouse and its dw.yml."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

import psycopg

import dw_core
from tests.core.store.release import pipeline
from tests.support.shop import run_dw

HELD = ("opened", "approved", "claimed", "launched", "verifying")


class Released:
    """Nothing has opened the store yet. `seen` is what the release printed, and `saved` has its receipts."""

    def __init__(self, folder, url, webhook):
        self.folder, self.url, self.webhook = folder, url, webhook
        self.saved = Path(__file__).with_name("sqlite" if url.startswith("sqlite") else "postgres")
        self.seen = json.loads((self.saved / "seen.json").read_text())
        self.now = datetime.fromisoformat(self.seen["now"])
        _load(url, (self.saved / "store.sql").read_text())
        pipeline.build(folder, "resolved", "verifying", "sound")
        pipeline.build(folder, "opened", "approved", "claimed", "launched", "watched", duplicates=20)
        self.point_to(url)

    def point_to(self, url):
        pipeline.configure(self.folder, url, self.webhook)

    def open(self):
        return dw_core.Project.load(self.folder / "dw.yml", clock=lambda: self.now)

    def dw(self, *arguments):
        return run_dw(self.folder, *arguments)


def _load(url, script):
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as store:
            store.executescript(script)
    else:
        with psycopg.connect(url) as store:
            store.execute(script)
