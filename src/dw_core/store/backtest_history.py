"""History that a backtest stored. It lies beside real observations, and never in place of one."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.checks.inputs import SeriesHistory
from dw_core.checks.results import Outcome, Series
from dw_core.incidents.records import Point
from dw_core.store import tables
from dw_core.store.codec import batches, fetch, to_micros
from dw_core.store.observations import KEPT, KEPT_SHIFT, point_of, register
from dw_core.store.runs import KEPT_FOR
from dw_core.store.schema import observations, runs

_is_kept = observations.c.outcome.in_([KEPT, KEPT_SHIFT])


def observed(connection: Connection, table: str, since: datetime) -> dict[Series, list[Point]]:
    """What real checks have seen from a time on, oldest first."""
    number = tables.number_of(connection, table)
    if number is None:
        return {}
    keys = {n: key for key, n in register(connection, number, ()).items()}
    query = sa.select(observations).where(
        observations.c.table_number == number, observations.c.at >= to_micros(since), ~_is_kept
    )
    found = defaultdict(list)
    for row in fetch(connection, query.order_by(observations.c.at)):
        found[keys[row.series_number]].append(point_of(row))
    return dict(found)


def save(
    connection: Connection, table: str, relation: str, pasts: Mapping[Series, SeriesHistory], now: datetime
) -> None:
    """Replaces what was kept for these series. A point at the time of a real one is refused by the key."""
    number = tables.register(connection, table, relation)
    numbers = register(connection, number, pasts)
    earlier = observations.delete().where(observations.c.table_number == number, _is_kept)
    for batch in batches([numbers[key] for key in pasts]):
        connection.execute(earlier.where(observations.c.series_number.in_(batch)))
    times: set[tuple[str, int]] = set()
    for key, past in pasts.items():
        place = {"table_number": number, "series_number": numbers[key]}
        rows = [
            {
                **place,
                "at": to_micros(at),
                "value": value,
                "outcome": KEPT_SHIFT if at in past.accepted else KEPT,
            }
            for at, value in past.points
        ]
        connection.execute(observations.insert(), rows)
        times.update((KEPT_FOR + key.source, to_micros(at)) for at, _ in past.points)
    listed = fetch(connection, sa.select(runs.c.source, runs.c.at).where(_kept_runs(table)))
    run = {"table_id": table, "checked_at": to_micros(now), "outcome": Outcome.LEARNING.value}
    if new := times.difference(map(tuple, listed)):
        connection.execute(runs.insert(), [{**run, "source": source, "at": at} for source, at in new])


def forget(connection: Connection, table: str) -> int:
    """Returns how many points there were."""
    connection.execute(runs.delete().where(_kept_runs(table)))
    own = observations.c.table_number == tables.number_of(connection, table)
    return int(connection.execute(observations.delete().where(own, _is_kept)).rowcount)


def _kept_runs(table: str) -> sa.ColumnElement[bool]:
    return sa.and_(runs.c.table_id == table, runs.c.source.startswith(KEPT_FOR))
