"""A warehouse that stops answering while its connections stay open."""

import os
import signal
import threading
from contextlib import closing, contextmanager
from contextvars import ContextVar

import psycopg
import psycopg2
import pytest

import dw_core
from dw_core.warehouse import deadlines
from tests.support.freezing_proxy import FreezingProxy

pytestmark = [pytest.mark.slow, pytest.mark.timeout(300)]

MARKED = {"metrics": {"m": {"expr": "max(id) + 4242"}}}


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(deadlines, "GRACE", 0.5)
    monkeypatch.setattr(deadlines, "SECOND_CHANCE", 1)
    monkeypatch.setattr(deadlines, "CLOSING", 0.5)


@pytest.fixture
def proxy(on_postgres, postgres):
    on_postgres.native("create table shop.orders as select 1 as id")
    with FreezingProxy(postgres.port) as proxy:
        yield proxy


def assert_waits(project, report, words):
    assert (report.outcome, report.retryable) == ("error", True)
    assert words in report.summary
    assert dw_core.gate(project, report.table).status == "unknown"


@pytest.mark.parametrize("passed", ["nothing", "psycopg", "psycopg2", "context manager"])
def test_postgres_freezing_within_a_query_makes_readers_wait(on_postgres, proxy, passed):
    url = proxy.route(on_postgres.url)
    limited = f"{url}?statement_timeout=1s"
    with closing((psycopg2 if passed == "psycopg2" else psycopg).connect(url)) as connection:

        @contextmanager
        def resource():
            with connection:  # Leaving commits, which would wait too.
                yield connection

        source = {"nothing": None, "context manager": resource}.get(passed, connection)
        settings = {"tables": {"shop.orders": MARKED}, "warehouse": limited}
        (on_postgres.folder / "dw.yml").write_text("timezone: UTC\n")
        with dw_core.Project.load(
            on_postgres.folder / "dw.yml", warehouse=source, overrides=settings
        ) as project:
            proxy.freeze(at=b"4242")
            assert_waits(project, dw_core.check(project, "shop.orders"), "Postgres did not answer")


@pytest.mark.parametrize("engine", ["snowflake", "bigquery"])
@pytest.mark.parametrize("passed", [False, True], ids=["url", "passed"])
def test_a_hosted_warehouse_freezing_within_a_query_makes_readers_wait(request, engine, passed):
    site = request.getfixturevalue(f"on_{engine}")
    site.sql("create table shop.orders as select 1 as id")
    thawed = threading.Event()
    site.relay.rules.append(lambda sent: "4242" in sent.text and thawed.wait() and (400, {}))
    source = None
    if passed:
        source = site.connect(port=site.port) if engine == "snowflake" else site.connect()
    settings = {"tables": {"shop.orders": MARKED}, "warehouse": f"{site.url}&statement_timeout=3s"}
    (site.folder / "dw.yml").write_text("values: 'off'\n")
    try:
        with dw_core.Project.load(site.folder / "dw.yml", warehouse=source, overrides=settings) as project:
            assert_waits(project, dw_core.check(project, "shop.orders"), "did not answer")
    finally:
        thawed.set()


def test_bigquerys_catalogue_has_a_deadline_too(on_bigquery):
    on_bigquery.sql("create table shop.orders as select 1 as id")
    with FreezingProxy(on_bigquery.port) as proxy:
        url = on_bigquery.url.replace(f":{on_bigquery.port}", f":{proxy.port}")
        with on_bigquery.project({"shop.orders": {}}, f"{url}&statement_timeout=1s") as project:
            proxy.freeze()
            assert_waits(project, dw_core.check(project, "shop.orders"), "BigQuery did not answer")


def test_duckdb_stuck_on_a_file_makes_readers_wait(on_duckdb):
    file = on_duckdb.folder / "orders.csv"
    file.write_text("id\n1\n")
    on_duckdb.native(f"create view shop.orders as from read_csv('{file}')")
    file.unlink()
    os.mkfifo(file)  # Opening it waits, as on a mount that hangs.
    try:
        with on_duckdb.project({"shop.orders": {}}, f"{on_duckdb.url}?statement_timeout=1s") as project:
            assert_waits(project, dw_core.check(project, "shop.orders"), "DuckDB did not answer")
    finally:
        writer = os.open(file, os.O_RDWR)
        file.unlink()
        os.close(writer)


