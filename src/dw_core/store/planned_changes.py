"""The changes that approvers have announced. The audit trail has them for good."""

from __future__ import annotations

from datetime import datetime, timedelta

from sqlalchemy.engine import Connection

from dw_core.incidents.planned_changes import PlannedChange
from dw_core.store.named_values import PLANNED_CHANGES

KEPT_FOR = timedelta(days=2 * 366)
"""A window within a change may be checked again long after it, and a change may be planned a year ahead."""
_KEY = "of this warehouse"


def every(connection: Connection) -> list[PlannedChange]:
    """This warehouse's planned changes, also those that are over, newest first."""
    return PLANNED_CHANGES.get(connection, _KEY) or []


def unfinished(connection: Connection, now: datetime) -> tuple[PlannedChange, ...]:
    """Those that are in force or still to come."""
    return tuple(change for change in every(connection) if change.end > now)


def save(connection: Connection, change: PlannedChange) -> None:
    """Store a change, in place of the one with its number. Those that ended long before it began go."""
    kept = [change]
    for other in every(connection):
        if other.number != change.number and other.end > change.start - KEPT_FOR:
            kept.append(other)
    PLANNED_CHANGES.put(connection, sorted(kept, key=lambda each: -each.number), _KEY)
