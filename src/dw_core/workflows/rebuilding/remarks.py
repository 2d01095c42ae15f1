"""Put what an orchestrator saw or did on an incident's record, and read it back."""

from __future__ import annotations

from typing import Any

from dw_core.approvals.identity import SYSTEM
from dw_core.incidents.decisions import clean_text
from dw_core.incidents.records import Event
from dw_core.runtime.project import Project
from dw_core.store import audit, incidents

_REMARK = "remark:"


def add_remark(
    project: Project, incident: str, kind: str, text: str, *, actor: str = SYSTEM, **data: Any
) -> Event:
    """Put something that an orchestrator saw or did on an incident's record. It changes no state."""
    with project.store.write() as connection:
        incident_id = incidents.get(connection, incident).id
        event = Event(_REMARK + kind, project.now(), actor, clean_text(text), incident_id, {"remark": data})
        return audit.append(connection, event)


def list_remarks(project: Project, kind: str) -> list[Event]:
    """The remarks of one kind, oldest first. What was passed to `add_remark` is under `data["remark"]`."""
    with project.store.read() as connection:
        return audit.read(connection, kind=_REMARK + kind)