def test_many_tables_do_not_each_wait_for_a_connection(on_postgres, proxy, monkeypatch):
    tables = {f"shop.t{number}": {} for number in range(20)}
    on_postgres.native(*(f"create table {name} as select 1 as id" for name in tables))
    attempts = []

    def connect():
        attempts.append(1)
        return closing(psycopg2.connect(proxy.route(on_postgres.url)))

    with on_postgres.project(tables, connect) as project:
        assert dw_core.check(project, "shop.t0").outcome != "error"
        for name in tables:
            dw_core.gate(project, name)
        monkeypatch.setattr(deadlines, "OPENING", 1)
        proxy.freeze()
        attempts.clear()
        for name in tables:
            assert_waits(project, dw_core.check(project, name), "did not accept a connection")
    assert len(attempts) == 2


def test_one_frozen_connection_does_not_fail_the_next_table(on_postgres, proxy, monkeypatch):
    monkeypatch.setattr(deadlines, "SECOND_CHANCE", 30)
    url = f"{proxy.route(on_postgres.url)}?statement_timeout=1s"
    with on_postgres.project({"shop.orders": MARKED}, url) as project:
        proxy.freeze(at=b"4242")
        assert dw_core.check(project, "shop.orders").outcome == "error"
        proxy.thaw()
        assert dw_core.check(project, "shop.orders").outcome == "learning"
        assert dw_core.gate(project, "shop.orders").status == "clear"


def test_a_warehouse_that_was_left_alone_is_asked_again_later():
    outage = deadlines.Outage()
    outage.note(dw_core.Unreachable("Frozen."), repeated=True)
    with pytest.raises(dw_core.Unreachable, match="was not asked"):
        outage.is_suspected()
    with pytest.MonkeyPatch.context() as patch:
        later = deadlines.time.monotonic() + deadlines.REMEMBERED
        patch.setattr(deadlines.time, "monotonic", lambda: later)
        assert not outage.is_suspected()


def test_a_connection_that_freezes_as_it_closes_spoils_no_result(on_postgres, proxy):
    @contextmanager
    def resource():
        with closing(psycopg.connect(proxy.route(on_postgres.url))) as connection:
            yield connection
            if asked:
                proxy.freeze()
                connection.execute("select 1")

    asked = False
    with on_postgres.project({"shop.orders": {}}, resource) as project:
        dw_core.check(project, "shop.orders")
        asked = True
        assert dw_core.check(project, "shop.orders").outcome == "learning"
    assert proxy.frozen


def test_a_callers_function_sees_their_context_and_ends_on_the_thread_that_began_it(on_duckdb):
    tenant, lock, left = ContextVar("tenant"), threading.RLock(), []
    tenant.set("shop")

    @contextmanager
    def resource():
        with lock:
            yield on_duckdb.url
        left.append(tenant.get())

    with on_duckdb.open(resource) as warehouse:
        assert warehouse.run("select 1") == [(1,)]
    assert left == ["shop"]


@pytest.fixture
def ctrl_c():
    """A process that a shell starts in the background ignores the signal."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("driver", [psycopg, psycopg2])
def test_an_interrupted_query_is_cancelled_and_its_connection_lives(on_postgres, driver, monkeypatch, ctrl_c):
    monkeypatch.setattr(deadlines, "CLOSING", 30)
    with closing(driver.connect(on_postgres.url)) as connection:
        with on_postgres.open(connection) as warehouse:
            threading.Timer(0.5, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
            with pytest.raises(KeyboardInterrupt):
                warehouse.run("select pg_sleep(100)")
        cursor = connection.cursor()
        cursor.execute("select count(*) from pg_stat_activity where wait_event = 'PgSleep'")
        assert cursor.fetchone() == (0,)


def test_work_that_was_left_behind_can_be_waited_for_at_exit():
    released = threading.Event()
    work = deadlines.start(released.wait)
    assert not deadlines.ends_within(work, 0)
    threading.Timer(0.1, released.set).start()
    deadlines.wait_for_left_behind(5)
    assert work.done()
