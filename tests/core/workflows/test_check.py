"""Checks together with their stored history."""

import json
from datetime import timedelta

import pytest

import dw_core
from dw_core.checks.results import OWN_CHECKS, Series
from dw_core.store import observations
from tests.support.shop import START

pytestmark = pytest.mark.slow
DAY = timedelta(days=1)


def result(report, label):
    return next(result for result in report.results if result.label == label)


def history(shop):
    with shop.project.store.read() as connection:
        found = observations.history(connection, "main.orders", OWN_CHECKS, shop.now + DAY)
    return {series: [value for _, value in past.points] for series, past in found.items()}


def test_failed_points_stay_out_of_training_until_they_are_accepted(shop):
    outcomes = []
    for rows, days in ((1000, 20), (300, 5), (1000, 3), (300, 1)):
        shop.build(rows=rows)
        outcomes += [shop.run_days(1).outcome for _ in range(days)]
    assert outcomes[20:] == ["fail"] * 5 + ["pass"] * 3 + ["fail"]
    assert history(shop)[Series("row_count")] == [1000] * 23

    shop.decide("INC-1", "accept", reason="a store closed")
    assert shop.run_days(2).outcome == "pass"


def test_accepting_an_incident_does_not_move_a_limit(shop):
    shop.configure(table={"row_count": {"max": 999}})
    shop.decide(shop.check().incident, "accept", reason="fine today")
    assert shop.check().outcome == "fail"


def test_a_filter_has_its_own_history_and_a_threshold_does_not(shop):
    def learning(**declared):
        return result(shop.check(declared=declared), "row_count").detail

    for _ in range(2):
        learning(filter="region = 'north'")
        learning(filter="region = 'south'")
        shop.wait(days=1)
    assert learning(filter="region  =  'north'") == "learning, 2 of 7"
    assert learning(filter="region = 'south'", row_count={"min": 1}).endswith("learning, 2 of 7")
    assert learning(filter="region <> 'south'") == "learning, 0 of 7"


def test_a_backfill_replaces_its_point_sees_only_its_past_and_clears_no_later_hold(shop):
    shop.configure(domain={"autonomy": "L1"})
    shop.run_days(9)
    shop.build(rows=100)
    incident = shop.check().incident
    shop.build(rows=990)
    for _ in range(3):
        report = shop.check(at=START + 3 * DAY)
    assert result(report, "row_count").detail == "learning, 3 of 7"
    assert history(shop)[Series("row_count")] == [1000] * 3 + [990] + [1000] * 5
    assert shop.incident(incident).state == "open"


def test_a_rerun_that_cannot_read_the_table_loses_no_point(shop):
    shop.check()
    shop.sql("drop table orders")
    assert shop.check().outcome == "error"
    assert history(shop)[Series("row_count")] == [1000]


def test_a_table_that_may_be_empty_teaches_nothing_when_it_is(shop):
    shop.configure(
        table={
            "allow_empty": True,
            "metrics": {"n": {"expr": "count(*)"}, "sum": {"sql": "select sum(amount) from this"}},
        }
    )
    shop.run_days(1)
    before = history(shop)
    shop.build(rows=0)
    assert shop.run_days(1).outcome == "pass"
    assert history(shop) == before


def test_an_accepted_loss_of_a_segment_stays_accepted_under_a_limit(shop):
    shop.configure(table={"metrics": {"n": {"expr": "count(*)", "by": "store_id", "min": 10}}})
    shop.run_days(1)
    shop.build("update orders set store_id = 0 where store_id = 4")
    shop.decide(shop.check().incident, "accept", reason="two stores merged")
    assert shop.run_days(3).outcome != "fail"


def test_a_bad_window_is_named_holds_only_its_readers_and_is_verified_on_itself(shop):
    def build(*faults):
        shop.build(
            "alter table orders add day date",
            "update orders set day = date '2026-02-27' + (order_id % 2)::int",
            *faults,
        )

    def check(start, end):
        done = shop.dw("check", "main.orders", "--from", start, "--to", end, "--json")
        return json.loads(done.out)["tables"][0]

    shop.configure(table={"window": "day", "key": "order_id"})
    build("insert into orders select * from orders where order_id = 2")
    bad, good = check("2026-02-27", "2026-02-28"), check("2026-02-28", "2026-03-01")
    assert (bad["outcome"], bad["at"], bad["results"][0]["value"]) == (
        "fail",
        "2026-02-28T00:00:00+00:00",
        501,
    )
    assert (good["outcome"], good["results"][0]["value"]) == ("learning", 500)
    assert "2026-02-27" in dw_core.gate(shop.project, "sales_report").message
    assert shop.gate("store_map") == "clear"

    shop.decide(bad["incident"])
    assert dw_core.verify(shop.project, bad["incident"]).state == "open"
    build()
    shop.decide(bad["incident"])
    assert dw_core.verify(shop.project, bad["incident"]).state == "resolved"


@pytest.mark.parametrize(
    ("table", "settings", "status", "gate"),
    [
        ("main.orders", {"key": "store_id"}, 1, "held"),
        ("main.orders", {"key": "store_id", "severity": "warn"}, 0, "clear"),
        ("main.orders", {"key": "no_such", "severity": "warn"}, 2, "unknown"),
        ("main.orders", {"filter": "order_id < 0"}, 1, "held"),
        ("main.orders", {"filter": "no_such < 0"}, 2, "unknown"),
        ("main.ordres", {}, 2, "clear"),
    ],
)
def test_failures_errors_and_warnings_are_told_apart(shop, table, settings, status, gate):
    shop.configure(table=settings)
    assert (shop.dw("check", table).status, shop.gate()) == (status, gate)


def test_no_row_value_is_shown_or_stored(shop):
    shop.sql("create or replace table orders as select 'someone@example.com' as email from range(2)")
    rules = {"accepted_values": ["x"], "unique": True, "max": "b", "references": "main.stores.id"}
    shop.configure(
        table={
            "columns": {"email": rules},
            "metrics": {"n": {"expr": "sum(email::int)"}, "text": {"expr": "max(email)"}},
        }
    )
    done = shop.dw("check", "main.orders", "--json")
    stored = b"".join(file.read_bytes() for file in (shop.folder / ".dw").rglob("*") if file.is_file())
    assert done.status == 1
    assert "someone@" not in done.out + done.err + shop.dw("receipt", "INC-1", "--format", "json").out
    assert b"someone@" not in stored


def test_an_unknown_country_is_one_error_in_the_configuration(shop):
    shop.configure(holidays="Narnia")
    done = shop.dw("check", "main.orders", "main.stores")
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert "dw.yml line" in done.err
    assert "ISO 3166" in done.err


def test_half_a_window_is_refused(shop):
    done = shop.dw("check", "main.orders", "--from", "2026-03-01")
    assert (done.status, done.err) == (2, "dw: A window needs both ends. Give --from and --to.\n")


def test_a_pass_under_one_filter_does_not_end_a_failure_under_another(shop):
    shop.configure(domain={"autonomy": "L1"}, table={"key": "order_id"})
    shop.build("insert into orders select * from orders where order_id = 0")
    incident = shop.check(declared={"filter": "region = 'north'"}).incident
    shop.check(declared={"filter": "region = 'south'"})
    assert shop.incident(incident).state == "open"
