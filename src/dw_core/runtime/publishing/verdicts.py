"""Whether a candidate may be published: what its check, the approvers and the holds say."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy.engine import Connection

from dw_core.checks.publications import Build, Candidate, PendingPublication, PublishingRecord
from dw_core.checks.results import Outcome
from dw_core.incidents.incident import Incident, State
from dw_core.runtime.catalog import Catalog
from dw_core.runtime.gates.windows import WindowReach
from dw_core.runtime.project import Project
from dw_core.runtime.renames.succession import inherited_holds, with_inherited
from dw_core.store import holds, incidents
from dw_core.store.holds import Hold

REPEAT_WITHIN = timedelta(hours=1)
"""For so long, asking again to publish a build that a person let through does not judge it again."""


def needs_no_check(
    connection: Connection,
    record: PublishingRecord,
    build: Build,
    declared: dict[str, Any] | None,
    now: datetime,
    is_repeat: bool,
) -> bool:
    """Whether the verdict on record answers for this build, if the candidate has not changed since."""
    candidate = record.candidate(build.window)
    if candidate is None or candidate.outcome is Outcome.ERROR:
        return False
    if candidate.incident is None:
        return candidate.at >= build.at and candidate.declared == declared
    if not _was_let_through(incidents.get(connection, candidate.incident), build.table):
        return False
    if record.last is None or record.last.candidate != candidate:
        return True
    return candidate.at >= build.at or (is_repeat and now - record.last.published_at < REPEAT_WITHIN)


def may_alter(connection: Connection, table: str, candidate: Candidate) -> bool:
    """Whether an approver has accepted or released this candidate's columns."""
    if candidate.schema_incident is None:
        return False
    return _was_let_through(incidents.get(connection, candidate.schema_incident), table)


def holds_against(
    project: Project, catalog: Catalog, connection: Connection, pending: PendingPublication
) -> tuple[Hold, ...]:
    """The holds that would stop a reader of these builds, and so keep them from being published."""
    found: list[Hold] = []
    inherited = inherited_holds(connection, catalog.succession)
    for build in pending.builds:
        lineage = [build.table, *catalog.graph.upstream(build.table)]
        for hold in with_inherited(holds.on(connection, lineage), inherited, lineage):
            if hold in found or hold.awaits_publication:
                continue
            if hold.incident:
                incident = incidents.get(connection, hold.incident)
                if _is_proved_by_own_rebuild(incident, pending.run_id):
                    continue
                if build.window and not WindowReach.of(project, catalog, incident).reaches(
                    build.table, build.window
                ):
                    continue
            found.append(hold)
    return tuple(found)


def _was_let_through(incident: Incident, table: str) -> bool:
    if incident.state in (State.ACCEPTED, State.RELEASED):
        return True
    return any(settled.failure.table == table for settled in incident.settled)


def _is_proved_by_own_rebuild(incident: Incident, run_id: str | None) -> bool:
    """As at a gate: once the checks pass in a rebuild, its run goes on to the readers."""
    rebuild = incident.active_rebuild
    return rebuild is not None and rebuild.run_id == run_id and incident.passing
