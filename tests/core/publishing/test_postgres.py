"""Roles, policies, constraints and locks, on a real Postgres."""

import uuid
from contextlib import closing

import pytest

import dw_core
from dw_core.warehouse.engines.postgres import writer
from tests.support.mart import Mart, orders

pytestmark = pytest.mark.slow


@pytest.fixture
def roles(on_postgres):
    """A checker that only reads, a writer that owns nothing, and a dashboard."""
    names = {kind: f"{kind}_{uuid.uuid4().hex[:8]}" for kind in ("checker", "writer", "dashboard")}
    everyone = ", ".join(names.values())
    on_postgres.native(
        *(f"create role {name} login" for name in names.values()),
        f"create table shop.orders as {orders()}",
        f"grant usage on schema shop to {everyone}",
        "alter default privileges in schema shop grant select on tables"
        f" to {names['checker']}, {names['writer']}",
        f"grant select on shop.orders to {everyone}",
        f"grant insert, delete on shop.orders to {names['writer']}",
    )
    return names


def url_of(site, role):
    return site.url.replace("postgres@", f"{role}@")


@pytest.fixture
def mart(on_postgres, roles):
    with Mart(on_postgres) as made:
        made.configure(
            warehouse=url_of(on_postgres, roles["checker"]), writer=url_of(on_postgres, roles["writer"])
        )
        yield made


def test_grants_views_and_row_policies_stay(mart, roles):
    mart.site.native(
        "alter table shop.orders enable row level security",
        f"create policy few on shop.orders to {roles['dashboard']} using (id < 10)",
        "create view shop.totals as select * from shop.orders",
    )
    mart.build(11)
    advice = mart.publish().detail.partition("Run: ")[2]
    assert advice.startswith("CREATE POLICY")
    mart.site.native(advice)
    assert mart.publish().status == "published"
    assert mart.seen("totals") == (100, 1100)
    with mart.site.open(url_of(mart.site, roles["dashboard"])) as dashboard:
        assert dashboard.run("select count(*), sum(amount) from shop.orders") == [(10, 110)]


def test_the_doctor_names_a_missing_right_and_changes_no_row(mart, roles):
    mart.build(11)
    mart.site.native(f"revoke delete on shop.orders from {roles['writer']}")
    trial = mart.dw("doctor")
    assert trial.status == 2
    assert f'GRANT DELETE ON "shop"."orders" TO {roles["writer"]}' in " ".join(trial.out.split())
    mart.site.native(f"grant delete on shop.orders to {roles['writer']}")
    assert mart.dw("doctor").status == 0
    assert mart.seen() == (100, 1000)


def test_nothing_is_written_without_a_writer_even_if_the_checker_could(on_postgres):
    with Mart(on_postgres) as mart:
        mart.configure(writer=None)
        mart.build()
        assert "needs a `writer`" in mart.publish().detail


def test_a_reader_whose_snapshot_is_older_sees_the_old_rows_and_delays_nothing(mart):
    with closing(mart.site.connect()) as reader:
        reader.execute("begin isolation level repeatable read")
        reader.execute("select count(*) from shop.orders")
        mart.ship(11)
        assert reader.execute("select count(*), sum(amount) from shop.orders").fetchone() == (100, 1000)
    assert mart.seen() == (100, 1100)


def test_a_new_column_gives_way_to_an_open_reader_and_is_added_later(on_postgres, monkeypatch):
    monkeypatch.setattr(writer, "LOCK_SECONDS", 0.2)
    with Mart(on_postgres) as mart:
        mart.ship(10)
        mart.build(11, more=", 1 as note")
        with closing(on_postgres.connect(autocommit=False)) as reader:
            reader.execute("select * from shop.orders")
            publication = mart.publish()
        assert (publication.status, publication.retryable, mart.seen()) == ("error", True, (100, 1000))
        mart.tick(minutes=6)
        assert mart.seen() == (100, 1100)


def test_a_view_that_needs_a_column_stops_its_removal(on_postgres):
    with Mart(on_postgres) as mart:
        mart.ship(10, more=", 1 as note")
        on_postgres.native("create view shop.notes as select note, amount from shop.orders")
        mart.decide(mart.fail(11), "accept")
        assert "other objects depend on it" in mart.publish().detail
        assert mart.seen("notes") == (100, 1000)


@pytest.mark.parametrize(
    ("rule", "problem"),
    [("on delete cascade", "through a foreign key"), ("", "foreign key constraint"), ("deferrable", "")],
)
def test_a_foreign_key_loses_no_row(mart, rule, problem):
    mart.site.native(
        "alter table shop.orders add primary key (id)",
        f"create table shop.lines (amount int references shop.orders (id) {rule})",
        "insert into shop.lines values (7)",
    )
    mart.build(11)
    detail = mart.publish().detail
    assert problem in detail
    assert bool(problem) == bool(detail)
    assert mart.seen("lines") == (1, 7)


def test_a_trigger_that_swallows_rows_leaves_the_table_as_it_was(mart):
    mart.site.native(
        "create function shop.skip() returns trigger language plpgsql as 'begin return null; end'",
        "create trigger skip before insert on shop.orders for each row"
        " when (new.id = 5) execute function shop.skip()",
    )
    mart.build(11)
    assert "would have had 99 rows" in mart.publish().detail
    assert mart.seen() == (100, 1000)


def test_partitions_identities_and_generated_columns_are_kept(on_postgres):
    on_postgres.native(
        "create table shop.orders (id int generated always as identity, amount bigint, sold_at timestamp,"
        " doubled bigint generated always as (amount * 2) stored) partition by range (sold_at)",
        "create table shop.orders_all partition of shop.orders default",
    )
    with Mart(on_postgres) as mart:
        mart.ship(10), mart.ship(11)
        assert mart.rows("select min(id), sum(doubled) from shop.orders") == [(0, 2200)]


def test_a_callers_connection_serves_as_the_writer_and_is_left_as_it_was(mart):
    mart.build(11)
    with closing(mart.site.connect(autocommit=False)) as connection, mart.load(writer=connection) as project:
        assert dw_core.publish(project, "shop.orders").status == "published"
        assert (connection.closed, connection.autocommit) == (False, False)
    assert mart.seen() == (100, 1100)


def test_a_pooler_in_transaction_mode_serves_too(tmp_path, pgbouncer):
    from tests.support.warehouses import PostgresSite

    with Mart(PostgresSite(tmp_path, pgbouncer.database())) as mart:
        mart.ship(10), mart.ship(11)
        assert mart.seen() == (100, 1100)


def test_a_name_that_would_be_cut_to_the_candidates_own_keeps_no_copy(on_postgres):
    name = "n" * 58
    with Mart(on_postgres) as mart:
        mart.add_table(name, keep_previous=True)
        mart.ship(10, table=name), mart.build(11, table=name)
        assert "too long a name" in mart.publish(f"shop.{name}").detail
        assert mart.seen(f"{name}_next") == (100, 1100)
