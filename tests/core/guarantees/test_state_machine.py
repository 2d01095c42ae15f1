"""Random histories of builds, checks, decisions, time, dispatch and verification, held to the guarantees.

The machine keeps its own small account of what people have granted, and compares the store with that.
"""

import contextlib
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import dw_core
from dw_core import Identity, Person, Refused
from dw_core.workflows.deciding.stop import resume, stop
from dw_core.workflows.reading.audit import audit_trail, verify_audit
from tests.support.shop import LEAD, Shop

pytestmark = pytest.mark.slow
FAULTS = {
    "healthy": (),
    "duplicates": ("insert into orders select * from orders limit 3",),
    "column lost": ("alter table orders drop column amount",),
    "empty": ("delete from orders",),
    "missing": ("drop table orders",),
}
HEAD = Person("head_of_data")
OUTSIDERS = [Person("stranger"), Person("sales_lead", Identity.SERVICE), Person("dw-gate")]


class Pipeline(RuleBasedStateMachine):
    def __init__(self, store_url, seen):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.shop = Shop(Path(self.folder.name))
        domain = {"rebuild": {"airflow_dag": "build"}, "escalate_to": HEAD.name, "expires_after": "4h"}
        self.shop.configure(store=store_url(), domain=domain, table={"key": "order_id"})
        self.project, self.seen = self.shop.project, seen
        self.data = "healthy"
        self.held = None
        self.errored = self.stopped = False
        self.granted = None  # The digest of an approval that is not yet spent.
        self.run = None
        self.run_ids = set()
        self.trail = []
        self.last_state = None

    def teardown(self):
        assert verify_audit(self.project) == []
        self.project.close()
        self.folder.cleanup()

    @initialize(fault=st.sampled_from(["duplicates", "column lost"]))
    def start(self, fault):
        self.check()
        self.build(fault, checked=True)

    @rule(data=st.sampled_from([*FAULTS, "healthy"]), checked=st.booleans())
    def build(self, data, checked):
        self.data = data
        self.shop.build(*FAULTS[data], rows=50)
        if checked:
            self.check()

    @rule()
    def check(self):
        before = self.held and self.shop.incident(self.held)
        report = self.shop.check()
        self.errored = self.data == "missing"
        assert (report.outcome == "error") == self.errored
        assert (report.outcome == "fail") == (self.data not in ("healthy", "missing"))
        if report.outcome == "fail":
            assert report.incident == (self.held or report.incident), "a repeat joins the open incident"
            self.held = report.incident
            after = self.shop.incident(self.held)
            if before and set(before.failing_checks) == set(after.failing_checks):
                assert before.plan.digest == after.plan.digest, "the same failure keeps its plan"
            if self.granted != after.plan.digest:
                self.granted = None

    @rule(hours=st.sampled_from([1, 5]), ticking=st.booleans())
    def time_passes(self, hours, ticking):
        self.shop.wait(hours=hours)
        if ticking:
            dw_core.tick(self.project)

    @precondition(lambda self: self.held)
    @rule(
        kind=st.sampled_from(["approve", "accept", "release"]),
        person=st.sampled_from([*OUTSIDERS, HEAD, LEAD]),
    )
    def someone_oversteps(self, kind, person):
        incident = self.shop.incident(self.held)
        entitled = person is LEAD or (person is HEAD and incident.request.expired)
        with pytest.raises(Refused):
            self.shop.decide(self.held, kind, person, reason="r", plan="0" * 16 if entitled else None)

    @precondition(lambda self: self.held)
    @rule(at_once=st.booleans())
    def approve(self, at_once):
        digest = self.shop.incident(self.held).plan.digest
        self.shop.decide(self.held, plan=digest)
        self.granted = None if self.run else digest
        if at_once:
            self.dispatch()

    @precondition(lambda self: self.held)
    @rule(kind=st.sampled_from(["reject", "reject", "release", "accept"]))
    def decide_otherwise(self, kind):
        if kind == "accept" and "schema" in {c.check for c in self.shop.incident(self.held).failing_checks}:
            return  # That would change what "healthy" means.
        self.shop.decide(self.held, kind, reason="r")
        self.granted = self.run = None
        self.held = self.held if kind == "reject" else None

    @rule()
    def toggle_stop(self):
        (resume if self.stopped else stop)(self.project, LEAD, "r")
        self.stopped = not self.stopped

    @rule()
    def dispatch(self):
        claimed = dw_core.claim_rebuilds(self.project, "airflow")
        if self.run:
            assert [rebuild.run_id for rebuild in claimed] == [self.run.run_id]
        elif self.granted and not self.stopped and not self.shop.incident(self.held).waiting_steps:
            (self.run,) = claimed
            assert self.run.plan == self.granted
            assert self.run.run_id not in self.run_ids
            self.run_ids.add(self.run.run_id)
            self.granted = None
            dw_core.rebuild_launched(self.project, self.run)
        else:
            assert claimed == []

    @precondition(lambda self: self.held)
    @rule()
    def owners_do_their_steps(self):
        for step in self.shop.incident(self.held).waiting_steps:
            dw_core.mark_done(self.project, self.held, step.id, LEAD)

    @precondition(lambda self: self.run)
    @rule(green=st.booleans(), mended=st.booleans())
    def rebuild_ends(self, green, mended):
        if mended:
            self.build("healthy", checked=False)
        dw_core.finish_rebuild(self.project, self.run, succeeded=green)
        assert self.shop.gate() == "held", "a green run is no proof"
        self.run = None
        if green:
            self._verified(dw_core.verify(self.project, self.held))

    @rule(green=st.sampled_from([True, True, False]), mended=st.booleans())
    def a_whole_repair(self, green, mended):
        """Chance alone seldom lines these steps up, and what follows a repair matters too."""
        if not self.held:
            self.build("empty", checked=True)
        for step in (self.owners_do_their_steps, lambda: self.approve(at_once=True)):
            step()
            self.states_follow_the_account_and_are_on_the_record()
        if self.run:
            self.rebuild_ends(green, mended)

    @precondition(lambda self: self.held)
    @rule()
    def verify_by_hand(self):
        with contextlib.nullcontext() if self.granted else pytest.raises(Refused):
            self._verified(dw_core.verify(self.project, self.held))

    def _verified(self, incident):
        assert incident.state == ("resolved" if self.data == "healthy" else "open")
        self.errored = self.data == "missing"
        self.granted = None
        self.held = None if incident.closed else self.held

    @invariant()
    def gates_follow_the_account(self):
        assert self.shop.gate() == ("held" if self.held else "unknown" if self.errored else "clear")
        assert self.shop.gate("store_map") == "clear"
        if self.run and not self.errored:
            assert self.shop.gate("main.orders", run_id=self.run.run_id) == "clear"

    @invariant()
    def states_follow_the_account_and_are_on_the_record(self):
        state = self.held and self.shop.incident(self.held).state
        if self.held:
            assert state == ("rebuilding" if self.run else "approved" if self.granted else "open")
        trail = audit_trail(self.project)
        assert trail[: len(self.trail)] == self.trail
        assert state == self.last_state or len(trail) > len(self.trail)
        self.seen.update(event.kind for event in trail[len(self.trail) :])
        self.trail, self.last_state = trail, state


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_the_guarantees_hold_through_any_history(kind, request):
    store_url = (
        request.getfixturevalue("postgres").database if kind == "postgres" else lambda: "sqlite:///store.db"
    )
    seen = Counter()
    run_state_machine_as_test(
        seed(2026)(lambda: Pipeline(store_url, seen)),
        settings=settings(
            max_examples=20,
            stateful_step_count=30,
            deadline=None,
            database=None,
            phases=["generate"],
            suppress_health_check=list(HealthCheck),
        ),
    )
    assert {"approved", "rebuild_queued", "resolved", "verification_failed"} <= set(seen)
