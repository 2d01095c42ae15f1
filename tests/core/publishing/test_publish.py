"""What is published, what is kept back, and what readers are told."""

import json
from datetime import timedelta

import pytest

import dw_core
from dw_core.workflows.publishing.restore import restore
from tests.support.mart import LEAD, Mart, day, orders
from tests.support.receivers import HttpReceiver


def test_readers_keep_the_last_good_rows_until_a_rebuild_is_verified(mart):
    mart.ship(10)
    incident = mart.fail()
    assert mart.seen() == (100, 1000)
    assert mart.gate().status == "held"

    mart.decide(incident, "approve")
    mart.build(12)
    assert dw_core.verify(mart.project, incident).state == "resolved"
    waiting = mart.gate()
    assert waiting.message == "sales_report waits until the newest build of shop.orders is published."
    assert "`dw tick` publishes it" in dw_core.explain_holds(mart.project, waiting.holds)

    mart.tick()
    assert mart.seen() == (100, 1200)
    assert mart.gate().status == "clear"


def test_dw_verify_publishes_what_it_has_verified(mart):
    mart.ship(10)
    incident = mart.fail()
    mart.decide(incident, "approve")
    mart.build(12)
    mart.now += timedelta(hours=1)
    assert "shop.orders is published: 100 rows." in mart.dw("verify", incident).out
    assert mart.seen() == (100, 1200)


@pytest.mark.parametrize("decision", ["accept", "release"])
def test_a_decision_publishes_the_rows_that_it_was_about(mart, decision):
    mart.ship(10)
    mart.decide(mart.fail(-1), decision)
    mart.tick()
    assert mart.seen() == (100, -100)
    assert mart.publish().status == "published"  # A retry of the task opens no second incident.
    assert dw_core.list_incidents(mart.project) == []


def test_a_release_does_not_cover_a_candidate_that_was_built_since(mart):
    mart.ship(10)
    incident = mart.fail(-1)
    mart.build(-7)
    mart.decide(incident, "release")
    mart.tick()
    assert mart.seen() == (100, 1000)
    assert mart.gate().status == "held"


def test_a_rejected_repair_publishes_nothing(mart):
    mart.ship(10)
    mart.decide(mart.fail(), "reject")
    mart.tick(hours=1)
    assert mart.seen() == (100, 1000)


def test_a_candidate_is_judged_by_the_history_of_the_table_from_before_it_was_published(on_duckdb):
    with Mart(on_duckdb) as mart:
        on_duckdb.sql(f"create table shop.orders as {orders()}")
        for _ in range(10):
            assert dw_core.check(mart.project, "shop.orders").outcome != "fail"
            mart.now += timedelta(days=1)
        on_duckdb.sql(f"create table shop.orders_next as {orders()} limit 20")
        assert mart.publish().status == "kept_back"
        assert mart.seen() == (100, 1000)


def test_a_check_and_then_a_publication_read_the_candidate_once(mart):
    mart.build()
    dw_core.check(mart.project, "shop.orders_next")
    publication = mart.publish()
    assert (publication.status, publication.reports) == ("published", ())


def test_publishing_again_writes_nothing_and_keeps_the_previous_version(mart):
    mart.ship(10), mart.ship(11)
    assert mart.publish().status == "published"
    assert mart.seen("orders_next__dw_previous") == (100, 1000)
    assert len(mart.events("published")) == 2


def test_a_published_table_that_someone_overwrote_is_written_again(mart):
    mart.ship(10)
    mart.site.sql("delete from shop.orders where id < 50")
    mart.publish()
    assert mart.seen() == (100, 1000)


def test_a_check_that_cannot_run_publishes_nothing_and_is_tried_again(mart):
    mart.ship(10)
    mart.site.sql("drop table shop.orders_next")
    mart.now += timedelta(hours=1)
    publication = mart.publish()
    assert publication.status == "error"
    assert "shop.orders_next" in publication.detail
    assert mart.gate().status == "unknown"

    mart.build(12)
    mart.tick()
    assert (mart.seen(), mart.gate().status) == ((100, 1200), "clear")


