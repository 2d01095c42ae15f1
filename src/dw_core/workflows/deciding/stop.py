"""Stop and resume the launching of rebuilds."""

from __future__ import annotations

from dw_core.approvals.identity import Person
from dw_core.approvals.reasons import require_reason
from dw_core.incidents.records import Event
from dw_core.runtime import acts
from dw_core.runtime.outbox import send_alerts
from dw_core.runtime.project import Project
from dw_core.store import audit
from dw_core.store.named_values import REQUEST, STOP_NOTICE


def stop(project: Project, person: Person, reason: str) -> None:
    """Halt all launching of rebuilds. Anyone may, since it only makes less happen."""
    reason = require_reason(reason)
    text = f"{person.name} ({person.identity}) stopped rebuilds: {reason}"
    with project.store.write() as connection:
        STOP_NOTICE.put(connection, text)
        REQUEST.delete(connection, acts.RESUME)  # Those votes were given without this reason.
        audit.append(connection, _event(project, "stopped", person, text, reason))
    send_alerts(project)


def resume(project: Project, person: Person, reason: str, code: str | None = None) -> int:
    """Agree that rebuilds launch again. Returns how many more approvers must agree before they do."""
    reason = require_reason(reason)
    with project.store.write() as connection:
        tally = acts.vote(connection, acts.resumption(project), person, code, project.now())
        if not STOP_NOTICE.get(connection):
            REQUEST.delete(connection, acts.RESUME)
            return 0
        kind, verb = "resume_vote", "agreed to resume"
        if not tally.needed:
            kind, verb = "resumed", "resumed"
            STOP_NOTICE.delete(connection)
        voter = tally.voter
        text = f"{voter.name} ({voter.identity}) {verb} rebuilds: {reason}{tally.remainder}"
        audit.append(connection, _event(project, kind, voter, text, reason))
    send_alerts(project)
    return tally.needed


def _event(project: Project, kind: str, person: Person, text: str, reason: str) -> Event:
    data = {"reason": reason, "identity": person.identity.value}
    return Event(kind, project.now(), person.name, text, data=data)
