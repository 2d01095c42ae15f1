"""When each table was checked. Only the latest run of each source keeps its full results."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.baselines.history import LOOKBACK
from dw_core.checks.results import Outcome, Run
from dw_core.store.codec import batches, decode, encode, fetch, from_micros, to_micros
from dw_core.store.schema import runs

FEWEST_RUNS, MOST_RUNS = 31, 1500
KEPT_FOR = "kept for "
"""Leads the source of a backtest's runs. Baselines learn from those, and nothing takes them for checks."""


def save(connection: Connection, run: Run) -> bool:
    """Returns whether this is now the latest run, rather than a backfill."""
    own = sa.and_(runs.c.table_id == run.table, runs.c.source == run.source)
    at = to_micros(run.at)
    newest = connection.execute(sa.select(sa.func.max(runs.c.at)).where(own)).scalar()
    is_latest = newest is None or at >= newest
    connection.execute(runs.delete().where(own, runs.c.at == at))
    if is_latest:
        connection.execute(runs.update().where(own, runs.c.at == newest).values(body=None))
    connection.execute(
        runs.insert().values(
            table_id=run.table,
            source=run.source,
            at=at,
            checked_at=to_micros(run.checked_at),
            outcome=run.outcome.value,
            body=encode(run) if is_latest else None,
        )
    )
    return is_latest


def latest(connection: Connection, table: str, source: str) -> Run | None:
    query = sa.select(runs.c.body).where(runs.c.table_id == table, runs.c.source == source)
    body = connection.execute(query.order_by(runs.c.at.desc()).limit(1)).scalar()
    return decode(Run, body) if body else None


def last_checked(connection: Connection, tables: Sequence[str], source: str) -> dict[str, datetime]:
    """When each table's checks last ran to the end."""
    query = (
        sa.select(runs.c.table_id, sa.func.max(runs.c.checked_at))
        .where(runs.c.source == source, runs.c.outcome != Outcome.ERROR.value)
        .group_by(runs.c.table_id)
    )
    rows = (
        row for batch in batches(tables) for row in fetch(connection, query.where(runs.c.table_id.in_(batch)))
    )
    return {table: from_micros(micros) for table, micros in rows}


class Stretch(NamedTuple):
    """The times from `since` on, less those strictly between `pause` and `resume`."""

    since: int
    pause: int
    resume: int

    def holds(self, column: Any) -> Any:
        return sa.and_(column >= self.since, sa.or_(column <= self.pause, column >= self.resume))


def to_learn_from(
    connection: Connection, table: str, source: str, at: datetime, most: int = MOST_RUNS
) -> Stretch:
    """The runs that a baseline for `at` can use.

    A long fault must neither hide the healthy runs nor make the stretch grow, so its middle is cut out.
    """
    until = to_micros(at)
    own = runs.c.source.in_([source, KEPT_FOR + source])
    query = sa.select(runs.c.at).where(runs.c.table_id == table, own, runs.c.at <= until)
    query = query.order_by(runs.c.at.desc()).limit(most)
    oldest = min((micros for (micros,) in fetch(connection, query)), default=until)
    sound = query.where(runs.c.outcome.not_in([Outcome.FAIL.value, Outcome.ERROR.value]))
    healthy = [micros for (micros,) in fetch(connection, sound)] or [oldest]
    if len(healthy) < FEWEST_RUNS:
        return Stretch(min(oldest, healthy[-1]), healthy[0], oldest)
    since = min(healthy[FEWEST_RUNS - 1], to_micros(from_micros(healthy[0]) - LOOKBACK))
    return Stretch(max(healthy[-1], since), healthy[0], oldest)


def sources(connection: Connection) -> list[tuple[str, str]]:
    """Each table, with each source that it has runs from."""
    query = sa.select(runs.c.table_id, runs.c.source).distinct()
    return [(table, source) for table, source in fetch(connection, query)]


def prune(connection: Connection, table: str, source: str, before: datetime) -> int:
    old = runs.delete().where(
        runs.c.table_id == table, runs.c.source == source, runs.c.at < to_micros(before)
    )
    return int(connection.execute(old).rowcount)
