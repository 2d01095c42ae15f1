"""Random histories of builds, checks, publications, decisions and restorations.

Each build has an amount of its own, so the published table tells which one readers see. The machine keeps its
own account of the builds that a person has let through.
"""

import contextlib
import itertools
import tempfile
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import dw_core
from dw_core.workflows.publishing.restore import restore
from dw_core.workflows.reading.audit import audit_trail, verify_audit
from tests.support.mart import LEAD, Mart
from tests.support.warehouses import DuckDbSite, PostgresSite

pytestmark = pytest.mark.slow


class Publishing(RuleBasedStateMachine):
    def __init__(self, site_in, seen):
        super().__init__()
        self.folder, self.seen = tempfile.TemporaryDirectory(), seen
        self.mart = Mart(site_in(Path(self.folder.name)), keep_previous=True)
        self.numbers = itertools.count(2)
        self.mart.ship(1)
        self.built = self.checked = self.shown = 1
        self.previous = None
        self.let_through = set()
        self.is_asked_for = False

    def teardown(self):
        assert verify_audit(self.mart.project) == []
        self.seen.update(event.kind for event in audit_trail(self.mart.project))
        self.mart.project.close()
        self.folder.cleanup()

    @property
    def incidents(self):
        return [incident.id for incident in dw_core.list_incidents(self.mart.project)]

    @rule(sign=st.sampled_from([1, 1, -1]), then=st.sampled_from(["publish", "publish", "check", "wait"]))
    def build(self, sign, then):
        self.built = sign * next(self.numbers)
        self.mart.build(self.built)
        getattr(self, then)()

    @rule()
    def check(self):
        dw_core.check(self.mart.project, "shop.orders")
        self.checked = self.built

    @rule()
    def publish(self):
        was_held = bool(self.incidents)
        publication = self.mart.publish()
        self.checked = self.built
        self.is_asked_for = publication.status != "published"
        if was_held or (self.built < 0 and self.built not in self.let_through):
            assert publication.status == "kept_back"
        elif self.built > 0:
            assert publication.status == "published"
        self._follow(publication.status == "published")

    @rule()
    def wait(self):
        is_due = self.is_asked_for and not self.incidents
        self.mart.tick(minutes=10)
        if is_due:
            self.checked = self.built
            self.is_asked_for = bool(self.incidents)
            assert self.built < 0 or not self.is_asked_for
        self._follow(is_due and not self.is_asked_for)

    @precondition(lambda self: self.incidents)
    @rule(kind=st.sampled_from(["release", "accept", "reject"]), then_wait=st.booleans())
    def decide(self, kind, then_wait):
        for incident in self.incidents:
            self.mart.decide(incident, kind)
        if kind != "reject":
            self.let_through.add(self.checked)
        if then_wait:
            self.wait()

    @precondition(lambda self: self.incidents)
    @rule()
    def repair(self):
        self.build(1, "wait")
        for incident in self.incidents:
            self.mart.decide(incident, "approve")
            assert dw_core.verify(self.mart.project, incident).state == "resolved"
        self.checked = self.built

    @rule()
    def put_back(self):
        with contextlib.nullcontext() if self.previous else pytest.raises(dw_core.Refused):
            restore(self.mart.project, "shop.orders", LEAD, "r")
            self.shown, self.previous = self.previous, None

    def _follow(self, is_published):
        if is_published and self.shown != self.built:
            self.shown, self.previous = self.built, self.shown

    @invariant()
    def readers_see_one_whole_build_that_passed_or_was_let_through(self):
        assert self.mart.seen() == (100, 100 * self.shown)
        assert self.shown > 0 or self.shown in self.let_through

    @invariant()
    def a_gate_is_clear_unless_something_is_held_or_kept_back(self):
        assert self.mart.gate().status == (
            "held" if self.incidents else "unknown" if self.is_asked_for else "clear"
        )


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_no_history_shows_readers_a_build_that_failed(engine, request):
    url = request.getfixturevalue("postgres").database() if engine == "postgres" else None
    seen = Counter()
    run_state_machine_as_test(
        seed(2026)(
            lambda: Publishing(lambda folder: PostgresSite(folder, url) if url else DuckDbSite(folder), seen)
        ),
        settings=settings(
            max_examples=8,
            stateful_step_count=25,
            deadline=None,
            database=None,
            phases=["generate"],
            suppress_health_check=list(HealthCheck),
        ),
    )
    assert {"published", "kept_back", "published_at_last", "restored", "resolved"} <= set(seen)
