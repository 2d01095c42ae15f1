from contextlib import closing
from types import SimpleNamespace

import psycopg
import psycopg2.extras
import pytest
import sqlalchemy
from psycopg.rows import dict_row

from dw_core.demo.processes import free_port
from dw_core.errors import AmbiguousName, ConfigError, QueryError, UnknownName, Unreachable
from dw_core.warehouse.base import Family, QueryTimeout

pytestmark = pytest.mark.slow


@pytest.fixture
def site(on_postgres):
    on_postgres.native("create table shop.orders as select 1 as id")
    return on_postgres


def measured(report, check):
    return {r.name or r.column: r.value for r in report.results if r.check == check}


def test_columns_that_differ_only_by_case_are_told_apart(site):
    site.native('create table shop.t (id int, "ID" int)', "insert into shop.t values (1, 5), (2, 5)")
    assert measured(site.check("shop.t", {"key": "ID"}), "unique") == {"id": 0}
    assert measured(site.check("shop.t", {"key": '"ID"'}), "unique") == {"ID": 1}


def test_tables_that_differ_only_by_case_follow_the_engines_rule(site):
    site.native(*(f'create table shop."{name}" ()' for name in ("Orders", "Twin", "TWIN")))
    with site.open() as warehouse:
        found = [warehouse.describe(name).name for name in ("shop.Orders", "Orders", 'shop."Orders"', "Twin")]
        assert found == ["orders", "orders", "Orders", "Twin"]
        with pytest.raises(AmbiguousName, match=r'shop\."TWIN" or shop\."Twin"'):
            warehouse.describe("shop.twin")
        with pytest.raises(UnknownName, match="Did you mean"):
            warehouse.describe('shop."ORDERS"')


@pytest.mark.parametrize("names", [("shop.orders", 'shop."Orders"'), ('shop."Orders"', "shop.orders")])
def test_one_table_is_never_measured_for_its_twin(site, names):
    site.native('create table shop."Orders" as select 1 as id')
    assert measured(site.check(names[0]), "row_count") == {None: 1}
    report = site.check(names[1])
    assert report.outcome == "error"
    assert "differs only by case" in report.summary


def test_a_bare_name_in_two_schemas_is_ambiguous(site):
    site.native("create table public.orders ()", "create table shop.columns ()")
    with site.open() as warehouse:
        with pytest.raises(AmbiguousName, match=r"public\.orders or shop\.orders"):
            warehouse.describe("orders")
        assert warehouse.describe("columns").schema == "shop"
        with pytest.raises(UnknownName, match='cannot read the database "other"'):
            warehouse.describe("other.shop.orders")


def test_a_name_too_long_to_store_is_cut_as_the_engine_cuts_it(site):
    site.native(f"create table shop.{'x' * 70} ()")
    with site.open() as warehouse:
        assert warehouse.describe(f"shop.{'x' * 70}").name == "x" * 63


def test_every_kind_of_relation_is_checked(site):
    site.native(
        "create materialized view shop.kept as select * from shop.orders",
        "create table shop.split (id int) partition by list (id)",
        "create unlogged table shop.piece partition of shop.split default",
        "insert into shop.split values (1)",
        "create extension file_fdw; create server files foreign data wrapper file_fdw",
        "create foreign table shop.outside (id int) server files options (filename 'PG_VERSION')",
        "create table shop.bare (); insert into shop.bare default values",
    )
    for name in ("kept", "split", "piece", "outside", "bare"):
        assert measured(site.check(f"shop.{name}"), "row_count") == {None: 1}


def test_domains_and_enums_have_the_family_beneath_them(site):
    site.native(
        "create domain moment as timestamptz; create domain later as moment; create type mood as enum ('ok')",
        "create table shop.t (a later, gone int, b mood, c mood[], d shop.orders, e point, f uuid)",
        "alter table shop.t drop column gone",
    )
    with site.open() as warehouse:
        families = list(warehouse.describe("shop.t").families.values())
    assert families == [Family.INSTANT, Family.TEXT, Family.ARRAY, Family.STRUCT, Family.OTHER, Family.TEXT]


