"""`dw store copy`, from a store that the release wrote and from today's."""

import random
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
import yaml

import dw_core
from dw_core.store import codec
from tests.core.store.release import pipeline
from tests.core.store.release.restore import HELD, Released
from tests.support.freezing_proxy import FreezingProxy
from tests.support.receivers import HttpReceiver

pytestmark = pytest.mark.slow


@pytest.fixture
def released(tmp_path):
    with HttpReceiver() as receiver:
        yield Released(tmp_path, f"sqlite:///{tmp_path}/store.db", receiver.url)


def in_file(released, statement, *parameters):
    with closing(sqlite3.connect(released.folder / "store.db")) as store, store:
        return store.execute(statement, parameters).fetchall()


def in_database(url, statement):
    with psycopg.connect(url) as database:
        cursor = database.execute(statement)
        return cursor.fetchall() if cursor.description else None


def assert_nothing_changed(released, url):
    assert in_file(released, "select * from dw_version") == [("0001",)]
    assert in_database(url, "select * from pg_tables where schemaname = 'public'") == []


def test_the_release_s_store_moves_whole_and_work_goes_on_there(released, pgbouncer, driver, monkeypatch):
    monkeypatch.setattr(codec, "_PAGE_ROWS", 7)
    url = pgbouncer.database()
    shutil.copytree(released.saved, released.folder / ".dw/receipts")
    (released.folder / ".dw/receipts/INC-5.md").write_text("Edited.")
    in_file(released, "update dw_observations set low = -9e999, high = 0.1 + 0.2 where series_number = 1")
    done = released.dw("store", "copy", url)
    assert done.status == 0, done.err
    assert "5 receipt files" in done.out
    assert "INC-5.md" in done.out

    for (table,) in in_file(released, "select name from sqlite_master where type = 'table'"):
        rows = f"select * from {table}"
        assert table == "dw_store" or set(in_database(url, rows)) == set(in_file(released, rows)), table
    left_behind = released.dw("gate", "sound_report")
    assert (left_behind.status, url.partition("@")[2] in left_behind.err) == (2, True)

    released.point_to(url)
    with released.open() as project:
        assert {dw_core.gate(project, f"{name}_report").status for name in HELD} == {"held"}
        pipeline.build(released.folder, "new")  # A new table, new series and a new alert each draw a number.
        dw_core.check(project, "main.new")
        pipeline.build(released.folder, "sound", duplicates=20)
        assert dw_core.check(project, "main.sound").incident == "INC-10"
    assert released.dw("receipt", "--check", released.saved / "INC-1.json").status == 0


def test_a_pin_stays_valid_and_a_running_worker_notices(shop, postgres):
    shop.break_orders()
    shop.dw("store", "pin")
    shop.configure(store_pin=yaml.safe_load((shop.folder / "dw.yml").read_text())["store_pin"])
    assert shop.gate("store_map") == "clear"
    url = postgres.database()
    assert shop.dw("store", "copy", url).status == 0
    with pytest.raises(dw_core.Unreachable, match="was moved to"):
        shop.gate("store_map")
    again = shop.dw("store", "copy", postgres.database())
    assert (again.status, "lacks whatever has happened there since" in again.err) == (2, True)
    shop.configure(store=url)
    assert (shop.gate(), shop.gate("store_map")) == ("held", "clear")


def test_a_target_is_refused_once_it_has_been_used(shop, postgres):
    foreign, used, only_opened = (postgres.database() for _ in range(3))
    in_database(foreign, "create table orders (id int)")
    shop.configure(store=only_opened)
    shop.dw("status")
    shop.configure(store=used)
    shop.run_days(1)
    runs = in_database(used, "select * from dw_runs")
    shop.configure(store="sqlite:///store.db")
    shop.break_orders()
    for url in (foreign, used):
        done = shop.dw("store", "copy", url)
        assert (done.status, "is not empty" in done.err) == (2, True)
    assert (in_database(used, "select * from dw_runs"), shop.gate()) == (runs, "held")
    assert shop.dw("store", "copy", only_opened).status == 0


def test_a_wrong_source_or_target_is_refused_and_nothing_is_created(shop):
    assert "There is no store" in shop.dw("store", "copy", "postgresql://dw@127.0.0.1/dw").err
    assert not (shop.folder / ".dw").exists()
    shop.dw("status")
    assert "must be a Postgres database" in shop.dw("store", "copy", "sqlite:///other.db").err
    assert "The target has an @" in shop.dw("store", "copy", "postgresql://dw:a@b@127.0.0.1/dw").err


