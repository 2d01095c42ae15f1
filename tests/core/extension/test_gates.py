"""`gate_all` has one job: to say what `gate` says."""

import itertools
from datetime import timedelta

import pytest

import dw_core
from dw_core.extension import GateQuestion, gate_all

LINEAGE = {"main.orders": {"reads": "main.stores"}, "main.totals": {"reads": "main.orders"}}
NAMES = ["main.stores", "ORDERS", "main.totals", "sales_report", "store_map"]


@pytest.fixture
def shop(shop):
    shop.sql("create table totals as select 1 as total")
    shop.configure(lineage=LINEAGE, domain={"rebuild": {"airflow_dag": "build"}})
    for name in NAMES:
        shop.gate(name)
    return shop


def statuses_agreed(shop, run_id=None):
    """Ask every kind of question both ways, and return the statuses that came up."""
    times = [{}, {"checked_within": timedelta(hours=2)}, {"checked_since": shop.now - timedelta(days=3)}]
    questions = [
        GateQuestion(name, run_id=run_id, to_build=to_build, **limit)
        for name, to_build, limit in itertools.product(NAMES, (False, True), times)
    ]
    singly = [dw_core.gate(shop.project, **vars(question)) for question in questions]
    assert gate_all(shop.project, questions) == singly
    return {clearance.status for clearance in singly}


def test_it_agrees_with_gate_from_a_fault_to_its_end(shop):
    assert statuses_agreed(shop) == {"clear", "unknown"}
    incident = shop.break_orders()
    assert statuses_agreed(shop) == {"clear", "unknown", "held"}
    shop.decide(incident)
    (rebuild,) = dw_core.claim_rebuilds(shop.project, "airflow")
    assert "held" in statuses_agreed(shop, rebuild.run_id)
    shop.build()
    shop.wait(hours=3)
    shop.check()
    assert "held" not in statuses_agreed(shop, rebuild.run_id)
    shop.decide(incident, "release", reason="Looked at it.")
    assert statuses_agreed(shop, rebuild.run_id) == {"clear", "unknown"}


def test_it_agrees_with_gate_on_several_holds_and_on_lineage_that_has_changed(shop):
    shop.break_orders()
    shop.sql("delete from stores", "drop table totals")
    shop.check("main.stores")
    shop.check("main.totals")
    assert "held" in statuses_agreed(shop)
    shop.configure(lineage={})
    assert "held" in statuses_agreed(shop)
    shop.configure(lineage={"main.stores": {"reads": "main.totals"}, "main.totals": {"reads": "main.stores"}})
    assert "held" in statuses_agreed(shop)


def test_one_bad_name_leaves_the_other_answers_alone(shop):
    shop.break_orders()
    unknown, held = gate_all(shop.project, [GateQuestion("sales_reprt"), GateQuestion("sales_report")])
    assert isinstance(unknown, dw_core.DwError)
    assert held.status == "held"


def test_a_consumer_of_a_table_that_may_not_exist_is_never_clear(shop):
    shop.configure(consumers={"board": {"reads": "main.ordres"}})
    (answer,) = gate_all(shop.project, [GateQuestion("board")])
    assert isinstance(answer, dw_core.DwError)
