"""The audit trail: append-only events, each hashed together with the one before it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.incidents.records import Event
from dw_core.store.codec import fetch_among, from_micros, pages, to_micros
from dw_core.store.named_values import AUDIT_HEAD
from dw_core.store.named_values import Head as Head
from dw_core.store.schema import events
from dw_core.store.scope import UNKNOWN, scope_of

_HASHED = ("seq", "at", "kind", "incident", "actor", "text", "data")


def head(connection: Connection) -> Head:
    """The newest event's number and hash. It is stored apart, so that cutting off the trail's end shows."""
    return AUDIT_HEAD.get(connection) or Head()


def append(connection: Connection, event: Event) -> Event:
    """Add an event to the trail, and return it with its number and hash.

    An event about a table or a domain is marked with the warehouse, unless it has an incident, which tells.
    Any other is marked with the environment alone.
    """
    return append_all(connection, [event])[0]


def append_all(connection: Connection, new: Sequence[Event]) -> list[Event]:
    """`append` for several, in as many statements as for one."""
    if not new:
        return []
    scope, previous = scope_of(connection), head(connection)
    rows, appended = [], []
    for event in new:
        number = (
            scope.number if "table" in event.data or "domain" in event.data else scope.number_for(UNKNOWN)
        )
        data = {**event.data, "warehouse": number} if number != UNKNOWN and not event.incident else event.data
        row = {
            "seq": previous.seq + 1,
            "at": to_micros(event.at),
            "kind": event.kind,
            "incident": event.incident,
            "actor": event.actor,
            "text": event.text.replace("\0", " "),
            "data": json.dumps(data, sort_keys=True),
        }
        previous = Head(previous.seq + 1, _hash(previous.hash, row))
        rows.append({**row, "hash": previous.hash})
        appended.append(replace(event, data=data, seq=previous.seq, hash=previous.hash))
    connection.execute(events.insert(), rows)
    AUDIT_HEAD.put(connection, previous)
    return appended


def read(
    connection: Connection,
    *,
    incident: str | None = None,
    kind: str | None = None,
    after: int = 0,
    since: datetime | None = None,
    seqs: Sequence[int] | None = None,
) -> list[Event]:
    """The events that meet every condition given, oldest first. `after` is an event's number."""
    query = sa.select(events).where(events.c.seq > after).order_by(events.c.seq)
    if incident:
        query = query.where(events.c.incident == incident)
    if kind:
        query = query.where(events.c.kind == kind)
    if since:
        query = query.where(events.c.at >= to_micros(since))
    if seqs is not None:
        query = query.where(events.c.seq.in_(seqs))
    return [_event_of(row) for row in connection.execute(query)]


def hash_at(connection: Connection, seq: int) -> str | None:
    """The hash of one event, if the trail has it."""
    return connection.execute(sa.select(events.c.hash).where(events.c.seq == seq)).scalar()


def breaks(connection: Connection) -> Iterator[str]:
    """A sentence for each place at which the chain of hashes is broken."""
    last = Head()
    for stored in chain.from_iterable(pages(connection, events)):
        row = stored._mapping
        if row["seq"] != last.seq + 1:
            yield f"Events {last.seq + 1} to {row['seq'] - 1} are missing."
        elif row["hash"] != _hash(last.hash, row):
            yield f"Event {row['seq']} was altered."
        last = Head(row["seq"], row["hash"])
    expected = head(connection)
    if last != expected:
        yield f"The trail ends at event {last.seq}, which is not its recorded head (event {expected.seq})."


def are_intact(connection: Connection, some: Sequence[Event]) -> bool:
    """Whether each of these events still follows from the one before it in the trail."""
    seqs = [event.seq for event in some]
    with_previous = sorted({*seqs, *(seq - 1 for seq in seqs)})
    rows = {row.seq: row for row in fetch_among(connection, sa.select(events), events.c.seq, with_previous)}
    for seq in seqs:
        previous_hash = rows[seq - 1].hash if seq - 1 in rows else ""
        if rows[seq].hash != _hash(previous_hash, rows[seq]._mapping):
            return False
    return True


def _event_of(row: Any) -> Event:
    at, data = from_micros(row.at), json.loads(row.data)
    return Event(row.kind, at, row.actor, row.text, row.incident, data, row.seq, row.hash)


def _hash(previous: str, row: Any) -> str:
    values = [row[name] for name in _HASHED]
    return hashlib.sha256(json.dumps([previous, *values], default=repr).encode()).hexdigest()
