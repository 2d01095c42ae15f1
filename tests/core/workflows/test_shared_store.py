"""Several warehouses in one store, and one warehouse by several routes."""

import json
import shutil
import sqlite3
from contextlib import closing

import duckdb
import psycopg
import pytest

import dw_core
import dw_core.extension
from tests.core.store.test_formats import FORMATS, restore
from tests.support.postgres import Postgres
from tests.support.receivers import HttpReceiver
from tests.support.shop import DUPLICATES, LEAD, Shop, run_dw

KEYED = {"tables": {"public.t": {"key": "id"}}}
DOUBLED = "create table t as select 1 as id union all select 1"


@pytest.fixture
def shops(tmp_path, store_url):
    """Two shops whose files, tables, domains and consumers all have the same names."""
    (tmp_path / "north").mkdir()
    (tmp_path / "south").mkdir()
    with Shop(tmp_path / "north") as north, Shop(tmp_path / "south") as south:
        for shop in north, south:
            shop.configure(store=store_url, domain={"rebuild": {"airflow_dag": "build_shop"}})
        yield north, south


def test_a_table_of_the_same_name_in_another_warehouse_proves_nothing(shops):
    north, south = shops
    incident = north.break_orders()
    north.decide(incident)

    refused = south.dw("verify", incident)

    assert (north.gate(), refused.status) == ("held", 2)
    assert f"{incident} is in the warehouse shop, and this configuration has shop-2" in refused.err
    north.build()
    assert dw_core.verify(north.project, incident).state == "resolved"


def test_a_hold_stays_in_its_warehouse(shops):
    north, south = shops
    first = north.break_orders()
    assert (south.gate(), south.gate("main.orders"), dw_core.list_holds(south.project)) == (
        "clear",
        "clear",
        (),
    )
    assert (south.check().incident, north.incident(first).passing) == (None, False)

    second = south.break_orders()
    north.decide(first, "release", reason="It is known.")

    assert (second, north.gate(), south.gate()) == ("INC-2", "clear", "held")
    assert [found.id for found in dw_core.list_incidents(south.project, open_only=False)] == [second]
    assert south.dw("audit", "--verify").status == 0


def test_only_its_own_warehouse_decides_on_an_incident_and_rebuilds_it(shops):
    north, south = shops
    south.configure(domain={"approvers": ["store_lead"], "remind_every": "1h"})
    incident = north.break_orders()

    with pytest.raises(dw_core.Refused, match="warehouse_name: shop"):
        south.decide(incident, "release", dw_core.Person("store_lead"), reason="It is not ours.")
    south.wait(days=9)
    dw_core.tick(south.project)
    assert not north.incident(incident).request.expired
    assert south.incident(incident).approvers == ("sales_lead",)

    north.decide(incident)
    assert dw_core.claim_rebuilds(south.project, "airflow") == []
    assert dw_core.claim_rebuilds(south.project, "airflow", incident=incident) == []
    assert len(dw_core.claim_rebuilds(north.project, "airflow")) == 1


def test_each_warehouse_has_its_own_baselines_and_its_own_recent_checks(shops):
    north, south = shops
    north.run_days(12)
    south.now = north.now
    north.check()
    south.build("alter table orders drop amount", rows=30)
    assert south.gate("main.orders", checked_since=south.now) == "unknown"
    assert json.loads(south.dw("status", "--json").out)["tables"][0]["outcome"] is None

    assert south.run_days(12).results[0].expected == pytest.approx(30)
    north.now = south.now
    assert north.check().results[0].expected == pytest.approx(1000)
    assert (north.gate(), south.gate()) == ("clear", "clear")


def test_a_check_that_cannot_run_makes_only_its_own_readers_wait(shops):
    north, south = shops
    for shop in shops:
        shop.check()
    north.sql("drop table orders")
    north.check()
    south.check()

    assert (north.gate(), south.gate()) == ("unknown", "clear")
    assert south.dw("waive", "main.orders", "--as", "sales_lead", "--reason", "Not ours.").status == 2
    assert north.gate() == "unknown"


