"""Read the audit trail, add a remark to it, and check that it is intact."""

from __future__ import annotations

from dw_core.incidents.records import Event
from dw_core.runtime.project import Project
from dw_core.store import audit, incidents


def audit_trail(project: Project, incident: str | None = None) -> list[Event]:
    with project.store.read() as connection:
        return audit.read(connection, incident=incidents.get(connection, incident).id if incident else None)


def verify_audit(project: Project) -> list[str]:
    """What was altered. An empty list means that the trail, the incidents and their holds are intact."""
    with project.store.read() as connection:
        return [*audit.breaks(connection), *incidents.discrepancies(connection)]
