"""Read the audit trail, and check that it is intact."""

from __future__ import annotations

from dw_core.incidents.records import Event
from dw_core.runtime.ledger import alterations
from dw_core.runtime.project import Project
from dw_core.store import audit, incidents


def audit_trail(project: Project, incident: str | None = None) -> list[Event]:
    """The events of one incident, or all events, oldest first."""
    with project.store.read() as connection:
        incident_id = incidents.get(connection, incident).id if incident else None
        return audit.read(connection, incident=incident_id)


def verify_audit(project: Project) -> list[str]:
    """What was altered. An empty list means that the trail, the incidents and their holds are intact."""
    with project.store.read() as connection:
        return alterations(connection)