def test_routes_of_the_same_name_get_only_their_own_warehouses_alerts(shops):
    north, south = shops
    with HttpReceiver() as to_north, HttpReceiver() as to_south:
        north.configure(alerts={"routes": {"team": {"webhook": to_north.url}}})
        south.configure(alerts={"routes": {"team": {"webhook": to_south.url}}})
        south.run_days(1)
        north.break_orders()
        dw_core.tick(south.project)
        south.sql("drop table orders")
        south.check()
        dw_core.tick(north.project)

    kinds = [
        [alert["kind"] for request in to.requests for alert in request.json["alerts"]]
        for to in (to_north, to_south)
    ]
    assert kinds == [["opened"], ["check_error"]]


def test_a_configuration_with_no_warehouse_obeys_the_holds_of_all_and_may_decide(shops, store_url):
    north, south = shops
    north.check()
    south.run_days(12)
    south.build(rows=5000)
    incident = south.check().incident

    with dw_core.Project.load(north.folder / "dw.yml", overrides={"warehouse": None}) as project:
        assert dw_core.gate(project, "sales_report").status == "held"
        dw_core.decide(project, incident, "accept", LEAD)
    south.wait(days=1)
    assert (south.check().incident, south.gate()) == (None, "clear")


def test_a_name_picks_the_warehouse_and_an_unknown_one_is_no_pass(shops):
    north, south = shops
    north.break_orders()
    south.check()

    def gate(name):
        settings = {"warehouse": None, "warehouse_name": name}
        with dw_core.Project.load(north.folder / "dw.yml", overrides=settings) as project:
            return dw_core.gate(project, "sales_report").status

    assert (gate("Shop"), gate("shop-2")) == ("held", "clear")
    with pytest.raises(dw_core.DwError, match="Set `warehouse_name` to shop or shop-2"):
        gate("shpo")


def test_naming_a_warehouse_keeps_its_holds_and_it_takes_no_second_name(shop):
    shop.break_orders()
    shop.configure(warehouse_name="production")
    assert shop.gate() == "held"
    shop.configure(warehouse_name="prod")
    with pytest.raises(dw_core.DwError, match="Set `warehouse_name: production`"):
        shop.gate()


def test_a_warehouse_under_a_new_file_name_is_told_where_its_incidents_are(shop):
    shop.break_orders()
    (shop.folder / "shop.duckdb").rename(shop.folder / "store.duckdb")
    shop.configure(warehouse="duckdb:///store.duckdb")

    assert "`warehouse_name: shop`" in shop.dw("doctor").out
    shop.configure(warehouse_name="shop")
    assert shop.gate() == "held"


@pytest.mark.parametrize("carry", [shutil.copytree, shutil.move])
def test_holds_go_with_a_folder_that_is_copied_or_moved(tmp_path, carry):
    (tmp_path / "before").mkdir()
    with Shop(tmp_path / "before") as shop:
        shop.break_orders()
    carry(tmp_path / "before", tmp_path / "after")
    assert run_dw(tmp_path / "after", "gate", "sales_report").status == 1


def test_a_file_that_is_mounted_at_another_path_keeps_its_holds(shops, tmp_path):
    north, _ = shops
    north.break_orders()
    shutil.move(north.folder, tmp_path / "mounted")
    assert run_dw(tmp_path / "mounted", "gate", "sales_report").status == 1


def test_a_passed_connection_shares_holds_with_the_url_of_its_file(shops):
    north, south = shops
    north.break_orders()

    def gate(shop):
        with (
            duckdb.connect(shop.folder / "shop.duckdb") as connection,
            dw_core.Project.load(north.folder / "dw.yml", warehouse=connection) as project,
        ):
            return dw_core.gate(project, "sales_report").status

    assert (gate(north), gate(south)) == ("held", "clear")


def test_only_the_first_gate_connects_through_a_connector(shop):
    shop.break_orders()
    connections = []

    def connect():
        connections.append(duckdb.connect(shop.folder / "shop.duckdb"))
        return closing(connections[-1])

    connector = dw_core.extension.Connector(connect, "the shop")
    for _ in range(3):
        with dw_core.Project.load(shop.folder / "dw.yml", warehouse=connector) as project:
            assert dw_core.gate(project, "sales_report").status == "held"
    assert len(connections) == 1


