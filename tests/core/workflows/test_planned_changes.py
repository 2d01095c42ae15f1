"""An approver says beforehand that tables will change."""

import json
from datetime import timedelta

import pytest

import dw_core
from dw_core.workflows.deciding.expect import Announcement, cancel, expect
from dw_core.workflows.reading.audit import audit_trail, verify_audit
from tests.support.orders import Orders, failures
from tests.support.receivers import HttpReceiver
from tests.support.shop import DUPLICATES, LEAD, LOST_REGIONS

DROPPED = "alter table orders drop column region"
WHY = ("--as", "sales_lead", "--reason", "A migration.")


def plan(shop, *tables, person=LEAD, until=timedelta(hours=2), **terms):
    announcement = Announcement(tables or ["main.orders"], until, **terms)
    return expect(shop.project, announcement, person, "A migration.")


def events(shop, kind):
    return [event for event in audit_trail(shop.project) if event.kind == kind]


@pytest.fixture
def shop(shop):
    shop.run_days(1)
    return shop


def test_what_was_planned_holds_nobody_and_is_on_the_record(shop):
    (change,) = plan(shop).changes
    shop.build(DROPPED)
    report = shop.check()
    assert (report.outcome, report.incident, shop.gate()) == ("warn", None, "clear")
    assert f"region is gone; planned in {change.id}" in [result.detail for result in report.results]
    (planned,), (seen,) = events(shop, "change_planned"), events(shop, "changed_as_planned")
    assert (planned.actor, planned.data["tables"]) == ("sales_lead", ["main.orders"])
    assert "region is gone" in seen.text
    assert verify_audit(shop.project) == []


@pytest.mark.parametrize(("learn", "afterwards"), [(True, "clear"), (False, "held")])
def test_it_expires_and_what_it_covered_is_learned_or_left_out(shop, learn, afterwards):
    plan(shop, learn=learn)
    shop.build(DROPPED)
    shop.check()
    shop.wait(hours=2)
    shop.check()
    assert shop.gate() == afterwards


def test_it_covers_only_its_tables_its_checks_and_its_time(shop):
    shop.check("main.stores")
    plan(shop, checks=["Schema"], start=shop.now + timedelta(hours=1))
    shop.build(DROPPED)
    assert shop.check(declared={"filter": "true"}).outcome == "fail", "not before it starts"
    shop.decide("INC-1", "release", reason="Early.")

    shop.wait(hours=1)
    shop.build(DROPPED, DUPLICATES)
    assert [result.check for result in failures(shop.check())] == ["unique"]
    shop.sql("alter table stores rename id to number")
    assert shop.check("main.stores").outcome == "fail"


def test_an_unplanned_fault_beside_it_is_not_learned_with_it(shop):
    plan(shop, checks=["null_rate region"])
    shop.build(LOST_REGIONS, "alter table orders drop column amount")
    shop.decide(shop.check().incident, "release", reason="For today.")
    shop.wait(days=1)
    assert [result.check for result in failures(shop.check())] == ["schema"]


def test_it_is_no_proof_for_what_was_held_before(shop):
    shop.build(DUPLICATES)
    incident = shop.check().incident
    plan(shop)
    assert shop.check().outcome == "fail"
    shop.decide(incident)
    assert (dw_core.verify(shop.project, incident).state, shop.gate()) == ("open", "held")


def test_a_check_that_cannot_run_still_makes_readers_wait(shop):
    plan(shop)
    shop.sql("drop table orders")
    assert (shop.check().outcome, shop.gate()) == ("error", "unknown")


def test_a_cancelled_change_covers_nothing(shop):
    (change,) = plan(shop).changes
    with pytest.raises(dw_core.Refused, match="not an approver"):
        cancel(shop.project, change.id, dw_core.Person("analyst"), "No.")
    cancel(shop.project, change.id.lower(), LEAD, "It is put off.")
    shop.build(DROPPED)
    assert shop.check().outcome == "fail"
    assert "put off" in events(shop, "change_cancelled")[0].text


def test_it_takes_the_quorum_for_the_very_same_terms(shop):
    shop.configure(domain={"approvers": ["sales_lead", "head_of_data"], "required_approvals": 2})
    head = dw_core.Person("head_of_data")
    assert plan(shop).needed == plan(shop).needed == {"sales": 1}
    assert plan(shop, person=head, until=timedelta(days=9)).changes == []
    shop.wait(minutes=30)
    (change,) = plan(shop, person=head).changes
    assert (change.approvers, change.start) == (("sales_lead", "head_of_data"), shop.now)


