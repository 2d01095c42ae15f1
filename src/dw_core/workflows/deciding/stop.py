"""Stop and resume the launching of rebuilds."""

from __future__ import annotations

from dw_core.approvals.identity import Person, require_person
from dw_core.approvals.reasons import require_reason
from dw_core.errors import Refused
from dw_core.incidents.records import Event
from dw_core.runtime.outbox import send_alerts
from dw_core.runtime.project import Project
from dw_core.store import audit
from dw_core.store.named_values import STOP_NOTICE


def stop(project: Project, person: Person, reason: str) -> None:
    """Halt all launching of rebuilds. Anyone may, since it only makes less happen."""
    event = _event(project, "stopped", person, reason)
    with project.store.write() as connection:
        STOP_NOTICE.put(connection, event.text)
        audit.append(connection, event)
    send_alerts(project)


def resume(project: Project, person: Person, reason: str) -> None:
    """Let rebuilds launch again. This takes an approver of any domain."""
    _require_any_approver(project, person)
    event = _event(project, "resumed", person, reason)
    with project.store.write() as connection:
        if not STOP_NOTICE.get(connection):
            return
        STOP_NOTICE.delete(connection)
        audit.append(connection, event)
    send_alerts(project)


def _require_any_approver(project: Project, person: Person) -> None:
    require_person(person, project.config.services)
    approvers: tuple[str, ...] = ()
    for policy in project.policies.values():
        if not policy.approvers:  # In that domain any named person decides.
            return
        approvers += (*policy.approvers, *policy.escalate_to)
    if approvers and not person.is_among(approvers):
        raise Refused(f"{person.name} is not an approver. Ask {' or '.join(dict.fromkeys(approvers))}.")


def _event(project: Project, kind: str, person: Person, reason: str) -> Event:
    reason = require_reason(reason)
    text = f"{person.name} ({person.identity}) {kind} rebuilds: {reason}"
    data = {"reason": reason, "identity": person.identity.value}
    return Event(kind, project.now(), person.name, text, data=data)
