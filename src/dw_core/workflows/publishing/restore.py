"""An approver has a published table's previous version put back."""

from __future__ import annotations

from dataclasses import replace

from sqlalchemy.engine import Connection

from dw_core.approvals.identity import Person
from dw_core.approvals.reasons import require_reason
from dw_core.errors import Refused
from dw_core.incidents.incident import Incident
from dw_core.incidents.records import Event
from dw_core.runtime import acts
from dw_core.runtime.by_hand import held_by_hand, hold_by_hand
from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.examine import settings_of
from dw_core.runtime.members.incidents import as_shown
from dw_core.runtime.members.names import locate
from dw_core.runtime.outbox import alerts_grouped
from dw_core.runtime.project import Project
from dw_core.runtime.publishing.candidates import record_of
from dw_core.runtime.publishing.commit import Changed, TableWrite, commit_all
from dw_core.runtime.publishing.restoring import Restoration, restoration_of
from dw_core.store import audit
from dw_core.warehouse.measure.versions import Span


def restore(
    project: Project, table: str, person: Person, reason: str, code: str | None = None
) -> Incident | int:
    """Agree to undo a table's last publication. Returns its incident, or how many more approvers must agree.

    The table is held first. Its candidate has passed the checks, and would otherwise be published again.

    Raises:
        DwError: The person is no approver, there is no previous version, or it cannot be written.
    """
    project, table = locate(project, table)
    restoration, reason = restoration_of(project, table), require_reason(reason)
    table = restoration.table.id
    with alerts_grouped(project):
        with project.store.write() as connection:
            tally = acts.vote(connection, restoration.act, person, code, project.now())
            _audit_vote(project, connection, restoration, tally, reason)
            incident = held_by_hand(connection, table)
        if tally.needed:
            return tally.needed
        incident = incident or hold_by_hand(project, table, tally.voter, reason)
        _put_back(project, restoration, tally.voter)
    return as_shown(project, incident)


def _audit_vote(
    project: Project, connection: Connection, restoration: Restoration, tally: acts.Tally, reason: str
) -> None:
    voter, table = tally.voter, restoration.table.id
    text = f"{voter.name} ({voter.identity}) agreed to put back the previous version of {table}: {reason}"
    data = {"table": table, "domain": restoration.act.rules.domain, "identity": voter.identity.value}
    audit.append(
        connection, Event("restore_vote", project.now(), voter.name, text + tally.remainder, data=data)
    )


def _put_back(project: Project, restoration: Restoration, person: Person) -> None:
    table, release = restoration.table, restoration.release
    settings = settings_of(project, catalog_of(project).graph.nodes[table.id], release.candidate.declared)
    span = Span(release.candidate.window, settings.window, project.config.timezone)
    rows = replace(release.candidate, version=release.previous or "", incident=None)

    def require_still_last(connection: Connection) -> None:
        if record_of(connection, table.id).last != release:
            raise Changed

    write = TableWrite(table, rows, span, may_alter=True, restored_by=person.name)
    try:
        commit_all(project, [write], confirm=require_still_last, conclude=lambda _: None)
    except Changed:
        raise Refused(
            f"The copy of the previous version of {table.id} has changed, so nothing was put back. "
            "The table stays held. See `dw audit` for what was published."
        ) from None
