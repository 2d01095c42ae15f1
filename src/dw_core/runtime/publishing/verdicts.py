"""Whether a candidate may be published: what its check, the approvers and the holds say."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy.engine import Connection

from dw_core.checks.publications import Build, Candidate, PendingPublication, PublishingRecord
from dw_core.checks.results import Outcome
from dw_core.incidents.incident import Incident, State
from dw_core.runtime.catalog import Catalog
from dw_core.runtime.gates.windows import WindowReach
from dw_core.runtime.project import Project
from dw_core.runtime.publishing.candidates import record_of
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
        lineage = [build.table, *catalog.lineage.upstream(build.table)]
        for hold in with_inherited(holds.on(connection, lineage), inherited, lineage):
            if hold in found or hold.awaits_publication:
                continue
            if hold.incident:
                incident = incidents.as_named_here(connection, hold.incident)
                if _lets_own_rebuild_publish(incident, pending.run_id, catalog, build.table):
                    continue
                if build.window and not WindowReach.of(project, catalog, incident).reaches(
                    build.table, build.window
                ):
                    continue
            found.append(hold)
    return tuple(found)


def with_bad_inputs(catalog: Catalog, connection: Connection, build: Build, found: Sequence[str]) -> Build:
    """The build, noting in which of the `found` incidents a table above it has failed."""
    candidate = record_of(connection, build.table).candidate(build.window)
    if candidate is None:
        return build
    upstream = set(catalog.lineage.upstream(build.table))
    bad_inputs = list(build.bad_inputs) if build.kept_version == candidate.version else []
    for incident_id in found:
        failed = incidents.as_named_here(connection, incident_id).tables
        if incident_id not in bad_inputs and not upstream.isdisjoint(failed):
            bad_inputs.append(incident_id)
    return replace(build, bad_inputs=tuple(bad_inputs), kept_version=candidate.version)


def repaired_since(connection: Connection, build: Build, candidate: Candidate) -> list[str]:
    """The incidents that were repaired above a candidate, which was made before that and not again."""
    if candidate.version != build.kept_version:
        return []
    repaired = []
    for incident_id in build.bad_inputs:
        incident = incidents.as_named_here(connection, incident_id)
        was_rebuilt = any(build.table in each.tables and each.succeeded for each in incident.rebuilds)
        if incident.state in (State.RESOLVED, State.RECOVERED) and not was_rebuilt:
            repaired.append(incident_id)
    return repaired


def _was_let_through(incident: Incident, table: str) -> bool:
    if incident.state in (State.ACCEPTED, State.RELEASED):
        return True
    return any(settled.failure.table == table for settled in incident.settled)


def _lets_own_rebuild_publish(incident: Incident, run_id: str | None, catalog: Catalog, table: str) -> bool:
    """As at a gate: once the checks pass in a rebuild, its run goes on to the readers.

    A failed table that is made from the published rows, as no dbt model is, can pass only after this.
    """
    rebuild = incident.active_rebuild
    if rebuild is None or rebuild.run_id != run_id:
        return False
    graph = catalog.graph
    outside_dbt = [each for each in graph.downstream(table) if not graph.nodes[each].selector]
    made_from_it = {*outside_dbt, *graph.downstream(*outside_dbt)}
    return all(failure.passing or failure.table in made_from_it for failure in incident.failures)
