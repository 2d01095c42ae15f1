"""When each table was checked. Only the latest run of each source keeps its full results."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.baselines.history import LOOKBACK
from dw_core.checks.logical_times import FURTHEST_AHEAD, horizon
from dw_core.checks.results import Outcome, Run
from dw_core.store.codec import decode, encode, fetch, fetch_among, from_micros, to_micros
from dw_core.store.schema import runs
from dw_core.store.scope import claim, own_names, stored_name, stored_names_of

FEWEST_RUNS, MOST_RUNS = 31, 1500
BACKTEST_PREFIX = "kept for "
"""Leads the source of a backtest's runs. Baselines learn from those, and nothing takes them for checks."""
_IS_PLAUSIBLE = runs.c.at <= runs.c.checked_at + FURTHEST_AHEAD // timedelta(microseconds=1)
_HAS_RESULTS = sa.and_(runs.c.body.is_not(None), _IS_PLAUSIBLE)


def save(connection: Connection, run: Run, current_until: datetime | None = None) -> bool:
    """Store a run, in place of any at its time. Returns whether it is the latest, and so no backfill.

    A run that was made after `current_until` counts as made then, so that no gate takes it for a recent one.
    """
    table = claim(connection, run.table)
    own = sa.and_(runs.c.table_id == table, runs.c.source == run.source)
    at = to_micros(run.at)
    due = runs.c.at <= to_micros(horizon(run.at, run.checked_at))
    newest = connection.execute(sa.select(sa.func.max(runs.c.at)).where(own, due)).scalar()
    # No earlier than this, or `latest` would take the run for one that was made years ahead.
    current_until = max(current_until or run.checked_at, run.at - FURTHEST_AHEAD)
    is_latest = newest is None or at >= newest
    connection.execute(runs.delete().where(own, runs.c.at == at))
    if is_latest:
        connection.execute(runs.update().where(own, runs.c.at >= (newest or at)).values(body=None))
    connection.execute(
        runs.insert().values(
            table_id=table,
            source=run.source,
            at=at,
            checked_at=to_micros(min(run.checked_at, current_until)),
            outcome=run.outcome.value,
            body=encode(run) if is_latest else None,
        )
    )
    return is_latest


def rewrite(connection: Connection, saved: Run, run: Run) -> None:
    """Put `run` in place of the results that were `saved`, unless other results have taken it since."""
    unchanged = _of(connection, saved.table), runs.c.source == saved.source, runs.c.body == encode(saved)
    connection.execute(runs.update().where(*unchanged).values(body=encode(run)))


def latest(connection: Connection, table: str, source: str) -> Run | None:
    """The source's latest run. One that an earlier release took for a time years ahead is passed over."""
    query = sa.select(runs.c.body).where(_of(connection, table), runs.c.source == source)
    query = query.where(_HAS_RESULTS)
    body = connection.execute(query.order_by(runs.c.at.desc()).limit(1)).scalar()
    if not body:
        return None
    return decode(Run, body)


def latest_of_each(connection: Connection, tables: Sequence[str]) -> dict[str, list[Run]]:
    """For each table, `latest` of every source that has results."""
    by_stored_name = {stored: table for table, stored in stored_names_of(connection, tables).items()}
    query = sa.select(runs.c.table_id, runs.c.source, runs.c.body).where(_HAS_RESULTS).order_by(runs.c.at)
    rows = fetch_among(connection, query, runs.c.table_id, list(by_stored_name))
    found: dict[str, list[Run]] = {table: [] for table in tables}
    for (stored, _), body in {(row.table_id, row.source): row.body for row in rows}.items():
        run = decode(Run, body)
        if run.results:  # A build that succeeded has none.
            found[by_stored_name[stored]].append(run)
    return found


def latest_times(connection: Connection, table: str) -> list[int]:
    """The logical times of the latest runs of a table's sources, as they are stored."""
    query = sa.select(runs.c.at).where(_of(connection, table), _HAS_RESULTS).distinct()
    return list(connection.execute(query).scalars())


def time_before(connection: Connection, table: str, source: str, at: datetime) -> datetime | None:
    """The logical time of the source's last run before `at`."""
    own = _of(connection, table), runs.c.source == source, runs.c.at < to_micros(at)
    micros = connection.execute(sa.select(sa.func.max(runs.c.at)).where(*own)).scalar()
    return None if micros is None else from_micros(micros)


