"""Incidents. Saving one commits its state, its holds and its audit events together."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.errors import DwError, UnknownName
from dw_core.incidents.failures import headline
from dw_core.incidents.incident import Incident, State
from dw_core.store import audit, holds
from dw_core.store.codec import batches, decode, encode, fetch
from dw_core.store.schema import events, incident_nodes, incidents

_UNFINISHED = [state.value for state in (State.OPEN, State.APPROVED, State.REBUILDING, State.VERIFYING)]


def next_number(connection: Connection) -> int:
    return (connection.execute(sa.select(sa.func.max(incidents.c.number))).scalar() or 0) + 1


def get(connection: Connection, incident_id: str) -> Incident:
    match = re.fullmatch(r"(?:inc-?)?(\d{1,9})", incident_id.strip().lower())
    query = sa.select(incidents.c.body).where(incidents.c.number == (int(match[1]) if match else 0))
    if body := connection.execute(query).scalar():
        return decode(Incident, body)
    raise UnknownName(f'No incident "{incident_id}". `dw incidents --all` lists them.')


def find(
    connection: Connection,
    *,
    open_only: bool = True,
    touching: Sequence[str] | None = None,
    limit: int | None = None,
) -> list[Incident]:
    """Oldest first; with `limit`, the newest that many."""
    query = sa.select(incidents.c.number, incidents.c.body).order_by(incidents.c.number.desc()).limit(limit)
    if open_only:
        query = query.where(incidents.c.state.in_(_UNFINISHED))
    queries = [query]
    if touching is not None:
        numbers = sa.select(incident_nodes.c.incident)
        queries = [
            query.where(incidents.c.number.in_(numbers.where(incident_nodes.c.node.in_(batch))))
            for batch in batches(touching)
        ]
    bodies = {number: body for query in queries for number, body in fetch(connection, query)}
    return [decode(Incident, bodies[number]) for number in sorted(bodies)[-(limit or 0) :]]


def failing(connection: Connection, table: str) -> Incident | None:
    """The open incident in which the table itself failed, not one that only reaches it."""
    return next((i for i in find(connection, touching=[table]) if table in i.tables), None)


def save(connection: Connection, incident: Incident) -> Incident:
    """Every change comes with an event, so an incident without one has nothing to save."""
    if not incident.unsaved:
        return incident
    body = encode(incident)
    row = {"state": incident.state.value, "body": body}
    if not connection.execute(
        incidents.update().where(incidents.c.number == incident.number).values(row)
    ).rowcount:
        connection.execute(incidents.insert().values(number=incident.number, **row))

    touched = {*(r.id for r in incident.impact), *(incident.diagnosis.origins if incident.diagnosis else ())}
    listed = sa.select(incident_nodes.c.node).where(incident_nodes.c.incident == incident.number)
    if new := touched.difference(connection.execute(listed).scalars()):
        connection.execute(incident_nodes.insert(), [{"node": n, "incident": incident.number} for n in new])

    held = _held_by(incident)
    if not held:
        holds.lift(connection, incident.id)
    elif held != holds.nodes_of(connection, incident.id):
        first = incident.failures[0]
        detail = headline(first.results) + (f", in the window {first.window}" if first.window else "")
        holds.put(connection, incident.id, held, first.table, detail, incident.number)

    *earlier, last = incident.unsaved
    # The last event vouches for the whole record, so an edit to the record shows like an edit to the trail.
    for event in (*earlier, replace(last, data={**last.data, "record": _digest(body)})):
        audit.append(connection, event)
    return replace(incident, unsaved=())


def discrepancies(connection: Connection) -> Iterator[str]:
    """Where the incidents and holds differ from what the trail vouches for."""
    vouched: dict[str, str] = {}
    trail = sa.select(events.c.incident, events.c.data).where(events.c.incident.is_not(None))
    for incident_id, data in fetch(connection, trail.order_by(events.c.seq)):
        try:
            vouched[incident_id] = json.loads(data)["record"]
        except (ValueError, KeyError, TypeError):
            continue
    for number, state, body in fetch(connection, sa.select(incidents)):
        incident_id = f"INC-{number}"
        try:
            incident = decode(Incident, body) if vouched.pop(incident_id, None) == _digest(body) else None
        except DwError:
            incident = None
        if incident is None or state != incident.state.value:
            yield f"The record of {incident_id} was altered."
        elif _held_by(incident) != holds.nodes_of(connection, incident_id):
            yield f"The holds of {incident_id} were altered."
    yield from (f"The record of {incident_id} is missing." for incident_id in vouched)


def _held_by(incident: Incident) -> set[str]:
    return {r.id for r in incident.impact if r.held} if incident.holding and not incident.closed else set()


def _digest(body: str) -> str:
    return hashlib.sha256(str(body).encode()).hexdigest()