def test_a_dry_run_changes_nothing(released, postgres):
    url = postgres.database()
    assert "Would copy" in released.dw("store", "copy", url, "--dry-run").out
    assert_nothing_changed(released, url)


@pytest.mark.parametrize(
    ("change", "value", "said"),
    [
        (
            "dw_series set subject = ? where number = 3",
            "a\0b",
            "dw_series with number = 3: its subject has a NUL",
        ),
        ("dw_outbox set attempts = ? where number = 3", "many", "its attempts is str, not int"),
        ("dw_outbox set attempts = ? where number = 3", 2**40, "number = 3: integer out of range"),
        ("dw_tables set id = ? where number = 3", random.Random(0).randbytes(3000).hex(), "index row size"),
        ("dw_series set subject = cast(? as text) where number = 3", b"\xff", "Could not decode to UTF-8"),
        ("dw_events set text = ? where seq = 3", "Edited.", "Event 3 was altered"),
    ],
    ids=["NUL", "type", "range", "key", "encoding", "altered"],
)
def test_what_cannot_be_copied_faithfully_is_named(released, postgres, change, value, said):
    url = postgres.database()
    in_file(released, f"update {change}", value)
    done = released.dw("store", "copy", url)
    assert (done.status, said in done.err) == (2, True), done.err
    assert_nothing_changed(released, url)


def test_an_altered_store_can_be_copied_and_still_shows_it(released, postgres):
    url = postgres.database()
    in_file(released, "update dw_events set text = 'Edited.' where seq = 3")
    assert "Event 3 was altered" in released.dw("store", "copy", url, "--allow-altered").out
    released.point_to(url)
    assert released.dw("audit", "--verify").status == 1


def test_a_copy_that_differs_is_undone(released, postgres):
    url = postgres.database()
    with dw_core.Project.load(store=url) as project:
        dw_core.list_holds(project)
    in_database(url, "alter table dw_observations alter value type numeric(20, -4)")
    done = released.dw("store", "copy", url)
    assert (done.status, "differs from the store in dw_observations" in done.err) == (2, True), done.err
    assert in_database(url, "select * from dw_events") == []


def copy_until(released, proxy, url, moment):
    """Start the command, and return once it is stuck at the statement that has `moment`."""
    proxy.freeze(at=moment)
    command = [sys.executable, "-c", "from dw_core.cli import main; main()", "store", "copy", url]
    process = subprocess.Popen(command, cwd=released.folder)
    while not proxy.frozen and process.poll() is None:
        time.sleep(0.02)
    assert proxy.frozen
    return process


def test_a_write_during_the_copy_is_refused_and_not_lost(released, postgres):
    assert released.dw("status").status == 0
    with FreezingProxy(postgres.port) as proxy, released.open() as project, ThreadPoolExecutor() as worker:
        copy = copy_until(released, proxy, proxy.route(postgres.database()), b"INSERT INTO dw_holds")
        try:
            assert dw_core.list_holds(project)
            writing = worker.submit(dw_core.decide, project, "INC-2", "approve", dw_core.Person("sales_lead"))
            time.sleep(0.5)
            assert not writing.done()
        finally:
            proxy.thaw()
        assert copy.wait() == 0
        assert "was moved to" in str(writing.exception())


@pytest.mark.parametrize("commits", [0, 1, 2])
def test_wherever_a_copy_dies_no_two_stores_are_in_use_and_it_can_be_finished(released, postgres, commits):
    url = postgres.database()
    die = f"""
import itertools, os, sqlalchemy as sa
from dw_core.cli import main
made = itertools.count()
sa.event.listen(sa.engine.Engine, "commit", lambda _: next(made) == {commits} and os._exit(9))
main()
"""
    assert (
        subprocess.run([sys.executable, "-c", die, "store", "copy", url], cwd=released.folder).returncode == 9
    )
    assert released.dw("gate", "opened_report").status == (2 if commits == 2 else 1)
    if commits:
        with (
            dw_core.Project.load(store=url) as copy,
            pytest.raises(dw_core.Unreachable, match="not finished"),
        ):
            dw_core.list_holds(copy)

    assert released.dw("store", "copy", url).status == 0
    released.point_to(url)
    assert released.dw("gate", "opened_report").status == 1
    assert released.dw("audit", "--verify").status == 0