def last_checked(connection: Connection, tables: Sequence[str], source: str) -> dict[str, datetime]:
    """When each table's checks last ran to the end. A backfill counts as made when it was current."""
    query = (
        sa.select(runs.c.table_id, sa.func.max(runs.c.checked_at))
        .where(runs.c.source == source, runs.c.outcome != Outcome.ERROR.value)
        .group_by(runs.c.table_id)
    )
    by_stored_name = {stored: table for table, stored in stored_names_of(connection, tables).items()}
    rows = fetch_among(connection, query, runs.c.table_id, list(by_stored_name))
    return {by_stored_name[stored]: from_micros(micros) for stored, micros in rows}


def in_error_since(connection: Connection, table: str) -> datetime | None:
    """When the first of the runs was made that have ended in an error, with no other outcome since."""
    others = runs.alias()
    later_outcome = sa.select(others.c.at).where(
        others.c.table_id == runs.c.table_id,
        others.c.source == runs.c.source,
        others.c.at > runs.c.at,
        others.c.outcome != Outcome.ERROR.value,
    )
    in_error = _of(connection, table), runs.c.outcome == Outcome.ERROR.value, ~later_outcome.exists()
    micros = connection.execute(sa.select(sa.func.min(runs.c.checked_at)).where(*in_error)).scalar()
    return None if micros is None else from_micros(micros)


class LearningPeriod(NamedTuple):
    """The times from `since` on, less those strictly between `pause` and `resume`. All are as stored."""

    since: int
    pause: int
    resume: int

    def contains(self, column: Any) -> Any:
        """The SQL condition that a column's time lies in the period."""
        return sa.and_(column >= self.since, sa.or_(column <= self.pause, column >= self.resume))


def learning_period(
    connection: Connection, table: str, source: str, at: datetime, most: int = MOST_RUNS
) -> LearningPeriod:
    """The times of the runs that a baseline for `at` can use.

    A long fault must neither hide the healthy runs nor make the period grow, so its middle is cut out.
    """
    until = to_micros(at)
    own = runs.c.source.in_([source, BACKTEST_PREFIX + source])
    recent = sa.select(runs.c.at).where(_of(connection, table), own, runs.c.at <= until)
    recent = recent.order_by(runs.c.at.desc()).limit(most)
    oldest_recent = min(connection.execute(recent).scalars(), default=until)

    not_failed = recent.where(runs.c.outcome.not_in([Outcome.FAIL.value, Outcome.ERROR.value]))
    healthy = list(connection.execute(not_failed).scalars()) or [oldest_recent]
    newest_healthy, oldest_healthy = healthy[0], healthy[-1]
    if len(healthy) < FEWEST_RUNS:
        since = min(oldest_recent, oldest_healthy)
    else:
        far_enough = min(healthy[FEWEST_RUNS - 1], to_micros(from_micros(newest_healthy) - LOOKBACK))
        since = max(oldest_healthy, far_enough)
    return LearningPeriod(since, newest_healthy, oldest_recent)


def sources(connection: Connection) -> list[tuple[str, str]]:
    """Each table, with each source that it has runs from."""
    query = sa.select(runs.c.table_id, runs.c.source).distinct()
    return _own_sources(connection, query)


def sources_with_results(connection: Connection) -> list[tuple[str, str]]:
    """Those of `sources` for which `latest` finds a run. The older runs are not read."""
    query = sa.select(runs.c.table_id, runs.c.source).where(runs.c.body.is_not(None)).distinct()
    return _own_sources(connection, query)


def prune(connection: Connection, table: str, source: str, before: datetime) -> int:
    """Delete one source's runs from before a time. Returns how many."""
    old = runs.delete().where(_of(connection, table), runs.c.source == source, runs.c.at < to_micros(before))
    return int(connection.execute(old).rowcount)


def _of(connection: Connection, table: str) -> Any:
    return runs.c.table_id == stored_name(connection, table)


def _own_sources(connection: Connection, query: Any) -> list[tuple[str, str]]:
    rows = fetch(connection, query)
    tables = own_names(connection, list({stored for stored, _ in rows}))
    return [(tables[stored], source) for stored, source in rows if stored in tables]
