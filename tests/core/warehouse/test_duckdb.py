import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from dw_core.errors import QueryError, UnknownName, Unreachable
from dw_core.warehouse.base import Family, QueryTimeout
from dw_core.warehouse.engines.duckdb import session as adapter

WRITER = """
import duckdb, sys, time
connection = duckdb.connect("site.duckdb")
print(flush=True)
sys.stdin.readline()
time.sleep(float(sys.argv[1]))
"""


@pytest.fixture
def site(on_duckdb):
    on_duckdb.native("create table shop.orders as select 1 as id")
    return on_duckdb


@contextmanager
def writer(site, seconds):
    """Another process, which keeps the file until `seconds` after its input is closed."""
    command = [sys.executable, "-c", WRITER, str(seconds)]
    with subprocess.Popen(command, cwd=site.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        yield process


@pytest.mark.slow
def test_a_check_waits_for_a_writer_and_then_lets_the_next_one_in(site, monkeypatch):
    monkeypatch.setattr(adapter, "LOCK_WAIT_SECONDS", 120)
    before = (site.folder / "site.duckdb").read_bytes()
    with writer(site, 2) as process:
        process.stdin.close()
        assert site.check("shop.orders").outcome == "learning"
    assert (site.folder / "site.duckdb").read_bytes() == before
    with writer(site, 0) as process:
        pass
    assert process.returncode == 0


@pytest.mark.slow
def test_the_wait_for_a_writer_is_bounded(site, monkeypatch):
    monkeypatch.setattr(adapter, "LOCK_WAIT_SECONDS", 0.3)
    with writer(site, 0):
        report = site.check("shop.orders", {"key": "id"})
    assert (report.outcome, report.retryable) == ("error", True)
    assert "stayed locked" in report.summary


def test_a_file_that_this_process_is_writing_is_shared_and_only_read(site):
    with closing(site.connect()), site.open() as warehouse:
        with pytest.raises(QueryError, match="read-only"):
            warehouse.run("delete from shop.orders")
        assert warehouse.run("select count(*) from shop.orders") == [(1,)]


def test_a_missing_or_foreign_file_is_reported_and_not_made(site):
    (site.folder / "blocks.duckdb").write_text("not a database")
    for name, words in (("none", "no DuckDB file"), ("blocks", "not a valid DuckDB")):
        with pytest.raises(Unreachable, match=words), site.open(f"duckdb:///{name}.duckdb"):
            pass
    assert not (site.folder / "none.duckdb").exists()


def test_a_slow_query_is_stopped_and_the_next_one_runs(site):
    with site.open() as warehouse:
        with pytest.raises(QueryTimeout):
            warehouse.run("select sum(hash(range)) from range(1000000000000)", timeout=0.02)
        assert warehouse.run("select 1") == [(1,)]


def test_a_view_has_the_columns_that_it_has_now(site):
    site.native("create view shop.v as from shop.orders", "alter table shop.orders add column tags text[]")
    with site.open() as warehouse:
        assert warehouse.describe('"SHOP"."V"').families == {"id": Family.INTEGER, "tags": Family.ARRAY}


def test_constraints_prove_keys(site):
    site.native('create table shop.t (a int primary key, b int, "C" int, unique (b, c))')
    with site.open() as warehouse:
        assert set(warehouse.describe("shop.t").unique_keys) == {frozenset("a"), frozenset("bC")}


def test_an_attached_database_is_reached_by_its_name(site):
    with closing(site.connect()) as connection:
        connection.execute("attach ':memory:' as other; create table other.main.far (id int)")
        with site.open(connection) as warehouse:
            assert str(warehouse.describe("other.main.far")) == '"other"."main"."far"'
            with pytest.raises(UnknownName, match=r"other\.main\.far"):
                warehouse.describe("main.far")


def test_a_callers_session_is_left_as_it_was(site):
    with closing(site.connect()) as connection:
        connection.execute("set timezone = 'Asia/Tokyo'; use shop")
        with site.open(connection) as warehouse:
            assert warehouse.run("select current_setting('timezone'), id from orders") == [("UTC", 1)]
        assert connection.execute("select current_setting('timezone')").fetchall() == [("Asia/Tokyo",)]

        connection.execute("begin; insert into orders values (2)")
        with pytest.raises(QueryError, match="Commit it first"), site.open(connection):
            pass
        assert connection.execute("commit; select count(*) from orders").fetchall() == [(2,)]
    with pytest.raises(Unreachable), site.open(connection):
        pass
