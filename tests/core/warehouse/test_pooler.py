"""Postgres behind a real PgBouncer in transaction mode."""

from contextlib import closing
from urllib.parse import quote

import psycopg
import psycopg2
import pytest

import dw_core
from tests.support.pgbouncer import PgBouncer

pytestmark = pytest.mark.slow

SESSION = """
    select current_user, current_setting('transaction_read_only'), current_setting('TimeZone'),
      current_setting('statement_timeout'), current_setting('search_path'), current_setting('jit'),
      (select count(*) from pg_prepared_statements)"""
MODEL = "select id, made_at from shop.loaded"


@pytest.fixture(scope="module")
def pooler(postgres):
    """With one server connection, whatever a client leaves behind is met by the next."""
    with PgBouncer(postgres, default_pool_size=1, ignore_startup_parameters="options") as pooler:
        yield pooler


@pytest.fixture
def site(on_postgres):
    on_postgres.native(
        "create table shop.loaded as select least(n, 9) as id, timestamptz '2026-03-01 23:30Z' as made_at"
        " from generate_series(1, 10) n",
        f"create table shop.orders as {MODEL}",
    )
    return on_postgres


def session_of_another_client(url):
    with closing(psycopg.connect(url, autocommit=True, prepare_threshold=None)) as other:
        return other.execute(SESSION).fetchone()


@pytest.mark.parametrize("passed", ["nothing", "psycopg", "psycopg that prepares", "psycopg2"])
def test_a_fault_is_found_diagnosed_and_verified_and_nothing_is_left_behind(site, pooler, passed):
    url = pooler.route(site.url)
    connect = {
        "nothing": lambda: url,
        "psycopg": lambda: closing(psycopg.connect(url)),
        "psycopg that prepares": lambda: closing(psycopg.connect(url, autocommit=True, prepare_threshold=0)),
        "psycopg2": lambda: closing(psycopg2.connect(url)),
    }[passed]
    before = session_of_another_client(url)
    with site.dbt_project(["loaded"], {"orders": MODEL}, {"orders": {"key": "id"}}, connect) as project:
        report = dw_core.check(project, "orders")
        assert report.outcome == "fail", report.summary
        (finding,) = dw_core.get_incident(project, report.incident).diagnosis.findings
        assert (finding.kind, finding.table) == ("source_duplicates", "shop.loaded")

        site.native("delete from shop.loaded where id = 9", "delete from shop.orders where id = 9")
        dw_core.decide(project, report.incident, "approve", dw_core.Person("lead"))
        dw_core.verify(project, report.incident)
        assert dw_core.gate(project, "orders").status == "clear"
    assert session_of_another_client(url) == before


def test_every_query_has_its_settings_whatever_another_client_left(site, pooler):
    url = pooler.route(site.url)
    with closing(psycopg.connect(url, autocommit=True, prepare_threshold=None)) as other:
        with site.open(f"{url}?statement_timeout=90s") as warehouse:
            other.execute("set statement_timeout = 0; set timezone = 'Asia/Tokyo'")
            ((_, *settings),) = warehouse.run(SESSION)
        other.execute("reset all")
    assert settings[:3] == ["on", "UTC", "90s"]


def test_a_query_that_is_repeated_on_a_callers_connection_is_never_prepared(site, pooler):
    with closing(psycopg.connect(pooler.route(site.url), autocommit=True)) as connection:
        with site.open(connection) as warehouse:
            prepared = {warehouse.run(SESSION)[0][-1] for _ in range(8)}
        assert prepared == {0}


@pytest.mark.parametrize("refuses_options", [True, False])
def test_options_in_the_url_hold_in_each_transaction_and_no_longer(site, pgbouncer, pooler, refuses_options):
    url = (pgbouncer if refuses_options else pooler).route(site.url)
    options = quote(r"-c role=pg_read_all_data --search_path=shop,\ public -cstatement_timeout=2min")
    before = session_of_another_client(url)
    with site.open(f"{url}?options={options}") as warehouse:
        assert warehouse.run(SESSION)[0][:5] == ("pg_read_all_data", "on", "UTC", "2min", "shop, public")
        assert warehouse.default_schema == "shop"
    assert session_of_another_client(url) == before


def test_an_option_that_the_server_refuses_is_named(site):
    url = f"{site.url}?options={quote('-c role=nobody')}"
    with pytest.raises(dw_core.Unreachable, match='role "nobody" does not exist'), site.open(url):
        pass
