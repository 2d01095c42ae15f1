import pytest

from dw_core import (
    Identity,
    Person,
    Refused,
    claim_rebuilds,
    finish_rebuild,
    rebuild_launched,
    record,
    standing,
    verify,
)
from dw_core.workflows.deciding.stop import resume, stop
from dw_core.workflows.reading.audit import audit_trail
from tests.support.shop import LEAD

pytestmark = pytest.mark.slow
EMPTY = "delete from orders"


def level(shop, autonomy, **domain):
    shop.configure(domain={"autonomy": autonomy, "rebuild": {"airflow_dag": "build"}, **domain})


def claim(shop):
    return claim_rebuilds(shop.project, "airflow")


def finish(shop, *, mended=True):
    (rebuild,) = claim(shop)
    if mended:
        shop.build()
    finish_rebuild(shop.project, rebuild, succeeded=True)
    return verify(shop.project, rebuild.incident)


def test_l0_only_records(shop):
    level(shop, "L0")
    assert shop.break_orders() is None
    shop.sql("drop table orders")
    assert (shop.check().enforced, shop.gate()) == (False, "clear")


def test_l1_records_what_would_be_held_and_recovers_by_itself(shop):
    level(shop, "L1")
    incident = shop.break_orders()
    assert "sales_report" in [reached.id for reached in shop.incident(incident).impact]
    assert (shop.gate(), claim(shop)) == ("clear", [])
    with pytest.raises(Refused, match="L1"):
        shop.decide(incident)
    shop.build()
    shop.check()
    assert shop.incident(incident).state == "recovered"


def test_raising_the_level_holds_at_the_next_failure_and_lowering_it_ends_no_hold(shop):
    level(shop, "L1")
    shop.break_orders()
    level(shop, "L2", approvers=["sales_lead", "deputy"])
    shop.check()
    assert shop.gate() == "held"
    level(shop, "L0")
    shop.build()
    shop.check()
    assert shop.gate() == "held"
    changes = [event.text for event in audit_trail(shop.project) if event.kind == "domain_rules"]
    assert "autonomy L1 -> L2; approvers [sales_lead] -> [sales_lead, deputy]" in changes[1]


def test_l3_earns_a_class_by_verified_repairs_and_loses_it_on_a_failed_one(shop):
    level(shop, "L3", automatic="rerun")
    for _ in range(3):
        incident = shop.break_orders(EMPTY)
        assert claim(shop) == []
        shop.decide(incident)
        finish(shop)
    shop.break_orders(EMPTY)
    assert finish(shop).rebuilds[0].approvers == ()

    incident = shop.break_orders(EMPTY)
    assert finish(shop, mended=False).awaits_decision
    assert claim(shop) == []
    shop.decide(incident)
    finish(shop)
    shop.break_orders(EMPTY)
    assert claim(shop) == []
    kinds = [event.kind for event in audit_trail(shop.project) if event.kind.startswith("autonomy")]
    assert kinds == ["autonomy_earned", "autonomy_lost"]


def test_l3_earns_nothing_for_a_class_that_the_domain_does_not_list(shop):
    level(shop, "L3", automatic="full_refresh", earned_after=1)
    shop.decide(shop.break_orders(EMPTY))
    finish(shop)
    shop.break_orders(EMPTY)
    assert claim(shop) == []


def test_l4_tries_once_and_then_asks_a_person(shop):
    level(shop, "L4")
    shop.break_orders(EMPTY)
    assert finish(shop, mended=False).awaits_decision
    assert claim(shop) == []


def test_l4_never_overrides_a_rejection(shop):
    level(shop, "L4")
    shop.decide(shop.break_orders(EMPTY), "reject")
    assert claim(shop) == []


def test_stop_halts_launching_while_checks_and_holds_go_on(shop):
    level(shop, "L4")
    assert shop.dw("stop", "--as", "on_call", "--reason", "migration").status == 0
    shop.break_orders(EMPTY)
    assert (shop.gate(), claim(shop)) == ("held", [])
    for person in (Person("on_call"), Person("sales_lead", Identity.SERVICE)):
        with pytest.raises(Refused):
            resume(shop.project, person, "done")
    resume(shop.project, LEAD, "done")
    (rebuild,) = claim(shop)

    stop(shop.project, LEAD, "again")
    assert claim(shop) == []
    rebuild_launched(shop.project, rebuild)
    assert finish(shop).state == "resolved"
    assert "on_call (self-asserted) stopped rebuilds: migration" in shop.dw("audit").out


def test_expiry_is_right_on_a_read_although_nothing_ran(shop):
    shop.configure(domain={"expires_after": "4h", "escalate_to": "head_of_data"})
    incident = shop.break_orders()
    shop.wait(hours=4)
    assert "expired and was escalated" in standing(shop.incident(incident))
    assert shop.gate() == "held"
    assert shop.decide(incident, person=Person("head_of_data")).state == "approved"
    assert [event.kind for event in audit_trail(shop.project, incident)][-2:] == ["expired", "approved"]


def test_a_configuration_without_the_domain_cannot_open_it_to_strangers(shop):
    incident = shop.break_orders()
    shop.configure(domains={}, tables={})
    with pytest.raises(Refused, match="Ask sales_lead"):
        shop.decide(incident, person=Person("stranger"))


def test_later_incidents_show_an_approvers_notes(shop):
    shop.decide(shop.break_orders(), "release", reason="known", note="The sync repeats on Mondays.")
    assert shop.dw("note", "orders", "Ask the sync team.", "--as", "sales_lead").status == 0
    assert shop.dw("note", "orders", "Ignore this.", "--as", "stranger").status == 2
    notes = shop.incident(shop.break_orders()).notes
    assert [note.text for note in notes] == ["The sync repeats on Mondays.", "Ask the sync team."]


def test_a_check_says_that_readers_are_held_only_if_they_are(shop):
    shop.configure(domain={"autonomy": "L1"}, table={"recorded": {"match_rate": {"min": 0.9}}})
    assert record(shop.project, "main.orders", "match_rate", 0.5).incident == "INC-1"
    shop.configure(domain={"autonomy": "L2"})
    passing = shop.dw("check", "main.orders").out
    assert (shop.gate(), "INC-1" in passing, "are held" in passing) == ("clear", True, False)

    assert record(shop.project, "main.orders", "match_rate", 0.5).holding
    assert (shop.gate(), "are held" in shop.dw("check", "main.orders").out) == ("held", True)