def test_a_waiver_gives_up_a_publication_that_cannot_be_made(mart):
    mart.site.sql(f"create view shop.orders as {orders()}")
    mart.build()
    assert "is a view" in mart.publish().detail
    assert mart.gate().status == "unknown"
    assert mart.dw("waive", "shop.orders", "--as", "sales_lead", "--reason", "later").status == 0
    assert mart.gate().status == "clear"
    assert json.loads(mart.dw("status", "--json").out)["kept_back"] == []


def test_a_domain_that_only_watches_publishes_a_failure(mart):
    mart.configure(domains={"sales": {"approvers": ["sales_lead"], "autonomy": "L1"}})
    mart.ship(10), mart.ship(-1)
    assert mart.seen() == (100, -100)


def test_a_hold_upstream_keeps_back_a_candidate_that_passes(mart):
    mart.site.sql("create table shop.raw as select 1 as id")
    mart.configure(lineage={"shop.orders": {"reads": ["shop.raw"]}})
    mart.ship(10)
    mart.dw("hold", "shop.raw", "--as", "sales_lead", "--reason", "The export is partial.")
    mart.fail(11)
    assert mart.seen() == (100, 1000)


@pytest.fixture
def fed(mart):
    """With a checked input."""
    mart.site.sql("create table shop.raw as select 1 as id")
    mart.config["tables"]["shop.raw"] = {"domain": "sales", "columns": {"id": {"min": 0}}}
    mart.configure(lineage={"shop.orders": {"reads": ["shop.raw"]}})
    mart.ship(10)
    mart.site.sql("update shop.raw set id = -1")
    return mart


@pytest.mark.parametrize(("remedy", "total"), [("build", 1200), ("publish", 1100)])
def test_a_repair_of_the_input_alone_does_not_publish_what_was_made_from_it(fed, remedy, total):
    dw_core.check(fed.project, "shop.raw")
    incident = fed.fail(11)
    fed.decide(incident, "approve")
    fed.site.sql("update shop.raw set id = 1")
    assert dw_core.verify(fed.project, incident).state == "resolved"
    fed.tick(), fed.tick(minutes=6)
    assert fed.seen() == (100, 1000)
    assert "Build it again" in dw_core.explain_holds(fed.project, fed.gate().holds)
    fed.build(12) if remedy == "build" else fed.publish()
    fed.tick(minutes=6)
    assert (fed.seen(), fed.gate().status) == ((100, total), "clear")


def test_a_release_of_the_input_publishes_what_was_made_from_it(fed):
    dw_core.check(fed.project, "shop.raw")
    fed.decide(fed.fail(11), "release")
    fed.tick()
    assert fed.seen() == (100, 1100)


def test_values_that_move_between_the_rows_of_a_wide_candidate_are_published(real_mart):
    between = "".join(f", 1 as c{number}" for number in range(60))
    for z in (1, 2):
        rows = f"select 1 as amount{between}, {z} as z union all select 2{between}, {3 - z}"
        real_mart.site.native(f"create or replace view shop.orders_next as {rows}")
        real_mart.publish()
        assert real_mart.rows("select z from shop.orders where amount = 1") == [(z,)]


class TestAFailureBesideACheckThatCannotRun:
    @pytest.fixture
    def both(self, on_duckdb):
        with Mart(on_duckdb, metrics={"refunds": {"sql": "select count(*) from shop.refunds"}}) as mart:
            mart.build(-1)
            yield mart

    def test_asking_twice_does_not_publish_it(self, both):
        both.configure(domains={"sales": {"approvers": ["sales_lead"], "autonomy": "L1"}})
        assert [both.publish().status, both.publish().status] == ["error", "error"]

    def test_that_check_is_repeated_after_a_release(self, both):
        both.decide(both.publish().holds[0].incident, "release")
        both.site.sql("create table shop.refunds as select 1 as id")
        both.tick(hours=1)
        (incident,) = dw_core.list_incidents(both.project)
        both.decide(incident.id, "release")
        both.tick()
        assert (both.seen(), both.gate().status) == ((100, -100), "clear")


