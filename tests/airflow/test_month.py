"""A month in the life of a dbt project on Postgres, in real Airflow, with one line of checks.

No intended change holds anyone, and no gated reader gets a faulty table.
"""

import json
import re
import shutil
from datetime import timedelta

import pytest

import dw_core
from tests.support.month import FIRST_DAY, LEAD, MARTS, Month

DEV = ("--environment", "dev")


@pytest.mark.timeout(1800)  # A busy machine takes several times as long as an idle one.
def test_no_intended_change_holds_anyone_and_no_gated_reader_gets_a_faulty_table(stack, postgres):
    with Month(stack, postgres) as month:
        the_first_night(month)
        month.quiet_days(8)
        a_developer_builds_beside_production(month)
        month.quiet_days(2)
        a_model_is_renamed(month)
        month.quiet_days(2)
        older_orders_are_backfilled(month)
        month.quiet_days(3)
        the_shop_is_closed_for_a_day(month)
        month.quiet_days(3)
        assert dw_core.list_incidents(month.project, open_only=False) == []

        payments_are_loaded_twice(month)
        month.quiet_days(3)
        orders_arrive_with_no_customer(month)
        month.quiet_days(3)

        assert month.day == FIRST_DAY + timedelta(days=29)
        month.dw("audit", "--verify")


def the_first_night(month):
    month.next_day()
    reports = month.build()
    assert len({report["table"] for report in reports if result_of(report, "row_count")}) == 6


def a_developer_builds_beside_production(month):
    month.build_dev()
    month.sql("truncate dev.dim_customers")
    month.dw(*DEV, "check-dbt", MARTS, status=1)
    month.dw(*DEV, "gate", "campaign", status=1)
    month.dw("gate", "campaign")
    month.dw(*DEV, "release", "INC-1", *LEAD, "--reason", "Only an experiment.")

    # One day they forget the target path, and production's manifest names dev's tables.
    manifest = month.folder / "target/manifest.json"
    productions = manifest.read_bytes()
    shutil.copy(month.folder / "target/dev/manifest.json", manifest)
    month.dw("gate", "campaign", status=2)
    manifest.write_bytes(productions)


def a_model_is_renamed(month):
    finance = month.folder / "models/marts/finance"
    (finance / "daily_revenue.sql").rename(finance / "revenue_by_day.sql")
    month.revenue_model = "revenue_by_day"
    month.next_day()
    (report,) = [report for report in month.build() if report["table"] == "prod.revenue_by_day"]
    assert result_of(report, "row_count")["outcome"] == "pass", "With no history it would be learning."
    readers_get_the_truth(month)


def older_orders_are_backfilled(month):
    change = announce(month, "The orders of the old web shop.", "--learn")
    month.next_day()
    month.load(FIRST_DAY - timedelta(days=90), FIRST_DAY - timedelta(days=60))
    it_shows_and_holds_nobody(month, change)


def the_shop_is_closed_for_a_day(month):
    change = announce(month, "Closed for stocktaking.", "--leave-out")
    month.next_day(closed=True)
    it_shows_and_holds_nobody(month, change)


def payments_are_loaded_twice(month):
    month.next_day()
    month.sql(f"insert into raw.payments select * from raw.payments where paid_at >= '{month.day}'")
    reports = month.build("failed")
    assert "fail" not in [report["outcome"] for report in reports if report["table"] == "prod.dim_customers"]
    incidents, readers = both_readers_wait_and_learn_why(month)
    assert any("raw.payments" in incident.diagnosis.origins for incident in incidents)
    month.dw("gate", "fct_tickets")
    month.dw(*DEV, "gate", "campaign")

    month.reload_today("payments")
    the_repair_frees_them(month, incidents, readers)


def orders_arrive_with_no_customer(month):
    month.next_day()
    month.sql(
        f"update raw.orders set customer_id = null where ordered_at >= '{month.day}' and order_id % 5 = 0"
    )
    reports = month.build("failed")
    assert "prod.fct_orders" not in [report["table"] for report in reports], "dbt skipped it."
    incidents, readers = both_readers_wait_and_learn_why(month)
    assert [incident.tables for incident in incidents] == [("prod.stg_orders",)]

    month.reload_today("orders")
    the_repair_frees_them(month, incidents, readers)


def result_of(report, check):
    return next((result for result in report["results"] if result["check"] == check), None)


def readers_get_the_truth(month, run=None):
    assert month.figures_read(run or month.start_readers()) == [month.true_revenue()] * 2


def announce(month, reason, *options):
    return re.search(
        r"CHG-\d+", month.dw("expect", MARTS, "--until", "1d", *LEAD, "--reason", reason, *options)
    )[0]


def it_shows_and_holds_nobody(month, change):
    assert change in json.dumps(month.build()), "Unannounced, it would have failed a check."
    assert dw_core.list_holds(month.project) == ()
    # The month passes in minutes, so the change would not expire within it.
    month.dw("cancel", change, *LEAD, "--reason", "It is over.")


def both_readers_wait_and_learn_why(month):
    run = month.start_readers()
    for gate in ("finance_gate", "marketing_gate"):
        month.stack.reach("month_readers", run, gate, "deferred")
        log = month.stack.task_log("month_readers", run, gate)
        page = f"Decide at {month.stack.url}/dw/incidents/INC-"
        assert all(part in log for part in ("has been open since", "by data_lead", page)), log
    return dw_core.list_incidents(month.project), run


def the_repair_frees_them(month, incidents, readers):
    ids = [incident.id for incident in incidents]
    month.dw("approve", *ids, *LEAD)
    for incident in dw_core.list_incidents(month.project):
        for step in incident.waiting_steps:
            month.dw("done", incident.id, step.id, *LEAD)

    def nothing_is_under_way():
        return all(incident.awaits_decision for incident in dw_core.list_incidents(month.project))

    month.stack.until(nothing_is_under_way, "the repair")
    for incident_id in ids:
        repaired = dw_core.get_incident(month.project, incident_id)
        assert (repaired.state, len(repaired.rebuilds)) == ("resolved", 1), month.dw("show", incident_id)
    readers_get_the_truth(month, readers)
