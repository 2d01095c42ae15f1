"""Put what an orchestrator saw or did on an incident's record, and read it back."""

from __future__ import annotations

from typing import Any

from dw_core.approvals.identity import SYSTEM
from dw_core.approvals.reasons import clean_text
from dw_core.incidents.records import Event
from dw_core.runtime.project import Project
from dw_core.store import audit, incidents

_REMARK = "remark:"


def add_remark(
    project: Project, incident: str | None, kind: str, text: str, *, actor: str = SYSTEM, **data: Any
) -> Event:
    """Put something that an orchestrator saw or did on an incident's record. It changes no state.

    Args:
        project: From `Project.load`.
        incident: Its id, such as INC-7. With None, the remark is only on the audit trail.
        kind: A name of the caller's choosing, by which `list_remarks` finds it.
        text: What happened, in a sentence for the audit trail.
        actor: Who did it. The default is dw-gate.
        **data: Anything that JSON can hold, for the caller to read back.

    Returns:
        The audit event, with its number in `seq`.
    """
    with project.store.write() as connection:
        incident_id = None if incident is None else incidents.get(connection, incident).id
        event = Event(_REMARK + kind, project.now(), actor, clean_text(text), incident_id, {"remark": data})
        return audit.append(connection, event)


def list_remarks(project: Project, kind: str) -> list[Event]:
    """Read the remarks of one kind, of all incidents.

    Args:
        project: From `Project.load`.
        kind: As it was given to `add_remark`.

    Returns:
        Audit events, oldest first. What was passed to `add_remark` is under `data["remark"]`.
    """
    with project.store.read() as connection:
        return audit.read(connection, kind=_REMARK + kind)
