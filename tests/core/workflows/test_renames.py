"""History and holds follow a renamed model, and a table that is gone can be retired."""

import json
import re

import pytest

import dw_core
from dw_core import extension
from tests.support.receivers import MailReceiver
from tests.support.targets import LEAD

pytestmark = pytest.mark.slow
OLD = "analytics.daily_revenue"
AS_LEAD = ("--as", "finance_lead", "--reason", "no longer needed")


def tables_in_status(checkout):
    return [table["table"] for table in json.loads(checkout.dw("status", "--json").out)["tables"]]


def gates(checkout, name, **options):
    """The answer of a gate, which must be that of a triggerer's."""
    (polled,) = checkout.call(extension.gate_all, [extension.GateQuestion(name, **options)])
    assert polled.status == checkout.gate(name, **options)
    return polled.status


@pytest.mark.parametrize(
    ("run", "model", "table"),
    [
        ("renamed", "revenue_by_day", "analytics.revenue_by_day"),
        ("aliased", "daily_revenue", "analytics.revenue"),
    ],
)
def test_a_held_model_stays_held_under_its_new_name_until_it_is_repaired(checkout, run, model, table):
    incident = checkout.break_revenue()
    checkout.call(dw_core.decide, incident, "approve", LEAD)
    checkout.dbt(run)
    checkout.build(table, rows=0)
    checkout.configure(consumers={"board": {"reads": [model]}, "legacy": {"reads": [OLD]}})
    assert [gates(checkout, name) for name in (model, "board", "orders")] == ["held", "held", "clear"]
    assert gates(checkout, model, to_build=True) == "clear"

    assert checkout.call(dw_core.claim_rebuilds, "airflow") == []  # The approval was for the old name.
    checkout.call(dw_core.decide, incident, "approve", LEAD)
    (rebuild,) = checkout.call(dw_core.claim_rebuilds, "airflow")
    assert (rebuild.select[-1], rebuild.tables[-1]) == (model, table)
    assert checkout.gate(OLD) == checkout.gate("board") == "held"
    checkout.build(table)
    checkout.call(dw_core.finish_rebuild, rebuild, succeeded=True)
    assert checkout.call(dw_core.verify, incident).state == "resolved"

    assert (gates(checkout, "board"), checkout.gate("legacy")) == ("clear", "unknown")
    assert "dw.yml has the old name" in checkout.dw("doctor").out
    assert tables_in_status(checkout) == [table]
    assert checkout.dw("retire", OLD, *AS_LEAD).status == 0
    assert checkout.call(dw_core.list_holds) == ()
    assert checkout.dw("audit", "--verify").status == checkout.dw("receipt", incident).status == 0


def test_the_baseline_and_the_shape_follow_there_and_back_and_hold_nobody(checkout):
    for _ in range(8):
        checkout.check()
    checkout.dbt("renamed")
    checkout.build("analytics.revenue_by_day")
    assert checkout.check("revenue_by_day").outcome == "pass"
    assert checkout.call(dw_core.list_holds) == ()
    checkout.dbt("prod")
    checkout.sql(f"delete from {OLD} where order_id > 100", f"alter table {OLD} drop column amount")
    failed = {result.check for result in checkout.check().results if result.outcome == "fail"}
    assert failed >= {"row_count", "schema"}


def test_dbt_s_test_proves_the_repair_under_its_new_name(checkout):
    results = json.loads((checkout.runs / "prod/run_results.json").read_text())
    for result in results["results"]:
        if result["unique_id"].startswith("test."):
            result.update(status="fail", failures=3)
    (report,) = checkout.call(dw_core.import_dbt_results, results, at=checkout.now)
    checkout.dbt("renamed")
    checkout.call(dw_core.import_dbt_results, checkout.runs / "renamed/run_results.json", at=checkout.now)
    assert checkout.call(dw_core.get_incident, report.incident).passing


def test_the_wait_for_a_check_that_could_not_run_follows(checkout):
    checkout.check()
    checkout.sql(f"drop table {OLD}")
    assert checkout.check().outcome == "error"
    checkout.dbt("renamed")
    assert gates(checkout, "revenue_by_day") == "unknown"
    checkout.check("orders")
    assert gates(checkout, "revenue_by_day") == "unknown"
    checkout.build("analytics.revenue_by_day")
    checkout.check("revenue_by_day")
    assert checkout.call(dw_core.list_holds) == ()


def test_a_planned_change_follows(checkout):
    checkout.check()
    assert checkout.dw("expect", "daily_revenue", "--until", "2d", *AS_LEAD).status == 0
    checkout.dbt("renamed")
    checkout.build("analytics.revenue_by_day", rows=0)
    assert checkout.dw("check", "revenue_by_day").status == 0
    assert checkout.gate("revenue_by_day") == "clear"


