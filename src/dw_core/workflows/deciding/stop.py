"""Stop and resume the launching of rebuilds."""

from __future__ import annotations

from dw_core.approvals.identity import Person
from dw_core.errors import Refused
from dw_core.incidents.decisions import require_person, require_reason
from dw_core.incidents.records import Event
from dw_core.runtime.autonomy import stopped
from dw_core.runtime.outbox import send_alerts
from dw_core.runtime.project import Project
from dw_core.store import audit, facts


def stop(project: Project, person: Person, reason: str) -> None:
    """Halt all launching of rebuilds. Anyone may, since it only makes less happen."""
    _switch(project, "stopped", person, reason)


def resume(project: Project, person: Person, reason: str) -> None:
    require_person(person, project.config.services)
    approvers = tuple(name for p in project.policies.values() for name in (*p.approvers, *p.escalate_to))
    if approvers and all(p.approvers for p in project.policies.values()) and not person.is_among(approvers):
        raise Refused(f"{person.name} is not an approver. Ask {' or '.join(dict.fromkeys(approvers))}.")
    _switch(project, "resumed", person, reason)


def _switch(project: Project, kind: str, person: Person, reason: str) -> None:
    reason = require_reason(reason)
    text = f"{person.name} ({person.identity}) {kind} rebuilds: {reason}"
    with project.store.write() as connection:
        if kind == "resumed" and not stopped(connection):
            return
        facts.put(connection, "stopped", text if kind == "stopped" else None)
        data = {"reason": reason, "identity": person.identity.value}
        audit.append(connection, Event(kind, project.now(), person.name, text, data=data))
    send_alerts(project)
