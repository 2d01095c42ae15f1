"""How a project stands, as `dw status` shows it."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from dw_core.checks.results import Outcome
from dw_core.incidents.incident import Incident
from dw_core.store import outbox
from dw_core.store.holds import Hold


@dataclass(frozen=True)
class TableStatus:
    """From the latest run of each of the table's sources of results."""

    table: str
    outcome: Outcome | None = None
    """None if it was never checked."""
    score: int | None = None
    checked_at: datetime | None = None
    learning: tuple[str, ...] = ()
    trouble: tuple[str, ...] = ()


@dataclass(frozen=True)
class WouldHaveHeld:
    name: str
    incidents: tuple[str, ...]
    hours: float


@dataclass(frozen=True)
class Overview:
    stopped: str | None
    incidents: tuple[Incident, ...]
    unchecked: tuple[Hold, ...]
    """The checks that could not run, and that readers wait for."""
    tables: tuple[TableStatus, ...]
    would_have_held: tuple[WouldHaveHeld, ...]
    undelivered: dict[str, outbox.Backlog]