def test_nothing_is_planned_for_any_table_if_one_is_another_domains(shop):
    shop.config["domains"]["places"] = {"approvers": ["places_lead"]}
    shop.configure(tables={**shop.config["tables"], "main.stores": {"domain": "places"}})
    with pytest.raises(dw_core.Refused, match="Ask places_lead"):
        plan(shop, "main.*")
    assert events(shop, "change_planned") == []


def test_the_plan_and_each_tables_first_change_are_alerted(shop):
    with HttpReceiver() as receiver:
        shop.configure(alerts={"routes": {"hook": {"webhook": receiver.url, "domains": ["sales"]}}})
        plan(shop, learn=False)
        shop.build(DROPPED)
        shop.check()
        shop.wait(minutes=5)
        shop.check()
    kinds = [event["kind"] for request in receiver.requests for event in request.json["alerts"]]
    assert kinds == ["change_planned", "changed_as_planned"]


def test_the_command_records_a_change_that_status_shows_until_it_is_cancelled(shop):
    shop.configure(lineage={"main.stores": {"reads": ["main.orders"]}})
    planned = shop.dw("expect", "main.orders", "--until", "2d", "--check", "schema", "--leave-out", *WHY)
    assert (planned.status, "not covered: main.stores" in planned.out) == (0, True)
    (change,) = json.loads(shop.dw("status", "--json").out)["planned_changes"]
    assert (change["tables"], change["checks"], change["learn"]) == (["main.orders"], ["schema"], False)
    assert f"{change['id']}: main.orders may fail schema" in shop.dw("status").out
    assert shop.dw("cancel", change["id"], *WHY).status == 0
    assert "CHG-" not in shop.dw("status").out


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["main.orders", "--until", "2020-01-01"], "has passed"),
        (["main.orders", "--until", "400d"], "over a year"),
        (["main.orders", "--until", "soon"], "not a duration"),
        (["main.orders", "--until", "31/12/2030"], "not a time"),
        (["main.orders", "--until", "1d", "--check", "rowcount"], "row_count"),
        (["main.order", "--until", "1d"], "main.orders"),
        (["sales_report", "--until", "1d"], "1+sales_report"),
        (["main.orders", "--until", "1d", "--as", "analyst"], "not an approver"),
        (["main.orders", "--until", "1d", "--reason", " "], "needs a reason"),
    ],
)
def test_a_mistake_is_refused_with_its_remedy(shop, arguments, complaint):
    refused = shop.dw("expect", *WHY, *arguments)
    assert (refused.status, complaint in refused.err) == (2, True), refused.err
    assert events(shop, "change_planned") == []


BACKFILL = (
    "insert into orders select * replace (id + 5000 as id) from orders where created_at < date '2026-04-25'"
)
BY_DAY = {"window": {"column": "created_at", "length": "1d"}}
FRESH = {"freshness": {"column": "created_at", "max_age": "12h"}}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "change", "learn"),
    [
        pytest.param(FRESH, "day off", True, id="day off, learned"),
        pytest.param(FRESH, "day off", False, id="day off, left out"),
        pytest.param(BY_DAY, "day off", True, id="empty window, learned"),
        pytest.param(BY_DAY, "double day", False, id="large window, left out"),
        pytest.param(FRESH, "backfill", True, id="backfill, learned"),
        pytest.param(FRESH, "backfill", False, id="backfill, left out"),
    ],
)
def test_the_days_after_a_change_hold_nobody_and_a_real_fault_is_still_caught(
    tmp_path, settings, change, learn
):
    orders = Orders(tmp_path, days=27)
    orders.configure(**settings)
    orders.run_days(10)
    with orders.project() as project:
        expect(project, Announcement(["main.orders"], timedelta(hours=30), learn=learn), LEAD, change)
    if change == "day off":
        orders.skip_day()
    elif change == "backfill":
        orders.load(BACKFILL)
    else:
        orders.load(rows=1500)
    report = orders.check()
    assert report.outcome == "warn"
    assert any("planned in" in result.detail for result in report.results), "it would have failed"

    orders.run_days(3)
    orders.load(rows=15)
    assert orders.check().outcome == "fail"
