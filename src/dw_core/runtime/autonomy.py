"""What limits rebuilds that run by themselves: the stop switch, and each class's track record."""

from __future__ import annotations

from sqlalchemy.engine import Connection

from dw_core.incidents.incident import Incident, with_event
from dw_core.runtime.project import Project
from dw_core.store import facts


def stopped(connection: Connection) -> str | None:
    """Who stopped rebuilds and why, while they are stopped."""
    text: str | None = facts.get(connection, "stopped")
    return text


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
    return with_event(incident, f"autonomy_{kind}", project.now(), text)


def _record_name(incident: Incident) -> str:
    return f"verified {incident.policy.domain} {incident.plan.rebuild_class}"
