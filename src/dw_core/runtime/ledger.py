"""Reading and changing incidents. Both see them as the clock and the current rules leave them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlalchemy.engine import Connection

from dw_core.approvals.identity import SYSTEM
from dw_core.errors import Refused
from dw_core.incidents.incident import Incident
from dw_core.incidents.policy import policy_changes
from dw_core.incidents.records import Event
from dw_core.incidents.requests import up_to_date
from dw_core.names import DEFAULT_WAREHOUSE
from dw_core.runtime.members.incidents import as_shown, identify_members, member_of
from dw_core.runtime.project import Project
from dw_core.store import audit, environments, incidents, warehouses
from dw_core.store.named_values import DOMAIN_RULES
from dw_core.store.scope import Scope, scope_of, use_scope

Change = Callable[[Connection, Incident], Incident]


def get_incident(project: Project, incident: str) -> Incident:
    """Read one incident.

    Args:
        project: From `Project.load`.
        incident: Its id, such as INC-7.

    Raises:
        DwError: There is no such incident.
    """
    identify_members(project)
    with project.store.read() as connection:
        stored = incidents.get(connection, incident)
    found = replace(refreshed(project, stored), unsaved=())
    return as_shown(project, found) if project.is_whole else found


def member_for(project: Project, incident: str) -> Project:
    """The member that works on the incident with this id. A project that has none does so itself."""
    if not project.members:
        return project
    identify_members(project)
    with project.store.read() as connection:
        return member_of(project, incidents.get(connection, incident))


def list_incidents(
    project: Project, *, open_only: bool = True, touching: str | None = None, limit: int | None = None
) -> list[Incident]:
    """Read incidents, oldest first.

    Args:
        project: From `Project.load`.
        open_only: Leave out those that have ended.
        touching: Only those that reach the table or consumer with this id.
        limit: Only the newest that many.
    """
    if project.is_whole:
        return _of_all_members(project, open_only, touching, limit)
    nodes = [touching] if touching else None
    with project.store.read() as connection:
        found = incidents.find(connection, open_only=open_only, touching=nodes, limit=limit)
    return [replace(refreshed(project, incident), unsaved=()) for incident in found]


def _of_all_members(
    project: Project, open_only: bool, touching: str | None, limit: int | None
) -> list[Incident]:
    identify_members(project)
    found = {}
    for member in project.members.values():
        node = touching and member.viewpoint.translate(touching, DEFAULT_WAREHOUSE)
        for incident in list_incidents(member, open_only=open_only, touching=node, limit=limit):
            if member_of(project, incident).viewpoint.name == member.viewpoint.name:
                found[incident.number] = incident
    numbers = sorted(found)[-limit:] if limit else sorted(found)
    return [as_shown(project, found[number]) for number in numbers]


def refreshed(project: Project, incident: Incident) -> Incident:
    """A stored incident under the present time and rules. If dw.yml lacks its domain, its own rules stay."""
    is_ours = member_of(project, incident).store.known_scope.covers(incident.warehouse)
    return up_to_date(incident, project.policies if is_ours else {}, project.now())


def update_incident(project: Project, incident_id: str, change: Change) -> Incident:
    """Apply `change` under the store's write lock, and save the result. If it raises, nothing is written.

    Raises:
        Refused: The incident is in another warehouse than the project's.
    """
    return update_incidents(project, [(incident_id, change)])[0]


def update_incidents(project: Project, changes: Sequence[tuple[str, Change]]) -> list[Incident]:
    """`update_incident` for several, in one transaction. With several, a refusal names its incident."""
    updated = []
    members = [member_for(project, incident_id) for incident_id, _ in changes]
    with project.store.write() as connection:
        for member, (incident_id, change) in zip(members, changes, strict=True):
            try:
                with member.store.standing_in(connection):
                    updated.append(_update(member, connection, incident_id, change))
            except Refused as error:
                if len(changes) == 1:
                    raise
                raise Refused(f"Nothing was recorded, as {incident_id} was refused. {error}") from None
    return [as_shown(project, incident) for incident in updated] if project.is_whole else updated


def _update(project: Project, connection: Connection, incident_id: str, change: Change) -> Incident:
    stored = incidents.get(connection, incident_id)
    require_same_warehouse(connection, stored)
    if not scope_of(connection).is_identified:
        use_scope(connection, warehouses.get(connection, stored.warehouse))
    audit_domain_rules(project, connection)
    return incidents.save(connection, change(connection, refreshed(project, stored)))


def require_same_warehouse(connection: Connection, incident: Incident) -> None:
    """Refuse to act on an incident of another warehouse or environment than the transaction's."""
    scope = scope_of(connection)
    if scope.covers(incident.warehouse):
        return
    if (environment := Scope(incident.warehouse).environment) != scope.environment:
        name = environments.name_of(connection, environment)
        raise Refused(
            f"{incident.id} is in the environment {name}. Choose that with `dw --environment {name}` "
            "or DW_ENVIRONMENT."
        )
    theirs = warehouses.get(connection, incident.warehouse).name
    raise Refused(
        f"{incident.id} is in the warehouse {theirs}, and this configuration has {scope.name}. Use the one "
        f"that opened it. If the two are the same warehouse, set `warehouse_name: {theirs}` in dw.yml."
    )


def may_act_on(project: Project, incident: Incident) -> bool:
    """Whether to diagnose and rebuild it unasked. Not while the warehouse cannot be identified."""
    scope = project.store.scope()
    if project.members and member_of(project, incident) is not project:
        return False
    if not scope.is_identified and project.has_warehouse:
        return incident.warehouse == scope.number
    return scope.covers(incident.warehouse)


def audit_domain_rules(project: Project, connection: Connection) -> None:
    """Put each domain's level and approvers on the audit trail whenever they differ from the last seen."""
    for name, policy in project.policies.items():
        before = DOMAIN_RULES.get(connection, name)
        if before == policy:
            continue
        DOMAIN_RULES.put(connection, policy, name)
        if before is None:
            approvers = ", ".join(policy.approvers) or "any named person"
            text = f"Domain {name} is at {policy.autonomy.value}, decided by {approvers}."
        else:
            text = f"The rules of domain {name} changed: {policy_changes(before, policy)}."
        data = {"domain": name, "autonomy": policy.autonomy.value, "approvers": list(policy.approvers)}
        audit.append(connection, Event("domain_rules", project.now(), SYSTEM, text, data=data))


def alterations(connection: Connection) -> list[str]:
    """A sentence for each sign that the audit trail, an incident or a hold was tampered with."""
    return [*audit.breaks(connection), *incidents.discrepancies(connection)]
