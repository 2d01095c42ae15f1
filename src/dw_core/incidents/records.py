"""The parts of an incident's record. They are stored as JSON: a new field needs a default."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from dw_core.approvals.identity import Person
from dw_core.checks.results import Outcome, Result, Window
from dw_core.incidents.policy import Target

DecisionKind = Literal["approve", "reject", "accept", "release"]


@dataclass(frozen=True)
class Point:
    at: datetime
    value: float
    outcome: Outcome
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class FailedSeries:
    """A failing series up to its failure, kept with the incident so that pruning cannot take its evidence."""

    label: str
    check: str
    points: tuple[Point, ...]


@dataclass(frozen=True)
class Failure:
    """What failed on one table, from one source of results, in one window."""

    table: str
    source: str
    window: Window | None
    first_at: datetime
    at: datetime
    """The latest logical time at which it failed."""
    results: tuple[Result, ...]
    """Each failing check as it was first seen."""
    context: tuple[Result, ...] = ()
    """The row count and the failing metrics' other segments, from the same run."""
    trails: tuple[FailedSeries, ...] = ()
    times_seen: int = 1
    passing: bool = False
    """Whether the latest run passed."""
    settings: dict[str, Any] | None = None
    """What the caller declared for the failing run, for verification to repeat."""


@dataclass(frozen=True)
class ImpactedNode:
    """A table or consumer that the fault reaches."""

    id: str
    kind: str
    consumer: bool = False
    owners: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()
    held: bool = True
    url: str | None = None
    note: str | None = None


@dataclass(frozen=True)
class Decision:
    kind: DecisionKind
    person: Person
    at: datetime
    plan: str
    round: int
    reason: str = ""
    once: str | None = None


@dataclass(frozen=True)
class StepDone:
    step: str
    body_digest: str
    person: Person
    at: datetime


@dataclass(frozen=True)
class Note:
    table: str
    text: str
    person: Person
    at: datetime


@dataclass(frozen=True)
class Rebuild:
    """One attempt, for an orchestrator to launch under `run_id`. If that run exists already, attach to it."""

    incident: str
    attempt: int
    run_id: str
    target: Target
    plan: str
    tables: tuple[str, ...]
    select: tuple[str, ...]
    full_refresh: tuple[str, ...]
    approvers: tuple[str, ...]
    """Empty when the domain's autonomy level allowed it."""
    at: datetime
    """The logical time of the latest failure."""
    windows: tuple[Window, ...]
    claimed_at: datetime
    launched: bool = False
    url: str | None = None
    finished_at: datetime | None = None
    succeeded: bool | None = None
    detail: str = ""


@dataclass(frozen=True)
class Rechecked:
    table: str
    result: Result


@dataclass(frozen=True)
class Verification:
    at: datetime
    outcome: Outcome
    results: tuple[Rechecked, ...]


@dataclass(frozen=True)
class Event:
    """A line of the audit trail. The store gives it `seq` and `hash`."""

    kind: str
    at: datetime
    actor: str
    text: str
    incident: str | None = None
    data: dict[str, Any] = field(default_factory=dict)
    seq: int = 0
    hash: str = ""
