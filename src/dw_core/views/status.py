"""How a project stands, as `dw status` shows it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from dw_core.checks.results import Outcome
from dw_core.incidents.incident import Incident
from dw_core.incidents.planned_changes import PlannedChange
from dw_core.store import outbox
from dw_core.store.holds import Hold
from dw_core.views.incident import incident_json
from dw_core.views.json_values import Json, time_json
from dw_core.views.publication import KeptBack


@dataclass(frozen=True)
class TableStatus:
    """A table's outcome and score, from the latest run of each of its sources of results."""

    table: str
    outcome: Outcome | None = None
    """None if it was never checked."""
    score: int | None = None
    checked_at: datetime | None = None
    learning: tuple[str, ...] = ()
    """The labels of the series that have too little history to be judged."""
    trouble: tuple[str, ...] = ()
    """The labels of the checks that failed, warned or could not run."""
    new_rows: str | None = None
    """How its new rows are found. None before its values were first checked."""


@dataclass(frozen=True)
class WouldHaveHeld:
    """How long a consumer or table would have been held so far, were its domain above L1."""

    name: str
    incidents: tuple[str, ...]
    hours: float
    count: int
    """How many incidents there were. `incidents` may name only the oldest."""


@dataclass(frozen=True)
class NotCovered:
    """Where a fault would go unseen."""

    unlisted: tuple[str, ...] = ()
    """dbt's models, and the tables that consumers read, which have no entry and were never checked."""
    never_checked: tuple[str, ...] = ()
    """The tables that have an entry, and no check yet. dbt's own tests are none."""
    selectors: tuple[str, ...] = ()
    """Those under `tables` that match no known table."""


@dataclass(frozen=True)
class Overview:
    """All that `dw status` shows."""

    stopped: str | None
    """Who stopped rebuilds and why, if someone has."""
    incidents: tuple[Incident, ...]
    """The open ones."""
    unchecked: tuple[Hold, ...]
    """The checks that could not run, and that readers wait for."""
    tables: tuple[TableStatus, ...]
    would_have_held: tuple[WouldHaveHeld, ...]
    undelivered: dict[str, outbox.Backlog]
    """The alerts that wait, by route."""
    planned: tuple[PlannedChange, ...]
    """The planned changes that are in force or still to come."""
    not_covered: NotCovered = NotCovered()
    kept_back: tuple[KeptBack, ...] = ()
    """The tables whose newest build is not published."""


def overview_json(overview: Overview) -> Json:
    """What `dw status --json` prints."""
    return {
        "stopped": overview.stopped,
        "incidents": [incident_json(incident) for incident in overview.incidents],
        "waiting_for_checks": [{"table": hold.table, "detail": hold.detail} for hold in overview.unchecked],
        "kept_back": [table.to_json() for table in overview.kept_back],
        "tables": [table_status_json(status) for status in overview.tables],
        "would_have_held": [_would_have_held_json(held) for held in overview.would_have_held],
        "planned_changes": [_planned_change_json(change) for change in overview.planned],
        "undelivered_alerts": {route: backlog.messages for route, backlog in overview.undelivered.items()},
        "not_covered": {
            "unlisted": list(overview.not_covered.unlisted),
            "never_checked": list(overview.not_covered.never_checked),
            "selectors": list(overview.not_covered.selectors),
        },
    }


def table_status_json(status: TableStatus) -> Json:
    """One table's line of the overview."""
    return {
        "table": status.table,
        "outcome": status.outcome.value if status.outcome else None,
        "score": status.score,
        "checked_at": time_json(status.checked_at),
        "learning": list(status.learning),
        "trouble": list(status.trouble),
        "new_rows": status.new_rows,
    }


def _planned_change_json(change: PlannedChange) -> Json:
    return {
        "id": change.id,
        "tables": list(change.tables),
        "from": time_json(change.start),
        "until": time_json(change.end),
        "checks": list(change.checks),
        "learn": change.learn,
        "reason": change.reason,
        "approvers": list(change.approvers),
    }


def _would_have_held_json(held: WouldHaveHeld) -> Json:
    return {"name": held.name, "incidents": list(held.incidents), "hours": held.hours}
