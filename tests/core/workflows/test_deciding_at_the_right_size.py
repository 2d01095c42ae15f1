"""Decisions on one failed check of an incident, and on many incidents at once."""

import json
from datetime import timedelta

import pytest

import dw_core
from dw_core.views.summary import summarize
from dw_core.workflows.reading.audit import verify_audit
from tests.support.shop import DUPLICATES, LEAD, LOST_REGIONS

WHY = ("--as", "sales_lead", "--reason", "Known.")
DROPPED = "alter table orders drop column amount"


def failing(incident):
    return [check.check for check in incident.failing_checks]


class TestOneCheck:
    @pytest.fixture
    def shop(self, shop):
        shop.break_orders(f"{DUPLICATES}; {DROPPED}")
        assert failing(shop.incident("INC-1")) == ["schema", "unique order_id"]
        return shop

    @pytest.mark.parametrize(("kind", "next_day"), [("accept", "pass"), ("release", "fail")])
    def test_the_rest_stands_and_is_proved_without_it(self, shop, kind, next_day):
        incident = shop.decide("INC-1", kind, reason="It moved.", only=["schema"])
        assert (failing(incident), incident.state, shop.gate()) == (["unique order_id"], "open", "held")
        assert [check.check for check in incident.plan.checks] == ["unique order_id"]
        assert "unique" in dw_core.gate(shop.project, "sales_report").holds[0].detail

        shop.decide("INC-1")
        assert dw_core.verify(shop.project, "INC-1").state == "open", "the duplicates are still there"
        shop.build(DROPPED)
        shop.decide("INC-1")
        assert (dw_core.verify(shop.project, "INC-1").state, shop.gate()) == ("resolved", "clear")
        assert verify_audit(shop.project) == []
        shop.wait(days=1)
        assert [result.outcome for result in shop.check().results if result.check == "schema"] == [next_day]

    def test_what_was_released_is_not_learned_when_the_rest_is_accepted(self, shop):
        shop.decide("INC-1", "release", reason="For today.", only=["schema"])
        assert shop.decide("INC-1", "accept").state == "accepted"
        shop.wait(days=1)
        shop.build(DROPPED)
        assert failing(shop.incident(shop.check().incident)) == ["schema"]

    def test_a_later_load_that_fails_it_again_is_not_covered(self, shop):
        shop.decide("INC-1", "release", reason="For today.", only=["schema"])
        shop.wait(days=1)
        shop.check()
        assert "schema" in failing(shop.incident("INC-1"))

    def test_it_takes_an_approver_a_reason_and_the_quorum(self, shop):
        shop.configure(domain={"approvers": ["sales_lead", "head_of_data"], "required_approvals": 2})
        head = dw_core.Person("head_of_data")
        for complaint, options in {
            "not an approver": {"kind": "accept", "person": dw_core.Person("analyst")},
            "needs a reason": {"kind": "release"},
            "whole plan": {"kind": "approve"},
            "decide again": {"kind": "accept", "plan": "0" * 16},
        }.items():
            with pytest.raises(dw_core.Refused, match=complaint):
                shop.decide("INC-1", only=["schema"], **options)
        for person, only in (LEAD, "schema"), (LEAD, "schema"), (head, "unique"):
            assert len(failing(shop.decide("INC-1", "accept", person, only=[only]))) == 2
        assert not shop.decide("INC-1", "accept", head).closed, "a vote on a part is none on the whole"
        assert failing(shop.decide("INC-1", "accept", head, only=["schema"])) == ["unique order_id"]

    def test_the_command_takes_the_id_that_show_gives_and_the_receipt_keeps_the_decision(self, shop):
        schema, _ = summarize(shop.incident("INC-1")).failed
        assert f"[{schema.id}] main.orders: schema" in shop.dw("show", "INC-1").out
        assert 'no failed check "nulls"' in shop.dw("release", "INC-1", "--only", "nulls", *WHY).err
        assert "The rest stands" in shop.dw("release", "INC-1", "--only", schema.id, *WHY).out
        (settled,) = json.loads(dw_core.receipt(shop.project, "INC-1", "json"))["settled"]
        assert settled["failure"]["results"][0]["detail"] == "amount is gone"
        for form in ("html", "md"):
            assert "ecided separately" in dw_core.receipt(shop.project, "INC-1", form)

    def test_naming_all_that_is_left_decides_the_incident(self, shop):
        assert shop.decide("INC-1", "accept", only=["orders"]).state == "accepted"