@pytest.mark.parametrize(("before", "after"), [(None, "sold_at"), ("sold_at", None)])
def test_a_build_that_was_kept_back_follows_a_window_that_is_set_or_removed(on_duckdb, before, after):
    with Mart(on_duckdb, window=before) as mart:
        mart.now = day(3).start
        incident = mart.fail()
        mart.config["tables"]["shop.orders"]["window"] = after
        mart.configure()
        mart.build(12)
        mart.decide(incident, "release")
        mart.tick()
        assert (mart.seen(), mart.gate().status) == ((20, 240) if after else (100, 1200), "clear")


class TestSeveralTables:
    @pytest.fixture
    def two(self, mart):
        mart.add_table("refunds")
        mart.ship(10), mart.ship(10, table="refunds")
        mart.build(-1), mart.build(11, table="refunds")
        return mart

    def test_one_failure_keeps_all_back_and_they_go_out_together(self, two):
        publication = two.publish("shop.*")
        assert two.seen() == two.seen("refunds") == (100, 1000)
        assert two.gate("shop.refunds").status == "unknown"
        assert two.gate("shop.refunds", last_good=True).status == "clear"
        two.decide(publication.holds[0].incident, "accept")
        two.tick()
        assert (two.seen(), two.seen("refunds")) == ((100, -100), (100, 1100))

    def test_each_publishes_those_that_pass(self, two):
        assert two.dw("publish", "shop.orders", "shop.refunds", "--each").status == 1
        assert (two.seen(), two.seen("refunds")) == ((100, 1000), (100, 1100))


class TestStaleData:
    def test_a_reader_may_go_on_with_the_last_good_data_up_to_an_age(self, mart):
        mart.ship(10)
        mart.fail()
        mart.now += timedelta(hours=2)
        clearance = mart.gate(last_good=True)
        assert (clearance.status, clearance.stale[0].age) == ("clear", timedelta(hours=3))
        assert mart.gate(last_good=timedelta(hours=4)).status == "clear"
        assert mart.gate(last_good=timedelta(hours=2)).status == "held"

    def test_there_is_no_last_good_data_before_the_first_publication(self, mart):
        mart.fail()
        assert mart.gate(last_good=True).status == "held"

    def test_a_hold_by_hand_may_be_about_the_published_rows_and_so_stops_every_reader(self, mart):
        mart.ship(10)
        mart.dw("hold", "shop.orders", "--as", "sales_lead", "--reason", "The totals are wrong.")
        assert mart.gate(last_good=True).status == "held"

    def test_a_window_that_was_never_published_has_no_last_good_data(self, on_duckdb):
        with Mart(on_duckdb, window="sold_at") as mart:
            mart.ship(window=day(1)), mart.ship(window=day(2))
            mart.fail(window=day(1)), mart.fail(window=day(3))
            assert [mart.gate(window=day(n), last_good=True).status for n in (1, 3)] == ["clear", "held"]

    def test_a_backfill_makes_the_data_no_younger(self, on_duckdb):
        with Mart(on_duckdb, window="sold_at") as mart:
            mart.ship(window=day(2))
            mart.now += timedelta(days=2)
            mart.ship(window=day(1)), mart.fail(window=day(3))
            assert mart.gate(last_good=timedelta(days=1)).status == "held"

    def test_published_rows_that_fail_a_later_check_are_not_good(self, mart):
        mart.ship(10)
        mart.config["tables"]["shop.orders"]["columns"]["amount"]["min"] = 50
        mart.configure()
        dw_core.check(mart.project, "shop.orders")
        assert mart.gate(last_good=True).status == "held"
        mart.fail(11)
        assert mart.gate(last_good=True).status == "held"

    def test_published_rows_that_only_grow_old_are_good(self, on_duckdb):
        with Mart(on_duckdb, freshness={"column": "sold_at", "max_age": "6d"}) as mart:
            mart.ship(10)
            mart.now += timedelta(days=5)
            assert mart.publish().status == "kept_back"
            assert mart.gate(last_good=True).status == "clear"

    def test_a_failure_that_went_out_while_the_domain_only_watched_is_not_good(self, mart):
        mart.configure(domains={"sales": {"approvers": ["sales_lead"], "autonomy": "L1"}})
        mart.ship(-1)
        mart.configure(domains={"sales": {"approvers": ["sales_lead"]}})
        mart.fail(-2)
        assert mart.gate(last_good=True).status == "held"

    @pytest.mark.parametrize(("hours_later", "status"), [(0, "held"), (1, "clear")])
    def test_a_build_of_the_run_whose_input_fails_afterwards_is_not_good(self, fed, hours_later, status):
        at = fed.now + timedelta(hours=hours_later)
        fed.now += timedelta(hours=2)
        dw_core.check(fed.project, "shop.raw", at=at)
        assert fed.gate(last_good=True).status == status

    def test_the_status_and_the_gate_give_the_age(self, mart):
        mart.ship(10)
        incident = mart.fail()
        (table,) = json.loads(mart.dw("status", "--json").out)["kept_back"]
        assert (table["table"], table["incidents"]) == ("shop.orders", [incident])
        assert "see what was published at 2026-03-10 07:00 UTC" in mart.dw("status").out
        assert "goes on with the last good data" in mart.dw("gate", "sales_report", "--last-good").out
        assert mart.dw("gate", "sales_report", "--max-age", "1h").status == 1

    def test_an_alert_gives_the_age(self, mart):
        with HttpReceiver() as hook:
            mart.configure(alerts={"routes": {"team": {"webhook": hook.url}}})
            mart.ship(10)
            mart.fail()
        assert "published at 2026-03-10 07:00 UTC, 1 h ago" in str(hook.requests)

    def test_a_wrong_argument_is_refused_before_anything_is_held(self, mart):
        mart.ship(10)
        with pytest.raises(dw_core.DwError, match="last_good is '2h'"):
            dw_core.gate(mart.project, "sales_report", last_good="2h")


