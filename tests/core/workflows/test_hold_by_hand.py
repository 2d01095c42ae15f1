"""A person holds a table whose checks pass."""

import pytest

import dw_core
from dw_core.workflows.reading.audit import audit_trail, verify_audit
from tests.support.shop import DUPLICATES

HOLD = ("hold", "main.orders", "--as", "analyst", "--reason", "Prices are in cents.")


def test_it_holds_the_readers_through_passing_checks_until_an_approver_ends_it(shop):
    assert "INC-1 holds main.orders and sales_report" in shop.dw(*HOLD).out
    assert (shop.check().outcome != "fail", shop.gate(), shop.gate("store_map")) == (True, "held", "clear")
    assert "placed by analyst: Prices are in cents." in shop.dw("gate", "sales_report").out
    assert [event.actor for event in audit_trail(shop.project, "INC-1") if event.kind == "opened"] == [
        "analyst"
    ]
    with pytest.raises(dw_core.Refused, match="no approved plan"):
        dw_core.verify(shop.project, "INC-1")
    assert shop.dw("release", "INC-1", "--as", "analyst", "--reason", "Mended.").status == 2
    assert shop.dw("release", "INC-1", "--as", "sales_lead", "--reason", "Mended.").status == 0
    assert (shop.gate(), verify_audit(shop.project)) == ("clear", [])


def test_its_rebuild_needs_an_approval_at_any_level_and_the_tables_checks_as_proof(shop):
    shop.configure(domain={"autonomy": "L4", "rebuild": {"airflow_dag": "build"}}, table={"key": "order_id"})
    shop.dw(*HOLD)
    assert dw_core.claim_rebuilds(shop.project, "airflow") == []
    for faults, state in ([DUPLICATES], "open"), ([], "resolved"):
        shop.decide("INC-1")
        (rebuild,) = dw_core.claim_rebuilds(shop.project, "airflow")
        shop.build(*faults)
        dw_core.finish_rebuild(shop.project, rebuild, succeeded=True)
        assert dw_core.verify(shop.project, "INC-1").state == state
    assert "Prices are in cents." in dw_core.receipt(shop.project, "INC-1", "html")


def test_an_approval_from_before_does_not_end_it(shop):
    shop.decide(shop.break_orders())
    shop.dw(*HOLD)
    shop.build()
    assert (dw_core.verify(shop.project, "INC-1").state, shop.gate()) == ("resolved", "held")


def test_where_nothing_is_held_by_checks_it_takes_an_approver(shop):
    shop.configure(domain={"autonomy": "L1"})
    assert (shop.dw(*HOLD).status, shop.gate()) == (2, "clear")
    assert (shop.dw(*HOLD, "--as", "sales_lead").status, shop.gate()) == (0, "held")


def test_what_cannot_be_held_is_refused(shop):
    shop.configure(services=["loader"])
    for name, more, complaint in (
        ("sales_report", [], "not a table"),
        ("main.order", [], "main.orders"),
        ("main.orders", ["--as", "loader"], "service identity"),
        ("main.orders", ["--reason", ""], "needs a reason"),
    ):
        refused = shop.dw("hold", name, *HOLD[2:], *more)
        assert (refused.status, complaint in refused.err) == (2, True), refused.err
    shop.dw(*HOLD)
    assert "already" in shop.dw(*HOLD).err
