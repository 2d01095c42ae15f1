"""Whoever waits at a gate learns what failed, since when, who must decide, and where."""

import json
from datetime import timedelta

import dw_core


def why(shop, link=None, **options):
    holds = dw_core.gate(shop.project, "sales_report", **options).holds
    return dw_core.explain_holds(shop.project, holds, link=link)


def test_the_command_says_it_all_and_how_to_decide(shop):
    shop.break_orders()
    said = shop.dw("gate", "sales_report").out
    assert said.startswith("sales_report is held by INC-1: main.orders: ")
    for part in (
        "since 2026-03-03 06:00 UTC",
        "Failed: main.orders",
        "by sales_lead",
        "`dw approve INC-1 --as",
    ):
        assert part in said
    (wait,) = json.loads(shop.dw("gate", "sales_report", "--json").out)["waits"]
    assert (wait["incident"], wait["since"], wait["approvers"]) == (
        "INC-1",
        shop.now.isoformat(),
        ["sales_lead"],
    )


def test_the_configured_page_comes_before_the_callers_and_an_approved_plan_asks_for_nothing(shop):
    incident = shop.break_orders()
    assert why(shop, "https://own.example.com/{incident}").endswith("Decide at https://own.example.com/INC-1")
    shop.configure(alerts={"link": "https://dw.example.com/{incident}"})
    shop.decide(incident)
    assert why(shop, "https://own.example.com/").endswith("Follow it at https://dw.example.com/INC-1")


def test_a_check_that_cannot_run_is_dated_from_its_first_error(shop):
    shop.run_days(1)
    shop.sql("drop table orders")
    shop.run_days(3)
    assert "main.orders has waited for a check since 2026-03-03 06:00 UTC" in why(shop)
    assert "sales_lead can run `dw waive main.orders" in why(shop)


def test_there_is_nothing_to_add_for_a_clear_gate_or_its_own_demand_for_a_check(shop):
    assert why(shop) == why(shop, checked_within=timedelta(hours=1)) == ""


def test_a_cause_that_was_not_found_is_said_once(shop):
    shop.configure(diagnosis={"max_time": "0s"})
    shop.break_orders()
    assert "\n  Cause not found.\n" in why(shop)