@pytest.mark.parametrize("table", ["dw_holds", "dw_incidents"])
def test_moving_a_hold_to_another_warehouse_shows_in_the_audit(shop, table):
    shop.break_orders(DUPLICATES)
    with closing(sqlite3.connect(shop.folder / ".dw/store.db")) as store, store:
        store.execute(f"update {table} set warehouse = 7")
    assert "INC-1 w" in shop.dw("audit", "--verify").out


@pytest.mark.slow
class TestOnPostgres:
    @pytest.fixture
    def project(self, tmp_path):
        def load(warehouse, **settings):
            store = f"sqlite:///{tmp_path}/store.db"
            return dw_core.Project.load(store=store, warehouse=warehouse, overrides=KEYED | settings)

        return load

    def held(self, url, project):
        sql(url, DOUBLED)
        with project(url) as checker:
            assert dw_core.check(checker, "public.t").incident
        return url

    def status(self, project):
        with project:
            return dw_core.gate(project, "public.t").status

    def test_every_route_to_one_database_shares_its_holds(self, postgres, pgbouncer, project):
        url = self.held(postgres.database(), project)
        sql(
            url,
            "create role store_sharer login",
            "grant select on t to store_sharer",
            "revoke execute on function pg_control_system() from public",
        )
        other_user = url.replace("//postgres@127.0.0.1", "//store_sharer@localhost")
        assert other_user != url
        with psycopg.connect(url) as connection:
            routes = [pgbouncer.route(url), other_user, connection, lambda: closing(psycopg.connect(url))]
            assert [self.status(project(route)) for route in routes] == ["held"] * 4

    def test_another_database_or_server_does_not(self, postgres, project):
        self.held(postgres.database("analytics_shared"), project)
        with Postgres() as second_server:
            for url in postgres.database(), second_server.database("analytics_shared"):
                sql(url, "create table t as select 1 as id")
                assert self.status(project(url)) == "clear"

    def test_a_new_address_that_does_not_answer_obeys_every_hold_and_acts_on_none(self, postgres, project):
        with Postgres() as stopped:
            gone = stopped.database()
        url = self.held(postgres.database(), project)
        with project(url) as checker:
            dw_core.decide(checker, "INC-1", "approve", LEAD)

        assert self.status(project(gone)) == "held"
        with project(gone) as stranger, pytest.raises(dw_core.Unreachable, match="may not be that of INC-1"):
            dw_core.verify(stranger, "INC-1")

    def test_a_server_that_is_restored_at_its_address_keeps_its_holds(self, project):
        with Postgres() as before:
            url = self.held(before.database("analytics"), project)
        after = Postgres()
        after.port = before.port
        with after:
            assert after.database("analytics") == url
            sql(url, "create table t as select 1 as id")
            with project(url) as checker:
                assert dw_core.check(checker, "public.t").incident == "INC-1"
            assert self.status(project(url.replace("127.0.0.1", "localhost"))) == "held"

    def test_a_name_sets_apart_a_clone_that_has_the_same_fingerprint(self, postgres, pgbouncer, project):
        url = self.held(postgres.database(), project)
        assert self.status(project(pgbouncer.route(url), warehouse_name="staging")) == "clear"
        assert self.status(project(url)) == "held"


def sql(url, *statements):
    with psycopg.connect(url, autocommit=True) as connection:
        for statement in statements:
            connection.execute(statement)


@pytest.mark.parametrize("file", ["shop.duckdb", "other.duckdb"])
def test_a_store_of_the_release_goes_on_holding_and_its_history_goes_to_who_checks_it(shops, store_url, file):
    restore(FORMATS[0], store_url)
    north, south = shops
    (south.folder / "shop.duckdb").rename(south.folder / file)
    south.configure(warehouse=f"duckdb:///{file}")
    south.build(rows=7)
    north.build(rows=2000)
    for shop in shops:
        shop.wait(days=13)
    # Under another database's name, the table is not taken for the stored one even if it comes first.
    for shop in shops if file == "shop.duckdb" else reversed(shops):
        shop.check()

    assert north.check().results[0].expected == pytest.approx(2000)
    assert south.check().results[0].expected is None
    assert south.dw("verify", "INC-3").status == 2
    assert (north.gate(), dw_core.verify(north.project, "INC-3").state) == ("held", "resolved")
