"""The history of every series: one value for each logical time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.checks.inputs import SeriesHistory
from dw_core.checks.results import OWN_CHECKS, RECORDED, Outcome, Result, Run, Series
from dw_core.incidents.records import Point
from dw_core.store import runs, tables
from dw_core.store.codec import batches, fetch, from_micros, to_micros
from dw_core.store.schema import observations, series

# A very wide table that is checked hourly judges its null rates on two weeks, not two months.
MOST_RATES, FEWEST_RATE_RUNS = 200_000, 360
_ACCEPTED = "accepted"
KEPT, KEPT_SHIFT = "kept", "kept shift"
"""The outcomes of points that a backtest stored. The second begins a new level, as an accepted point does."""
_SHOWN_AS = {_ACCEPTED: Outcome.PASS, KEPT: Outcome.LEARNING, KEPT_SHIFT: Outcome.LEARNING}
_TRACKED = ("row_count", "null_rate", "metric")
_at, _series, _outcome = observations.c.at, observations.c.series_number, observations.c.outcome


def history(connection: Connection, table: str, source: str, at: datetime) -> dict[Series, SeriesHistory]:
    """What came before `at`, for each series of one source. Its size does not grow with old history."""
    number, until = tables.number_of(connection, table), to_micros(at)
    keys = {n: key for key, n in _numbers(connection, number).items() if key.source == source}
    if not keys:
        return {}
    query = sa.select(_series, _at, observations.c.value, _outcome).where(
        observations.c.table_number == number, _at <= until, _outcome != Outcome.FAIL.value
    )
    query = query.where(runs.to_learn_from(connection, table, source, at).holds(_at))
    if source != OWN_CHECKS:
        query = query.where(_series.in_(list(keys)))
    elif rates := sum(key.check == "null_rate" for key in keys.values()):
        enough = max(FEWEST_RATE_RUNS, MOST_RATES // rates)
        if enough < runs.MOST_RUNS:
            others = sa.select(series.c.number).where(
                series.c.table_number == number, series.c.check_kind != "null_rate"
            )
            shorter = runs.to_learn_from(connection, table, source, at, enough)
            query = query.where(sa.or_(shorter.holds(_at), _series.in_(others)))
    moment = cache(from_micros)
    pasts: dict[int, SeriesHistory] = defaultdict(SeriesHistory)
    chunks: Iterable[Sequence[Any]] = connection.execute(query.order_by(_at)).partitions(5000)
    for rows in chunks:
        for series_number, micros, value, outcome in rows:
            if micros < until:
                pasts[series_number].points.append((moment(micros), value))
                if outcome in (_ACCEPTED, KEPT_SHIFT):
                    pasts[series_number].accepted.append(moment(micros))
            elif outcome == _ACCEPTED:
                pasts[series_number].accepted_now = value
    return {key: pasts[n] for n, key in keys.items() if n in pasts}


def save(connection: Connection, table_number: int, run: Run) -> None:
    tracked = [r for r in run.results if r.check in _TRACKED and r.outcome is not Outcome.ERROR]
    if not tracked:
        return
    measured = [result for result in tracked if is_point(result)]
    numbers = register(connection, table_number, (result.series for result in measured))
    place = {"table_number": table_number, "at": to_micros(run.at)}
    here = sa.and_(observations.c.table_number == table_number, _at == place["at"])
    stored = dict(fetch(connection, sa.select(_series, _outcome).where(here)))
    # A segment that was here before this time was recomputed must not linger.
    families = {_family(result.series) for result in tracked}
    for batch in batches([n for key, n in numbers.items() if n in stored and _family(key) in families]):
        connection.execute(observations.delete().where(here, _series.in_(batch)))
    rows = [
        {
            **place,
            "series_number": (n := numbers[r.series]),
            "value": r.value,
            "outcome": _ACCEPTED
            if stored.get(n) == _ACCEPTED and r.outcome is Outcome.PASS and r.expected is None
            else r.outcome.value,
            "low": r.low,
            "high": r.high,
        }
        for r in measured
    ]
    if rows:
        connection.execute(observations.insert(), rows)


def register(connection: Connection, table_number: int, keys: Iterable[Series]) -> dict[Series, int]:
    """The number of every series of the table, with `keys` now among them."""
    numbers = _numbers(connection, table_number)
    if new := [key for key in keys if key not in numbers]:
        fields = ("table_number", "check_kind", "subject", "segment", "definition")
        connection.execute(series.insert(), [dict(zip(fields, (table_number, *s), strict=True)) for s in new])
        return _numbers(connection, table_number)
    return numbers


def _family(key: Series) -> Series:
    """The series that are measured together. Recorded segments arrive one at a time."""
    return key if key.segment is None or key.definition == RECORDED else key._replace(segment=None)


def is_point(result: Result) -> bool:
    """A table that is allowed to be empty says nothing, when it is, about how full it should be."""
    empty = result.check == "row_count" and not result.value
    return result.value is not None and (not empty or result.outcome is Outcome.FAIL)


def accept(
    connection: Connection, table: str, keys: Iterable[Series], first: datetime, last: datetime
) -> None:
    """Let failed points into training, marked as the new normal."""
    number = tables.number_of(connection, table)
    numbers = _numbers(connection, number)
    update = observations.update().where(
        observations.c.table_number == number,
        _at.between(to_micros(first), to_micros(last)),
        _outcome == Outcome.FAIL.value,
    )
    for batch in batches([numbers[key] for key in keys if key in numbers]):
        connection.execute(update.where(_series.in_(batch)).values(outcome=_ACCEPTED))


def points(
    connection: Connection, table: str, keys: Iterable[Series] | None, until: datetime, limit: int
) -> dict[Series, tuple[Point, ...]]:
    """The last `limit` points, failed ones included, of some or all of a table's series."""
    number = tables.number_of(connection, table)
    numbers = _numbers(connection, number)
    query = sa.select(observations).where(observations.c.table_number == number, _at <= to_micros(until))
    # Without a floor, a young series would be looked for through the table's whole past.
    floor = cache(lambda source: runs.to_learn_from(connection, table, source, until).since)
    found = {}
    for key in numbers if keys is None else filter(numbers.__contains__, keys):
        own = query.where(_series == numbers[key], _at >= floor(key.source))
        found[key] = tuple(
            point_of(r) for r in reversed(fetch(connection, own.order_by(_at.desc()).limit(limit)))
        )
    return found


def point_of(row: Any) -> Point:
    outcome = _SHOWN_AS.get(row.outcome) or Outcome(row.outcome)
    return Point(from_micros(row.at), row.value, outcome, row.low, row.high)


def prune(connection: Connection, table: str, source: str, before: datetime) -> int:
    """Delete one source's points from before a time, and the series left with none. Returns how many."""
    number = tables.number_of(connection, table)
    numbers: Sequence[int] = [n for key, n in _numbers(connection, number).items() if key.source == source]
    own, deleted = observations.c.table_number == number, 0
    for batch in batches(numbers):
        old = observations.delete().where(own, _at < to_micros(before), _series.in_(batch))
        deleted += connection.execute(old).rowcount
    if deleted:
        in_use = sa.select(_series).where(own).distinct()
        connection.execute(
            series.delete().where(series.c.table_number == number, series.c.number.not_in(in_use))
        )
    return deleted


def _numbers(connection: Connection, table_number: int | None) -> dict[Series, int]:
    columns = (series.c[name] for name in ("number", "check_kind", "subject", "segment", "definition"))
    rows = fetch(connection, sa.select(*columns).where(series.c.table_number == table_number))
    return {Series(*key): number for number, *key in rows}
