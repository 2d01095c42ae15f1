"""Notice an incident's finished steps, and queue its rebuild."""

from __future__ import annotations

from sqlalchemy.engine import Connection

from dw_core.approvals.identity import SYSTEM, Identity, Person
from dw_core.errors import DwError
from dw_core.incidents import rebuilds
from dw_core.incidents.decisions import mark_done
from dw_core.incidents.incident import Incident, State
from dw_core.runtime.autonomy import stopped, verified_repairs
from dw_core.runtime.ledger import update_incident
from dw_core.runtime.project import Project
from dw_core.runtime.repair.planning import arrived_steps


def advance(project: Project, seen: Incident) -> Incident:
    """Notice the steps that are done, and queue the rebuild if nothing else is awaited."""
    if not seen.holding or seen.state not in (State.OPEN, State.APPROVED):
        return seen
    try:
        arrived = arrived_steps(project, seen) if seen.waiting_steps else []
    except DwError:  # What cannot be seen has not arrived. A person can still mark it.
        arrived = []

    def rule(connection: Connection, incident: Incident) -> Incident:
        now = project.now()
        for step in incident.waiting_steps:
            if step in arrived and not incident.closed:
                incident = mark_done(incident, step.id, Person(SYSTEM, Identity.SERVICE), now)
        if stopped(connection):
            return incident
        return rebuilds.start_rebuild(incident, now, verified_repairs(connection, incident))

    # This is polled, so find out without the write lock whether there is anything to do.
    with project.store.read() as connection:
        if not rule(connection, seen).unsaved:
            return seen
    return update_incident(project, seen.id, rule)
