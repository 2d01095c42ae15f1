"""Tables that carry a diagnosed fault are held with the one that failed, though their own checks passed."""

import pytest

import dw_core
from dw_core import extension
from dw_core.workflows.reading.audit import audit_trail
from tests.support.dbt_pipeline import Pipeline

pytestmark = pytest.mark.slow
LEAD = dw_core.Person("finance_lead")
LOADED_TWICE = "insert into raw.payments select * from raw.payments"
MENDED = "create or replace table raw.payments as select distinct * from raw.payments"
CARRIERS = ("raw.payments", "stg_payments", "orders", "customers", "loyalty_emails")


@pytest.fixture
def p(tmp_path):
    with Pipeline(tmp_path) as pipeline:
        pipeline.source(
            "payments",
            "select range as id, range % 50 as order_id, 10 as amount, 'card' as method,"
            " timestamp '2026-03-02' as paid_at from range(200)",
        )
        pipeline.source("stores", "select range as id from range(200)")
        pipeline.model("stg_payments", "select * from @payments", "view")
        pipeline.model("paid", "select id, amount, paid_at from @stg_payments", unique="id")
        pipeline.model("paid_total", "select sum(amount) as amount from @paid")
        pipeline.model("orders", "select order_id, sum(amount) as amount from @stg_payments group by 1")
        pipeline.model("customers", "select order_id % 5 as id, sum(amount) as spent from @orders group by 1")
        pipeline.model("methods", "select distinct method from @payments")
        pipeline.model("map", "select * from @stores")
        pipeline.config["consumers"] = {"loyalty_emails": {"reads": "customers"}}
        yield pipeline


def gates(p, *names, **options):
    """Each name's status, which both ways of asking must agree on."""
    alone = [dw_core.gate(p.project, name, **options).status for name in names]
    together = extension.gate_all(p.project, [extension.GateQuestion(name, **options) for name in names])
    assert [clearance.status for clearance in together] == alone
    return set(alone)


def test_the_other_tables_built_from_a_source_that_was_loaded_twice_are_held_until_the_same_proof(p):
    p.good_days("paid")
    assert p.diagnosis("paid", LOADED_TWICE).origins == ("raw.payments",)
    assert (gates(p, *CARRIERS), gates(p, "map")) == ({"held"}, {"clear"})
    assert {hold.incident for hold in dw_core.list_holds(p.project)} == {"INC-1"}
    (event,) = [event for event in audit_trail(p.project) if event.kind == "cause_held"]
    assert {"main.orders", "main.customers", "loyalty_emails"} < set(event.data["reached"])

    dw_core.decide(p.project, "INC-1", "approve", LEAD)
    p.sql(MENDED)
    p.build()
    assert gates(p, *CARRIERS) == {"held"}
    assert dw_core.verify(p.project, "INC-1").state == "resolved"
    assert gates(p, *CARRIERS) == {"clear"}


def test_what_lies_on_the_way_to_the_failed_table_may_be_built_and_nothing_else(p):
    p.good_days("paid")
    p.diagnosis("paid", LOADED_TWICE)
    assert gates(p, "stg_payments", "paid", to_build=True) == {"clear"}
    assert gates(p, "paid_total", "orders", "customers", to_build=True) == {"held"}


def test_at_l1_they_are_only_recorded(p):
    p.config["domains"] = {"finance": {"autonomy": "L1"}}
    p.good_days("paid")
    p.diagnosis("paid", LOADED_TWICE)
    assert gates(p, *CARRIERS) == {"clear"}
    impact = dw_core.get_incident(p.project, "INC-1").impact
    assert "loyalty_emails" in [node.id for node in impact if node.held]


def test_a_late_source_holds_only_what_asked_to_be_fresh(p):
    p.good_days("paid", freshness={"column": "paid_at", "max_age": "12h"})
    assert p.diagnosis("paid").origins == ("raw.payments",)
    assert (gates(p, "paid_total"), gates(p, *CARRIERS)) == ({"held"}, {"clear"})


def test_a_retyped_column_holds_only_the_tables_made_from_it(p):
    p.good_days("paid")
    retyped = "alter table raw.payments alter amount type decimal(9, 2)"
    assert p.diagnosis("paid", retyped).origins == ("raw.payments",)
    assert (gates(p, "orders", "loyalty_emails"), gates(p, "methods")) == ({"held"}, {"clear"})
