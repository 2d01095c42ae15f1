from datetime import timedelta

import pytest

import dw_core
from dw_core import Refused, claim_rebuilds, finish_rebuild, verify
from dw_core.workflows.reading.audit import audit_trail, verify_audit
from tests.support.shop import DUPLICATES, LOST_REGIONS


@pytest.fixture
def orchestrated(shop):
    shop.configure(domain={"rebuild": {"airflow_dag": "build_shop"}})
    return shop


def test_a_fault_is_held_approved_rebuilt_verified_and_released(orchestrated):
    shop = orchestrated
    incident = shop.break_orders()
    assert (shop.gate(), shop.gate("orders"), shop.gate("store_map")) == ("held", "held", "clear")
    assert claim_rebuilds(shop.project, "airflow") == []

    shop.decide(incident)
    assert claim_rebuilds(shop.project, "dagster") == []
    (rebuild,) = claim_rebuilds(shop.project, "airflow")
    assert (rebuild.target.name, rebuild.tables) == ("build_shop", ("main.orders",))
    assert rebuild.approvers == ("sales_lead",)
    shop.build()
    assert finish_rebuild(shop.project, rebuild, succeeded=True).state == "verifying"
    assert shop.gate() == "held"

    assert verify(shop.project, incident).state == "resolved"
    assert shop.gate() == "clear"
    kinds = [event.kind for event in audit_trail(shop.project, incident)]
    assert kinds[0] == "opened"
    assert kinds[-4:] == ["approved", "rebuild_queued", "rebuild_finished", "resolved"]
    assert verify_audit(shop.project) == []


def test_every_step_is_safe_to_repeat(orchestrated):
    shop = orchestrated
    incident = shop.break_orders()
    shop.decide(incident)
    first = claim_rebuilds(shop.project, "airflow")
    shop.decide(incident)
    assert claim_rebuilds(shop.project, "airflow") == first
    shop.build()
    for _ in range(2):
        finish_rebuild(shop.project, first[0], succeeded=True)
        done = verify(shop.project, incident)
    assert (len(done.decisions), len(done.rebuilds), len(done.verifications)) == (1, 1, 1)


@pytest.mark.parametrize("green", [True, False])
def test_a_rebuild_that_mends_nothing_needs_a_new_approval_and_gets_a_new_run(orchestrated, green):
    shop = orchestrated
    incident = shop.break_orders()
    shop.decide(incident, once="task 1")
    (first,) = claim_rebuilds(shop.project, "airflow")
    finish_rebuild(shop.project, first, succeeded=green)
    if green:
        verify(shop.project, incident)
    shop.decide(incident, once="task 1")
    assert (shop.incident(incident).state, shop.gate()) == ("open", "held")
    assert claim_rebuilds(shop.project, "airflow") == []

    shop.decide(incident, once="task 2")
    (second,) = claim_rebuilds(shop.project, "airflow")
    assert second.run_id != first.run_id
    assert finish_rebuild(shop.project, first, succeeded=True).state == "rebuilding"


def test_a_hold_lets_its_own_rebuild_through_but_not_to_consumers_before_the_checks_pass(orchestrated):
    shop = orchestrated
    shop.decide(shop.break_orders())
    (rebuild,) = claim_rebuilds(shop.project, "airflow")
    assert shop.gate("orders", run_id=rebuild.run_id) == "clear"
    assert shop.gate("orders", run_id=rebuild.run_id + "0") == "held"
    assert shop.gate(run_id=rebuild.run_id) == "held"
    shop.build()
    shop.check()
    assert (shop.gate(run_id=rebuild.run_id), shop.gate()) == ("clear", "held")


def test_the_same_failure_keeps_its_plan_and_a_new_one_voids_the_approval(shop):
    incident = shop.break_orders()
    digest = shop.decide(incident).plan.digest
    shop.wait(days=1)
    shop.build(DUPLICATES.replace("20", "30"))
    assert shop.check().incident == incident
    assert (shop.incident(incident).plan.digest, shop.incident(incident).state) == (digest, "approved")

    shop.build(DUPLICATES, LOST_REGIONS)
    assert shop.check().incident == incident
    assert shop.incident(incident).state == "open"
    with pytest.raises(Refused, match=f"not {digest}"):
        shop.decide(incident, plan=digest)


def test_a_later_passing_build_leaves_only_verification(shop):
    incident = shop.break_orders()
    shop.build()
    assert shop.check().incident == incident
    assert shop.gate() == "held"
    assert "only verification is left" in dw_core.standing(shop.incident(incident))
    with pytest.raises(Refused, match="no approved plan"):
        verify(shop.project, incident)


def test_a_passing_backfill_says_nothing_about_a_later_failure(shop):
    incident = shop.break_orders()
    shop.build()
    shop.check(at=shop.now - timedelta(days=1))
    assert not shop.incident(incident).passing


def test_removing_the_failing_check_is_no_proof(shop):
    shop.configure(table={"key": "store_id"})
    incident = shop.check().incident
    shop.decide(incident)
    shop.configure(table={"key": "order_id"})
    assert verify(shop.project, incident).state == "open"


def test_verification_repeats_a_check_that_only_the_caller_declared(shop):
    incident = shop.check(declared={"key": "store_id"}).incident
    shop.decide(incident)
    assert verify(shop.project, incident).state == "open"
    shop.build(rows=5)
    shop.decide(incident)
    assert verify(shop.project, incident).state == "resolved"


def test_a_lost_warehouse_does_not_spend_the_approval(shop):
    incident = shop.break_orders()
    shop.decide(incident)
    (shop.folder / "shop.duckdb").unlink()
    with pytest.raises(dw_core.Unreachable):
        verify(shop.project, incident)
    assert shop.incident(incident).state == "approved"


@pytest.mark.parametrize(("decision", "next_day"), [("accept", "pass"), ("release", "fail")])
def test_accepting_teaches_the_new_level_and_releasing_does_not(shop, decision, next_day):
    shop.run_days(9)
    shop.build("alter table orders drop column amount", rows=3000)
    shop.decide(shop.check().incident, decision, reason="a new market opened")
    assert shop.gate() == "clear"
    shop.wait(days=1)
    outcomes = {result.check: result.outcome for result in shop.check().results}
    assert outcomes["row_count"] == outcomes["schema"] == next_day


def test_retrying_an_accepted_run_passes(shop):
    shop.run_days(9)
    shop.build(rows=3000)
    shop.decide(shop.check().incident, "accept")
    assert [shop.check().outcome for _ in range(2)] == ["pass", "pass"]


def test_a_pass_under_one_filter_says_nothing_about_another(shop):
    north, south = ({"filter": f"region = '{region}'"} for region in ("north", "south"))
    shop.build("delete from orders where region = 'north'")
    incident = shop.check(declared=north).incident
    shop.check(declared=south)
    assert not shop.incident(incident).passing
    shop.decide(incident)
    assert verify(shop.project, incident).state == "open"
