"""What incidents at L1 would have held. Each is added up as it ends, so that none is read again."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.incidents.incident import Incident
from dw_core.store.codec import fetch, to_micros
from dw_core.store.schema import l1_spans, l1_totals
from dw_core.store.scope import claim, own_names, stored_name

_Span = tuple[int, int]
"""When an incident opened and ended, as the store holds times."""


class Total(NamedTuple):
    """The incidents that would have held one consumer or table."""

    incidents: int
    time: timedelta
    """For how long any of them was open. Overlaps count once."""
    numbers: list[int]
    """Their numbers, oldest first, or as many as were asked for."""


def add(connection: Connection, ended: Incident) -> None:
    """Count an incident at L1 that has ended. Counting it again changes nothing."""
    assert ended.closed_at
    span = to_micros(ended.opened_at), to_micros(ended.closed_at)
    for name in [claim(connection, name) for name in _names(ended)]:
        counted = sa.select(l1_spans).where(l1_spans.c.name == name, l1_spans.c.incident == ended.number)
        if fetch(connection, counted):
            continue
        micros = _time_not_counted(connection, name, [span])
        row = {"name": name, "incident": ended.number, "opened_at": span[0], "closed_at": span[1]}
        connection.execute(l1_spans.insert().values(row))
        raised = {"incidents": l1_totals.c.incidents + 1, "micros": l1_totals.c.micros + micros}
        if not connection.execute(l1_totals.update().where(l1_totals.c.name == name).values(raised)).rowcount:
            connection.execute(l1_totals.insert().values(name=name, incidents=1, micros=micros))


def read(
    connection: Connection, still_open: Sequence[Incident], now: datetime, most_numbers: int | None
) -> dict[str, Total]:
    """The totals by name, with the incidents at L1 that are still open counted up to `now`."""
    open_spans: dict[str, dict[int, _Span]] = defaultdict(dict)
    for incident in still_open:
        for name in _names(incident):
            open_spans[name][incident.number] = to_micros(incident.opened_at), to_micros(now)
    stored = {row.name: (row.incidents, row.micros) for row in fetch(connection, sa.select(l1_totals))}
    ended = {name: stored[key] for key, name in own_names(connection, list(stored)).items()}

    totals = {}
    for name in {*ended, *open_spans}:
        count, micros = ended.get(name, (0, 0))
        spans, key = open_spans[name], stored_name(connection, name)
        if spans:
            micros += _time_not_counted(connection, key, list(spans.values()))
        oldest = sa.select(l1_spans.c.incident).where(l1_spans.c.name == key).order_by(l1_spans.c.incident)
        numbers = sorted([*connection.execute(oldest.limit(most_numbers)).scalars(), *spans])
        totals[name] = Total(count + len(spans), timedelta(microseconds=micros), numbers[:most_numbers])
    return totals


def _names(incident: Incident) -> Sequence[str]:
    """The consumers that it would have held, or its failing tables where none is registered."""
    consumers = [node.id for node in incident.impact if node.consumer and node.held]
    return consumers or incident.tables


def _time_not_counted(connection: Connection, name: str, spans: list[_Span]) -> int:
    """How much of `spans` no ended incident covers."""
    earliest, _ = min(spans)
    query = sa.select(l1_spans.c.opened_at, l1_spans.c.closed_at)
    overlapping = query.where(l1_spans.c.name == name, l1_spans.c.closed_at > earliest)
    counted = [(opened_at, closed_at) for opened_at, closed_at in fetch(connection, overlapping)]
    return _time_covered(counted + spans) - _time_covered(counted)


def _time_covered(spans: list[_Span]) -> int:
    if not spans:
        return 0
    total, (counted_until, _) = 0, min(spans)
    for opened_at, closed_at in sorted(spans):
        start = max(opened_at, counted_until)
        counted_until = max(closed_at, start)
        total += counted_until - start
    return total