def test_a_key_that_cannot_be_compared_errors_alone(site):
    site.native(
        "create table shop.t (id int, doc json, tags text[], pos point)",
        "insert into shop.t values (1, '{}', '{a}', '(1,2)'), (2, null, null, null)",
    )
    report = site.check("shop.t", {"key": "pos"})
    assert [r.check for r in report.results if r.outcome == "error"] == ["unique"]
    assert measured(report, "null_rate") == {"id": 0, "doc": 0.5, "tags": 0.5, "pos": 0.5}


def test_a_table_too_wide_for_one_result_is_measured_whole(site):
    names = [f"c{index}" for index in range(1000)]
    site.native(f"create table shop.wide as select {', '.join(f'1 as {name}' for name in names)}")
    report = site.check("shop.wide", {"columns": {name: {"min": 2, "severity": "warn"} for name in names}})
    assert measured(report, "null_rate") == dict.fromkeys(names, 0)
    assert measured(report, "range") == dict.fromkeys(names, 1)


def test_only_an_index_that_covers_every_row_proves_a_key(site):
    site.native(
        "create table shop.t (a int primary key, b int, c int, d int, e text, f int, g int)",
        "alter table shop.t add unique (f) deferrable",
        "create unique index on shop.t (b, c) include (d)",
        "create unique index on shop.t (d) where d > 0",
        "create unique index on shop.t (d, lower(e))",
        "insert into shop.t (a, g) values (1, 0), (2, 0)",
        "create table shop.parent (id int primary key); create table shop.child () inherits (shop.parent)",
    )
    with pytest.raises(psycopg.errors.UniqueViolation):
        site.native("create unique index concurrently on shop.t (g)")
    with site.open() as warehouse:
        assert set(warehouse.describe("shop.t").unique_keys) == {frozenset("a"), frozenset("bc")}
        assert warehouse.describe("shop.parent").unique_keys == ()


def test_a_function_that_writes_is_stopped_by_the_engine(site):
    site.native("create function wipe() returns int as 'delete from shop.orders returning 1' language sql")
    with closing(site.connect(autocommit=False)) as connection:
        connection.execute("select 1")
        for source in (site.url, connection):
            with site.open(source) as warehouse:
                with pytest.raises(QueryError, match="read-only"):
                    warehouse.query(warehouse.parse_query("select wipe()"))
                assert warehouse.run("select count(*) from shop.orders") == [(1,)]


@pytest.mark.parametrize(
    "expression",
    [
        "v::int",
        "v::date",
        "v::json",
        "v::regclass",
        "v::tsquery",
        "shout(v)",
        "current_setting(v)",
        "v ~ (v || '(')",
    ],
)
def test_no_error_quotes_a_row(site, expression):
    site.native(
        "create table shop.t as select 'v\" private' as v",
        "create function shout(v text) returns int language plpgsql"
        " as $$ begin raise '%', v using errcode = '42000'; end $$",
    )
    with site.open() as warehouse, pytest.raises(QueryError) as caught:
        warehouse.run(f"select {expression} from shop.t")
    assert "private" not in str(caught.value)


def test_a_slow_query_is_stopped_and_the_next_one_runs(site):
    with site.open(f"{site.url}?statement_timeout=90s&application_name=a%20b") as warehouse:
        with pytest.raises(QueryTimeout, match=r"0\.05 s"):
            warehouse.run("select pg_sleep(60)", timeout=0.05)
        assert warehouse.run("show statement_timeout", timeout=600) == [("90s",)]
        assert warehouse.run("show application_name") == [("a b",)]


def test_the_databases_own_tighter_limit_is_kept(site):
    site.native(f"alter database {site.database} set statement_timeout = '2min'")
    with site.open() as warehouse:
        assert warehouse.run("show statement_timeout") == [("2min",)]


