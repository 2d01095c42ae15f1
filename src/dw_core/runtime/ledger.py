"""Reading and changing incidents. Both see them as the clock and the current rules leave them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from sqlalchemy.engine import Connection

from dw_core.approvals.identity import SYSTEM
from dw_core.incidents.incident import Incident
from dw_core.incidents.policy import Policy, policy_changes
from dw_core.incidents.records import Event
from dw_core.incidents.requests import up_to_date
from dw_core.runtime.project import Project
from dw_core.store import audit, facts, incidents
from dw_core.store.codec import decode, encode


def get_incident(project: Project, incident: str) -> Incident:
    with project.store.read() as connection:
        return replace(refreshed(project, incidents.get(connection, incident)), unsaved=())


def list_incidents(
    project: Project, *, open_only: bool = True, touching: str | None = None, limit: int | None = None
) -> list[Incident]:
    """Oldest first. `touching` is the id of a table or consumer that they reach. `limit` keeps the newest."""
    with project.store.read() as connection:
        found = incidents.find(
            connection, open_only=open_only, touching=[touching] if touching else None, limit=limit
        )
    return [replace(refreshed(project, incident), unsaved=()) for incident in found]


def refreshed(project: Project, incident: Incident) -> Incident:
    """A configuration that lacks the incident's domain leaves the incident's own rules in force."""
    return up_to_date(incident, project.policies, project.now())


def update_incident(
    project: Project, incident_id: str, rule: Callable[[Connection, Incident], Incident]
) -> Incident:
    """Apply `rule` under the store's write lock. If it raises, nothing is written."""
    with project.store.write() as connection:
        record_rules(project, connection)
        incident = refreshed(project, incidents.get(connection, incident_id))
        return incidents.save(connection, rule(connection, incident))


def record_rules(project: Project, connection: Connection) -> None:
    """Put each domain's level and approvers on the record whenever they differ from the last seen."""
    for name, policy in project.policies.items():
        stored = facts.get(connection, f"rules {name}")
        if stored == encode(policy):
            continue
        facts.put(connection, f"rules {name}", encode(policy))
        if stored is None:
            approvers = ", ".join(policy.approvers) or "any named person"
            text = f"Domain {name} is at {policy.autonomy.value}, decided by {approvers}."
        elif changes := policy_changes(decode(Policy, stored), policy):
            text = f"The rules of domain {name} changed: {changes}."
        else:
            continue
        data = {"domain": name, "autonomy": policy.autonomy.value, "approvers": list(policy.approvers)}
        audit.append(connection, Event("domain_rules", project.now(), SYSTEM, text, data=data))
