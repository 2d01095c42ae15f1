"""An incident: one problem, and everything that has happened to it."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import Enum
from typing import Any

from dw_core.approvals.identity import SYSTEM
from dw_core.incidents.diagnosis import Diagnosis
from dw_core.incidents.plan import Plan, Recheck, Step
from dw_core.incidents.policy import Policy
from dw_core.incidents.records import (
    Decision,
    Event,
    Failure,
    ImpactedNode,
    Note,
    Rebuild,
    StepDone,
    Verification,
)


class State(str, Enum):
    OPEN = "open"
    APPROVED = "approved"
    REBUILDING = "rebuilding"
    VERIFYING = "verifying"
    RESOLVED = "resolved"
    ACCEPTED = "accepted"
    RELEASED = "released"
    RECOVERED = "recovered"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class ApprovalRequest:
    """The question that is put to the approvers. Each new question is a new round."""

    round: int
    asked_at: datetime
    expired: bool = False
    rejected: bool = False
    reminders: int = 0


@dataclass(frozen=True)
class Incident:
    number: int
    state: State
    policy: Policy
    holding: bool
    """False at L1, where `impact` records what would have been held."""
    opened_at: datetime
    failures: tuple[Failure, ...]
    impact: tuple[ImpactedNode, ...]
    plan: Plan
    request: ApprovalRequest
    diagnosis: Diagnosis | None = None
    """None while it is still to be made."""
    other_policies: tuple[Policy, ...] = ()
    """Those of the other domains whose tables have joined."""
    notes: tuple[Note, ...] = ()
    decisions: tuple[Decision, ...] = ()
    steps_done: tuple[StepDone, ...] = ()
    rebuilds: tuple[Rebuild, ...] = ()
    verifications: tuple[Verification, ...] = ()
    closed_at: datetime | None = None
    unsaved: tuple[Event, ...] = field(default=(), compare=False, repr=False)
    """Events that the store will commit along with this state."""

    @property
    def id(self) -> str:
        return f"INC-{self.number}"

    @property
    def closed(self) -> bool:
        return self.closed_at is not None

    @property
    def tables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(failure.table for failure in self.failures))

    @property
    def failing_checks(self) -> tuple[Recheck, ...]:
        return tuple(dict.fromkeys(Recheck(f.table, r.key) for f in self.failures for r in f.results))

    @property
    def passing(self) -> bool:
        """Whether every check that failed has passed since."""
        return all(failure.passing for failure in self.failures)

    @property
    def awaits_decision(self) -> bool:
        return self.holding and self.state is State.OPEN and not self.request.rejected

    @property
    def expires_at(self) -> datetime:
        return self.request.asked_at + self.policy.expires_after

    @property
    def approvers(self) -> tuple[str, ...]:
        """Who may decide now. Empty means any named person."""
        return self.approvers_in(self.policy)

    def approvers_in(self, policy: Policy) -> tuple[str, ...]:
        escalated = policy.escalate_to if self.request.expired and policy.approvers else ()
        return tuple(dict.fromkeys((*policy.approvers, *escalated)))

    def policies_for(self, kind: str) -> tuple[Policy, ...]:
        """Whose word a decision takes. Ending a hold without proof takes that of every domain that failed."""
        return (self.policy, *self.other_policies) if kind in ("accept", "release") else (self.policy,)

    def agreeing(self, kind: str, policy: Policy | None = None) -> tuple[str, ...]:
        """A domain's approvers whose latest word in this round is `kind`."""
        approvers = self.approvers_in(policy or self.policy)
        latest = {d.person.name.casefold(): d for d in self.decisions if d.round == self.request.round}
        people = (decision.person for decision in latest.values() if decision.kind == kind)
        return tuple(person.name for person in people if not approvers or person.is_among(approvers))

    def lacking(self, kind: str) -> dict[str, int]:
        """How many more people must agree, by domain."""
        short = {
            p.domain: p.required_approvals - len(self.agreeing(kind, p)) for p in self.policies_for(kind)
        }
        return {domain: count for domain, count in short.items() if count > 0 and kind != "reject"}

    @property
    def waiting_steps(self) -> tuple[Step, ...]:
        """The owners' steps that the rebuild still waits for."""
        return tuple(step for step in self.plan.steps if step.blocking and not mark_of(self, step))

    @property
    def active_rebuild(self) -> Rebuild | None:
        under_way = self.state in (State.REBUILDING, State.VERIFYING)
        return self.rebuilds[-1] if under_way and self.rebuilds else None


def mark_of(incident: Incident, step: Step) -> StepDone | None:
    """The record that a step was done, if it was."""
    wanted = step.id, body_digest(step)
    return next((mark for mark in incident.steps_done if (mark.step, mark.body_digest) == wanted), None)


def body_digest(step: Step) -> str:
    """A step that was done does not count for a different diff or cleanup under the same id."""
    return hashlib.sha256(step.body.encode()).hexdigest()[:16]


def with_event(
    incident: Incident, kind: str, at: datetime, text: str, actor: str = SYSTEM, **data: Any
) -> Incident:
    event = Event(kind, at, actor, text, incident.id, data)
    return replace(incident, unsaved=(*incident.unsaved, event))
