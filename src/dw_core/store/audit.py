"""The audit trail: append-only events, each hashed together with the one before it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.incidents.records import Event
from dw_core.store import facts
from dw_core.store.codec import from_micros, to_micros
from dw_core.store.schema import events

_HASHED = ("seq", "at", "kind", "incident", "actor", "text", "data")


class Head(NamedTuple):
    seq: int = 0
    hash: str = ""


def head(connection: Connection) -> Head:
    """Kept apart from the events, so that cutting off the newest ones shows."""
    return Head(*facts.get(connection, "audit_head") or ())


def append(connection: Connection, event: Event) -> Event:
    previous = head(connection)
    row: dict[str, Any] = {
        **{name: getattr(event, name) for name in _HASHED},
        "seq": previous.seq + 1,
        "at": to_micros(event.at),
        "text": event.text.replace("\0", " "),
        "data": json.dumps(event.data, sort_keys=True),
    }
    digest = _hash(previous.hash, row)
    connection.execute(events.insert().values(**row, hash=digest))
    facts.put(connection, "audit_head", Head(row["seq"], digest))
    return replace(event, seq=row["seq"], hash=digest)


def read(
    connection: Connection,
    *,
    incident: str | None = None,
    kind: str | None = None,
    after: int = 0,
    since: datetime | None = None,
    seqs: Sequence[int] | None = None,
) -> list[Event]:
    query = sa.select(events).where(events.c.seq > after).order_by(events.c.seq)
    if incident:
        query = query.where(events.c.incident == incident)
    if kind:
        query = query.where(events.c.kind == kind)
    if since:
        query = query.where(events.c.at >= to_micros(since))
    if seqs is not None:
        query = query.where(events.c.seq.in_(seqs))
    return [
        Event(r.kind, from_micros(r.at), r.actor, r.text, r.incident, json.loads(r.data), r.seq, r.hash)
        for r in connection.execute(query)
    ]


def hash_at(connection: Connection, seq: int) -> str | None:
    return connection.execute(sa.select(events.c.hash).where(events.c.seq == seq)).scalar()


def breaks(connection: Connection) -> Iterator[str]:
    """Every place at which the chain does not hold."""
    last = Head()
    for row in connection.execute(sa.select(events).order_by(events.c.seq)).mappings():
        if row["seq"] != last.seq + 1:
            yield f"Events {last.seq + 1} to {row['seq'] - 1} are missing."
        elif row["hash"] != _hash(last.hash, row):
            yield f"Event {row['seq']} was altered."
        last = Head(row["seq"], row["hash"])
    if last != (expected := head(connection)):
        yield f"The trail ends at event {last.seq}, which is not its recorded head (event {expected.seq})."


def _hash(previous: str, row: Any) -> str:
    return hashlib.sha256(
        json.dumps([previous, *(row[n] for n in _HASHED)], default=repr).encode()
    ).hexdigest()
