"""Delete old observations and runs. Incidents, their evidence and the audit trail are never touched."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy.engine import Connection

from dw_core.checks.results import OWN_CHECKS
from dw_core.runtime.members.incidents import stored_members
from dw_core.runtime.project import Project
from dw_core.store import incidents, loads, observations, runs
from dw_core.store.codec import from_micros


@dataclass(frozen=True)
class Pruned:
    """How much was deleted."""

    observations: int
    runs: int


def prune(project: Project, older_than: timedelta) -> Pruned:
    """Delete old history, but never what the next check, or an open incident's verification, learns from."""
    if project.is_whole:
        each = [prune(member, older_than) for member in stored_members(project)]
        return Pruned(sum(part.observations for part in each), sum(part.runs for part in each))
    now = project.now()
    with project.store.read() as connection:
        sources = runs.sources(connection)
    deleted_points = deleted_runs = 0
    for table, source in sources:
        with project.store.write() as connection:  # One at a time, so that checks and gates get their turn.
            needed = runs.learning_period(connection, table, source, _earliest_check(connection, table, now))
            before = min(now - older_than, from_micros(needed.since))
            deleted_points += observations.prune(connection, table, source, before)
            deleted_runs += runs.prune(connection, table, source, before)
            if source == OWN_CHECKS:
                loads.prune(connection, table, before)
    return Pruned(deleted_points, deleted_runs)


def _earliest_check(connection: Connection, table: str, now: datetime) -> datetime:
    """The earliest logical time for which the table may yet be checked: now, or an open failure's."""
    earliest = now
    for incident in incidents.find(connection, touching=[table]):
        for failure in incident.failures:
            if failure.table == table:
                earliest = min(earliest, failure.first_at)
    return earliest