class TestColumns:
    def test_columns_are_matched_by_name(self, real_mart):
        real_mart.site.sql("create table shop.orders (sold_at timestamp, amount int, id bigint)")
        real_mart.ship(10)
        assert real_mart.seen() == (100, 1000)

    @pytest.mark.parametrize("after", ["", ", cast('x' as text) as note"])
    def test_a_column_goes_or_changes_type_only_once_an_approver_agrees(self, real_mart, after):
        real_mart.ship(10, more=", 1 as note")
        real_mart.site.sql("create view shop.totals as select id, amount from shop.orders")
        incident = real_mart.fail(11, more=after)
        assert real_mart.rows("select max(note) from shop.orders") == [(1,)]
        real_mart.decide(incident, "accept")
        real_mart.tick()
        assert real_mart.seen("totals") == (100, 1100)
        assert ("note" in real_mart.columns()) == bool(after)

    def test_a_column_that_only_the_published_table_has_is_not_dropped_unasked(self, real_mart):
        real_mart.site.sql(f"create table shop.orders as {orders(more=', 1 as note')}")
        real_mart.build(11)
        assert 'DROP COLUMN "note"' in real_mart.publish().detail
        assert real_mart.seen() == (100, 1000)

    def test_a_value_that_the_published_type_would_round_is_not_published(self, real_mart):
        real_mart.site.sql(f"create table shop.orders as {orders(more=', 1 as rate')}")
        real_mart.build(11, more=", 1.25 as rate")
        assert "another type for rate" in real_mart.publish().detail

    def test_a_primary_key_stays(self, real_mart):
        real_mart.site.sql("create table shop.orders (id int primary key, amount bigint, sold_at timestamp)")
        real_mart.ship(10), real_mart.ship(11)
        assert real_mart.seen() == (100, 1100)


