"""Open the incident for a hold that a person places."""

from __future__ import annotations

from dataclasses import replace

from sqlalchemy.engine import Connection

from dw_core.approvals.identity import Person
from dw_core.errors import Refused
from dw_core.incidents.by_hand import open_by_hand
from dw_core.incidents.drafting import impact_of
from dw_core.incidents.incident import Incident
from dw_core.incidents.records import BY_HAND
from dw_core.incidents.requests import propose
from dw_core.runtime.catalog import catalog_of, policy_for
from dw_core.runtime.ledger import audit_domain_rules
from dw_core.runtime.members.incidents import entry_of
from dw_core.runtime.notes import notes_on
from dw_core.runtime.outbox import send_alerts
from dw_core.runtime.project import Project
from dw_core.runtime.repair.planning import plan_repair
from dw_core.store import incidents, warehouses
from dw_core.store.scope import scope_of


def hold_by_hand(project: Project, table: str, person: Person, reason: str) -> Incident:
    """It is an incident of its own, so that no approval which was given before can end it.

    Raises:
        Refused: The table is held by hand already.
    """
    graph, policy = catalog_of(project).graph, policy_for(project, table)
    impact, now = impact_of(catalog_of(project).lineage, table), project.now()
    plan = plan_repair(project, open_by_hand(0, person, reason, policy, impact, (), now))

    with project.store.write() as connection:
        if earlier := held_by_hand(connection, table):
            raise Refused(f"{table} is held by hand already. See `dw show {earlier.id}`.")
        audit_domain_rules(project, connection)
        warehouses.add_home_databases(connection, graph.home)
        notes = notes_on(connection, [*(reached.id for reached in impact), *graph.upstream(table)])
        incident = open_by_hand(incidents.next_number(connection), person, reason, policy, impact, notes, now)
        incident = replace(incident, warehouse=scope_of(connection).number, member=entry_of(project))
        incident = incidents.save(connection, propose(incident, plan, now))
    send_alerts(project)
    return incident


def held_by_hand(connection: Connection, table: str) -> Incident | None:
    """The open incident in which a person holds the table, if there is one."""
    for incident in incidents.find(connection, touching=[table]):
        if any((failure.table, failure.source) == (table, BY_HAND) for failure in incident.failures):
            return incident
    return None
