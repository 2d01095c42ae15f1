"""Delete old observations and runs. Incidents, their evidence and the audit trail are never touched."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta

from dw_core.runtime.project import Project
from dw_core.store import incidents, observations, runs
from dw_core.store.codec import from_micros


@dataclass(frozen=True)
class Pruned:
    observations: int
    runs: int


def prune(project: Project, older_than: timedelta) -> Pruned:
    """Keeps, however old, what the next check or the verification of an open incident would learn from."""
    now = project.now()
    with project.store.read() as connection:
        sources = runs.sources(connection)
    points = checks = 0
    for table, source in sources:
        with project.store.write() as connection:  # One at a time, so that checks and gates get their turn.
            failures = (f for i in incidents.find(connection, touching=[table]) for f in i.failures)
            needed_at = min([now, *(failure.first_at for failure in failures if failure.table == table)])
            needed = runs.to_learn_from(connection, table, source, needed_at)
            before = min(now - older_than, from_micros(needed.since))
            points += observations.prune(connection, table, source, before)
            checks += runs.prune(connection, table, source, before)
    return Pruned(points, checks)