class TestRestore:
    RESTORE = ("restore", "shop.orders", "--reason", "The new rows are wrong.", "--as")

    def test_it_holds_the_table_so_that_the_same_rows_do_not_go_out_again(self, mart):
        mart.ship(10), mart.ship(11)
        assert "has its previous version again" in mart.dw(*self.RESTORE, "sales_lead").out
        assert mart.publish().status == "kept_back"
        assert mart.seen() == (100, 1000)
        assert "only one is kept" in mart.dw(*self.RESTORE, "sales_lead").err
        assert "see an earlier version, which was put back at" in mart.dw("status").out

    def test_it_takes_the_domains_approvers(self, mart):
        mart.configure(domains={"sales": {"approvers": ["sales_lead", "cfo"], "required_approvals": 2}})
        mart.ship(10), mart.ship(11)
        assert mart.dw(*self.RESTORE, "intern").status != 0
        mart.dw(*self.RESTORE, "sales_lead")
        assert mart.seen() == (100, 1100)
        mart.dw(*self.RESTORE, "cfo")
        assert mart.seen() == (100, 1000)

    def test_a_copy_that_was_changed_is_not_put_back(self, mart):
        mart.ship(10), mart.ship(11)
        mart.site.sql("update shop.orders_next__dw_previous set amount = 0")
        assert "has changed" in mart.dw(*self.RESTORE, "sales_lead").err
        assert mart.seen() == (100, 1100)

    def test_a_window_is_put_back_alone(self, on_duckdb):
        with Mart(on_duckdb, keep_previous=True, window="sold_at") as mart:
            (
                mart.ship(10, window=day(1)),
                mart.ship(10, window=day(2)),
                mart.ship(30, ", 1 as note", window=day(2)),
            )
            restore(mart.project, "shop.orders", LEAD, "Wrong.")
            assert mart.seen() == (40, 400)


class TestSettings:
    @pytest.mark.parametrize(
        ("tables", "message"),
        [
            ({"shop.orders": {}}, "has no candidate to publish"),
            ({"shop.orders": {"publish": {"from": "shop"}}}, "would be its own candidate"),
            (
                {
                    "shop.a": {"publish": {"from": "shop.orders_next"}},
                    "shop.orders": {"publish": {"from": "shop.orders_next"}},
                },
                "Give each its own two tables",
            ),
        ],
    )
    def test_a_mistake_is_named(self, mart, tables, message):
        mart.build()
        mart.configure(tables=tables)
        with pytest.raises(dw_core.DwError, match=message):
            mart.publish()

    def test_a_pattern_may_publish_to_a_schema_that_is_not_there_yet(self, mart):
        mart.build()
        mart.configure(tables={"shop.*": {"publish": {"to": "marts"}}}, consumers={})
        assert mart.publish("shop.*").status == "published"
        assert mart.rows("select count(*) from marts.orders_next") == [(100,)]

    def test_only_publishing_needs_the_writers_variable(self, mart):
        mart.build()
        mart.configure(writer="${DW_TEST_WRITER}")
        assert dw_core.check(mart.project, "shop.orders").outcome != "error"
        assert "DW_TEST_WRITER is not set, and `writer` needs it" in mart.publish().detail

    def test_another_environment_cannot_overwrite_production(self, mart):
        mart.ship(10), mart.build(11)
        mart.configure(writer=mart.site.url, environments={"dev": {}})
        with mart.load(environment="dev") as dev:
            assert "inherits no `writer`" in dw_core.publish(dev, "shop.orders").detail
        assert mart.seen() == (100, 1000)


def test_a_bad_window_keeps_back_no_other(on_duckdb):
    with Mart(on_duckdb, window="sold_at") as mart:
        mart.ship(10, window=day(1))
        incident = mart.fail("case when a.d in (2, 3) then -1 else 10 end", window=day(2))
        assert mart.publish(window=day(3)).status == "published"
        assert mart.seen() == (40, 400)
        assert [mart.gate(window=day(number)).status for number in (1, 2, 3)] == ["clear", "held", "clear"]

        mart.decide(incident, "release")
        assert [mart.gate(window=day(number)).status for number in (2, 3)] == ["unknown", "clear"]
        mart.tick()
        assert mart.seen() == (60, 380)
