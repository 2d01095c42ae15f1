"""What limits rebuilds that run by themselves: the stop switch, and each class's track record."""

from __future__ import annotations

from sqlalchemy.engine import Connection

from dw_core.errors import Refused
from dw_core.incidents.decisions import require_person, require_reason
from dw_core.incidents.incident import Incident, record
from dw_core.incidents.people import Person
from dw_core.incidents.records import Event
from dw_core.store import audit, facts
from dw_core.workflows.alerts import send_alerts
from dw_core.workflows.project import Project


def stop(project: Project, person: Person, reason: str) -> None:
    """Halt all launching of rebuilds. Anyone may, since it only makes less happen."""
    _switch(project, "stopped", person, reason)


def resume(project: Project, person: Person, reason: str) -> None:
    require_person(person, project.config.services)
    approvers = tuple(name for p in project.policies.values() for name in (*p.approvers, *p.escalate_to))
    if approvers and all(p.approvers for p in project.policies.values()) and not person.is_among(approvers):
        raise Refused(f"{person.name} is not an approver. Ask {' or '.join(dict.fromkeys(approvers))}.")
    _switch(project, "resumed", person, reason)


def stopped(connection: Connection) -> str | None:
    """Who stopped rebuilds and why, while they are stopped."""
    text: str | None = facts.get(connection, "stopped")
    return text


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


def verified_repairs(connection: Connection, incident: Incident) -> int:
    """How many rebuilds of this plan's class have been verified in its domain since one last failed."""
    return int(facts.get(connection, _record_name(incident)) or 0)


def keep_score(project: Project, connection: Connection, incident: Incident, *, verified: bool) -> Incident:
    before = verified_repairs(connection, incident)
    after = before + 1 if verified else 0
    facts.put(connection, _record_name(incident), after)
    policy, name = incident.policy, incident.plan.rebuild_class
    if name not in policy.automatic or (before >= policy.earned_after) == (after >= policy.earned_after):
        return incident
    kind = "earned" if verified else "lost"
    text = f"In domain {policy.domain}, the class {name} has {kind} the right to run by itself."
    return record(incident, f"autonomy_{kind}", project.now(), text)


def _record_name(incident: Incident) -> str:
    return f"verified {incident.policy.domain} {incident.plan.rebuild_class}"