def test_a_lost_connection_is_not_a_refused_query(site):
    with site.open() as warehouse:
        ((process,),) = warehouse.run("select pg_backend_pid()")
        site.native(f"select pg_terminate_backend({process}, 60000)")
        for _ in range(2):
            with pytest.raises(Unreachable):
                warehouse.run("select 1")


def test_a_server_that_is_down_is_worth_a_retry_and_shows_no_password(site):
    url = f"postgresql://checker:hunter%402@127.0.0.1:{free_port()}/db"
    report = site.check("shop.orders", {"key": "id"}, warehouse=url)
    assert (report.outcome, report.retryable) == ("error", True)
    assert b"hunter" not in report.summary.encode() + site.stored()
    with pytest.raises(ConfigError, match="not a valid Postgres URL") as caught, site.open(f"{url}?sslmod=x"):
        pass
    assert "hunter" not in str(caught.value)


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
@pytest.mark.parametrize("state", ["autocommit", "idle", "in a transaction"])
def test_a_callers_session_is_left_as_it_was(site, driver, state):
    if driver == "psycopg":
        connection = site.connect(row_factory=dict_row)
    else:
        connection = psycopg2.connect(site.url, cursor_factory=psycopg2.extras.RealDictCursor)
    with closing(connection):
        connection.autocommit = state == "autocommit"
        cursor = connection.cursor()
        cursor.execute("set timezone = 'Asia/Tokyo'")
        connection.commit()
        if state == "in a transaction":
            cursor.execute("insert into shop.orders values (2)")
        before = connection.info.transaction_status

        report = site.check(
            "shop.orders", {"metrics": {"bad": {"expr": "max(id / 0)"}}}, warehouse=connection
        )

        assert measured(report, "row_count") == {None: 2 if state == "in a transaction" else 1}
        assert "division by zero" in report.summary
        assert connection.info.transaction_status == before
        cursor.execute(
            "insert into shop.orders values (3)"
            " returning current_setting('timezone') as zone, current_setting('statement_timeout') as wait"
        )
        assert cursor.fetchone() == {"zone": "Asia/Tokyo", "wait": "0"}
    assert measured(site.check("shop.orders"), "row_count") == {None: 2 if state == "autocommit" else 1}


def test_a_connection_from_a_sqlalchemy_pool_is_taken(site):
    engine = sqlalchemy.create_engine(site.url.replace("postgresql:", "postgresql+psycopg:"))
    report = site.check("shop.orders", warehouse=lambda: closing(engine.raw_connection()))
    engine.dispose()
    assert measured(report, "row_count") == {None: 1}


def test_a_callers_failed_transaction_is_not_rolled_back_for_them(site):
    with closing(site.connect(autocommit=False)) as connection:
        with pytest.raises(psycopg.Error):
            connection.execute("select 1 / 0")
        with pytest.raises(QueryError, match="Roll it back"), site.open(connection):
            pass
        assert connection.info.transaction_status == psycopg.pq.TransactionStatus.INERROR


@pytest.mark.parametrize(
    "host", ["shop.a1.eu-west-1.redshift.amazonaws.com", "shop.1.us-east-1.redshift-serverless.amazonaws.com"]
)
def test_redshift_is_refused_by_its_host(site, postgres, host):
    url = f"postgresql://postgres@{host}:{postgres.port}/{site.database}?hostaddr=127.0.0.1"
    with pytest.raises(ConfigError, match="Redshift, which dw-gate does not support"):
        site.check("shop.orders", warehouse=url)


def test_redshift_is_refused_by_its_scheme(site):
    with pytest.raises(ConfigError, match="Redshift, which dw-gate does not support"):
        site.check("shop.orders", warehouse="redshift://checker@127.0.0.1/shop")


def test_redshift_is_refused_by_the_version_that_it_reports(site):
    class Redshift(psycopg.Connection):
        info = SimpleNamespace(server_version=80002, transaction_status=0, encoding="utf-8")

    with closing(Redshift.connect(site.url, autocommit=True)) as connection:
        with pytest.raises(ConfigError, match="Redshift, which dw-gate does not support"):
            site.check("shop.orders", warehouse=connection)
        assert not connection.closed
