"""A check of a published table reads its candidate, and notes which version of it that was."""

from __future__ import annotations

from dataclasses import dataclass, replace

from sqlalchemy.engine import Connection

from dw_core.checks.publications import Candidate, PublishingRecord
from dw_core.checks.results import Outcome, Run, Window
from dw_core.config.tables import TableSettings
from dw_core.errors import UnknownName
from dw_core.incidents.incident import Incident
from dw_core.lineage.published import PublishedTable
from dw_core.runtime.project import Project
from dw_core.store.named_values import PUBLISHING
from dw_core.warehouse.base import Relation, Warehouse
from dw_core.warehouse.measure.versions import Span, Version, candidate_version, columns_digest

_ABOUT_AGE = ("freshness", "new_rows")
"""The checks that good rows come to fail just by staying as they are."""


@dataclass(frozen=True)
class CandidateSeen:
    """Read before the check. If the candidate changes during it, the version no longer matches."""

    version: Version
    columns: str

    def save(self, connection: Connection, run: Run, incident: Incident | None) -> None:
        """Record how this version did."""
        record = record_of(connection, run.table)
        rows, digest = self.version
        outcome = Outcome.ERROR if run.having(Outcome.ERROR) else run.outcome
        candidate = Candidate(digest, self.columns, rows, run.at, run.window, outcome, run.settings)
        earlier = record.candidate(run.window)
        if earlier:
            candidate = replace(candidate, published_incident=earlier.published_incident)
        if earlier and earlier.columns == self.columns:
            candidate = replace(candidate, schema_incident=earlier.schema_incident)
        if run.outcome is Outcome.FAIL and incident and incident.holding:
            candidate = replace(candidate, incident=incident.id)
            if any(result.check == "schema" for result in run.having(Outcome.FAIL)):
                candidate = replace(candidate, schema_incident=incident.id)
        release = record.release(run.window)
        is_wrong = any(result.check not in _ABOUT_AGE for result in run.having(Outcome.FAIL))
        if incident and is_wrong and release and release.candidate.version == digest:
            candidate = replace(candidate, published_incident=incident.id)
        PUBLISHING.put(connection, record.with_candidate(candidate), run.table)


def record_of(connection: Connection, table: str) -> PublishingRecord:
    """What is on record of a published table, which may be nothing yet."""
    return PUBLISHING.get(connection, table) or PublishingRecord()


def find_candidate(
    project: Project,
    warehouse: Warehouse,
    table: PublishedTable,
    settings: TableSettings,
    window: Window | None,
) -> tuple[Relation, CandidateSeen | None]:
    """What a check reads. Until there has been a candidate that is the published table, for its history."""
    try:
        relation = warehouse.describe(table.candidate)
    except UnknownName:
        with project.store.read() as connection:
            if record_of(connection, table.id).candidates:
                raise
        return warehouse.describe(table.relation), None
    if relation.refusal:  # The check itself says what to grant.
        return relation, None
    span = Span(window, settings.window, project.config.timezone)
    return relation, CandidateSeen(
        candidate_version(span.scope(warehouse, relation)), columns_digest(relation)
    )