def test_the_readers_that_only_a_decided_check_held_go_ahead(shop):
    shop.sql("create table summary as select range as id from range(200)")
    shop.configure(lineage={"main.summary": {"reads": ["main.orders"]}})
    shop.check("main.summary")
    shop.break_orders(LOST_REGIONS)
    shop.sql("alter table summary rename id to number")
    assert shop.check("main.summary").incident == "INC-1"
    shop.decide("INC-1", "accept", only=["main.orders"])
    assert (shop.gate("sales_report"), shop.gate("main.summary")) == ("clear", "held")


@pytest.mark.parametrize("rebuild", [None, {"airflow_dag": "build"}])
def test_an_empty_day_from_l1_can_be_dismissed_after_a_later_fault_is_repaired(shop, rebuild):
    def day(number):
        start = shop.now.replace(hour=0) - timedelta(days=number)
        return dw_core.Window(start, start + timedelta(days=1))

    days = "alter table orders add column day date; update orders set day = date '2026-03-01'"
    shop.build(days)
    settings = {"window": {"column": "day", "length": "1d"}, "key": ["order_id"]}
    shop.configure(domain={"autonomy": "L1", "rebuild": rebuild}, table=settings)
    assert shop.check(window=day(2)).incident == "INC-1"
    shop.configure(domain={"autonomy": "L2"})
    shop.sql(DUPLICATES)
    assert shop.check(window=day(1)).incident == "INC-1"

    shop.decide("INC-1")
    shop.build(days)
    for claimed in dw_core.claim_rebuilds(shop.project, "airflow"):
        dw_core.finish_rebuild(shop.project, claimed, succeeded=True)
    assert dw_core.verify(shop.project, "INC-1").state == "open"
    shop.decide("INC-1", "release", reason="The shop was shut.", only=["row_count"])
    assert shop.gate() == "held", "only proof ends the rest"
    verified = dw_core.verify(shop.project, "INC-1")
    assert (verified.state, len(verified.rebuilds), shop.gate()) == ("resolved", int(bool(rebuild)), "clear")


class TestManyIncidents:
    @pytest.fixture
    def shop(self, shop):
        shop.check("main.stores")
        shop.break_orders()
        shop.sql("alter table stores rename id to number")
        assert shop.check("main.stores").incident == "INC-2"
        return shop

    @pytest.mark.parametrize("names", [["INC-1", "2", "inc-1"], ["main.*"], ["orders", "INC-2"]])
    def test_each_gets_a_record_of_its_own(self, shop, names):
        assert shop.dw("release", *names, *WHY).status == 0
        for incident in map(shop.incident, ("INC-1", "INC-2")):
            assert (incident.state, [each.reason for each in incident.decisions]) == ("released", ["Known."])

    def test_if_one_is_refused_none_is_recorded(self, shop):
        shop.decide("INC-2", "accept")
        refused = shop.dw("release", "INC-1", "INC-2", *WHY)
        assert (refused.status, "INC-2 was refused" in refused.err) == (2, True)
        assert shop.dw("release", "INC-1", "INC-9", *WHY).status == 2
        assert shop.dw("release", "INC-1", "INC-2", "--plan", "abc", *WHY).status == 2
        assert (shop.incident("INC-1").decisions, shop.gate()) == ((), "held")

    def test_a_selector_does_not_end_the_hold_of_a_table_outside_it(self, shop):
        shop.sql("create table summary as select 1 as id limit 0")
        shop.configure(lineage={"main.summary": {"reads": ["main.orders"]}})
        shop.check("main.summary")
        refused = shop.dw("accept", "main.orders", *WHY)
        assert (refused.status, "also failed in main.summary" in refused.err) == (2, True)
        assert shop.dw("accept", "main.orders+", *WHY).status == 0
        assert (shop.gate(), shop.gate("store_map")) == ("clear", "held")