def test_a_model_that_was_gone_for_a_while_is_known_when_it_comes_back(checkout):
    checkout.configure(consumers={})
    checkout.check()
    checkout.dbt("rewritten")
    checkout.check("orders")
    assert f"dw rename {OLD} analytics.takings" in checkout.dw("doctor").out
    manifest = checkout.folder / "target/manifest.json"
    manifest.write_text(manifest.read_text().replace("model.shop.stores", "model.shop.shops"))
    checkout.check("orders")
    checkout.dbt("renamed")
    checkout.check("orders")
    assert tables_in_status(checkout) == ["analytics.orders", "analytics.revenue_by_day"]


@pytest.fixture
def in_doubt(checkout):
    """A held model is gone, and one with other SQL has appeared. Gives the incident's id."""
    checkout.configure(consumers={})
    incident = checkout.break_revenue()
    checkout.dbt("rewritten")
    checkout.build("analytics.takings")
    return incident


def test_a_possible_successor_is_held_until_a_person_says_that_it_is_one(checkout, in_doubt, caplog):
    remedy = f"dw rename {OLD} analytics.takings"
    assert (gates(checkout, "takings"), gates(checkout, "stores")) == ("held", "clear")
    checkout.check("takings")
    assert remedy in caplog.text
    doctor = checkout.dw("doctor")
    assert (doctor.status, remedy in doctor.out, remedy in checkout.dw("gate", "takings").out) == (
        2,
        True,
        True,
    )

    with checkout.project() as long_lived:
        assert dw_core.gate(long_lived, "takings").status == "held"
        assert checkout.dw("rename", "daily_revenue", "takings", "--as", "developer").status == 2
        assert checkout.dw("rename", "daily_revenue", "takings", "--as", "finance_lead").status == 0
        assert checkout.dw("doctor").status == 0
        checkout.configure(domains={"finance": {"approvers": ["finance_lead"]}})
        checkout.call(dw_core.decide, in_doubt, "approve", LEAD)
        assert checkout.call(dw_core.verify, in_doubt).state == "resolved"
        assert dw_core.gate(long_lived, "takings").status == "clear"


def test_retiring_takes_the_proof_and_the_quorum_of_a_decision(checkout, in_doubt):
    approvers = ["finance_lead", "cfo"]
    rules = {"approvers": approvers, "required_approvals": 2, "allow_self_asserted": False}
    people = {name: {"email": f"{name}@example.com"} for name in approvers}
    with MailReceiver() as mail:
        checkout.configure(domains={"finance": rules}, people=people, alerts={"smtp": mail.settings})
        assert checkout.dw("retire", OLD, *AS_LEAD).status == 2
        for name, status in zip(approvers, ("held", "clear"), strict=True):
            assert checkout.dw("code", "retire daily_revenue", "--as", name).status == 0
            code = re.search(r"Your code: (\S+)", mail.mails[-1].get_content())[1]
            assert checkout.dw("retire", OLD, "--as", name, "--reason", "gone", "--code", code).status == 0
            assert gates(checkout, "takings") == status
    assert checkout.call(dw_core.get_incident, in_doubt).state == "released"
    assert tables_in_status(checkout) == []
    assert f"cfo (personal code) agreed to retire {OLD}" in checkout.dw("audit").out
    assert checkout.dw("audit", "--verify").status == checkout.dw("receipt", in_doubt).status == 0


def test_an_incident_goes_on_without_a_retired_table(checkout):
    checkout.configure(consumers={})
    incident = checkout.break_revenue()
    checkout.build("analytics.orders", rows=0)
    assert checkout.check("orders").incident == incident
    checkout.dbt("rewritten")
    assert checkout.dw("retire", "daily_revenue", *AS_LEAD).status == 0
    assert checkout.gate("orders") == "held"
    checkout.build("analytics.orders")
    checkout.configure(domains={"finance": {"approvers": ["finance_lead"]}})
    checkout.call(dw_core.decide, incident, "approve", LEAD)
    assert checkout.call(dw_core.verify, incident).state == "resolved"


def test_what_cannot_be_renamed_or_retired_is_refused_with_the_remedy(checkout):
    checkout.check()
    assert "still in dbt's manifest" in checkout.dw("retire", "daily_revenue", *AS_LEAD).err
    checkout.dbt("rewritten")
    checkout.configure(tables={"daily_revenue": {}})
    assert "Remove that entry" in checkout.dw("retire", "daily_revenue", *AS_LEAD).err
    assert f'Did you mean "{OLD}"' in checkout.dw("retire", "daily_revenu", *AS_LEAD).err
    assert "not a table" in checkout.dw("rename", OLD, "payouts", *AS_LEAD).err
    assert checkout.gate("takings") == "clear"  # What is gone was checked, and not held.


def test_a_table_outside_dbt_is_renamed_and_retired_by_hand(shop):
    incident = shop.break_orders()
    shop.sql("alter table orders rename to sales")
    shop.configure(tables={}, consumers={"sales_report": {"reads": ["main.sales"]}})
    assert shop.dw("rename", "orders", "main.sales", "--as", "sales_lead").status == 0
    assert (shop.gate(), shop.incident(incident).tables) == ("held", ("main.sales",))
    shop.sql("drop table sales")
    assert shop.dw("retire", "sales", "--as", "sales_lead", "--reason", "dropped").status == 0
    assert tables_in_status(shop) == []
