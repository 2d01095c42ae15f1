"""A person who knows better than the checks holds a table."""

from __future__ import annotations

from dataclasses import replace

from sqlalchemy.engine import Connection

from dw_core.approvals.identity import Person, require_person
from dw_core.approvals.reasons import require_reason
from dw_core.approvals.rules import authorise
from dw_core.errors import Refused
from dw_core.incidents.by_hand import open_by_hand
from dw_core.incidents.drafting import impact_of
from dw_core.incidents.incident import Incident
from dw_core.incidents.policy import Policy, approval_rules
from dw_core.incidents.records import BY_HAND
from dw_core.incidents.requests import propose
from dw_core.runtime.catalog import catalog_of, policy_for, resolve
from dw_core.runtime.ledger import audit_domain_rules
from dw_core.runtime.notes import notes_on
from dw_core.runtime.outbox import send_alerts
from dw_core.runtime.project import Project
from dw_core.runtime.repair.planning import plan_repair
from dw_core.store import incidents, warehouses
from dw_core.store.scope import scope_of


def hold(project: Project, table: str, person: Person, reason: str) -> Incident:
    """Open an incident that holds a table and all that reads it. It ends as any other does.

    It is an incident of its own, so that no approval which was given before can end it.

    Raises:
        DwError: The name is no table's, the table is held by hand already, or the person may not hold it.
    """
    reason, node = require_reason(reason), resolve(project, table)
    if node.relation is None:
        raise Refused(f"{node.id} is not a table in the warehouse. Hold a table that it reads.")
    graph, policy = catalog_of(project).graph, policy_for(project, node.id)
    _require_entitled(person, policy)
    impact, now = impact_of(graph, node.id), project.now()
    plan = plan_repair(project, open_by_hand(0, person, reason, policy, impact, (), now))

    with project.store.write() as connection:
        _require_not_held_by_hand(connection, node.id)
        audit_domain_rules(project, connection)
        warehouses.add_home_databases(connection, graph.home)
        notes = notes_on(connection, [*(reached.id for reached in impact), *graph.upstream(node.id)])
        incident = open_by_hand(incidents.next_number(connection), person, reason, policy, impact, notes, now)
        incident = replace(incident, warehouse=scope_of(connection).number)
        incident = incidents.save(connection, propose(incident, plan, now))
    send_alerts(project)
    return incident


def _require_entitled(person: Person, policy: Policy) -> None:
    """Anyone may hold where checks may. A domain that was promised no holds takes one of its approvers."""
    require_person(person, policy.services)
    if not policy.autonomy.holds:
        authorise(person, replace(approval_rules(policy), allow_self_asserted=True), escalated=False)


def _require_not_held_by_hand(connection: Connection, table: str) -> None:
    for incident in incidents.find(connection, touching=[table]):
        if any((failure.table, failure.source) == (table, BY_HAND) for failure in incident.failures):
            raise Refused(f"{table} is held by hand already. See `dw show {incident.id}`.")
