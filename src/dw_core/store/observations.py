"""The history of every series: one value for each logical time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from functools import cache

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.baselines import LOOKBACK
from dw_core.checks.facts import Past
from dw_core.checks.results import RECORDED, Outcome, Result, Run, Series
from dw_core.incidents.records import Point
from dw_core.store import tables
from dw_core.store.codec import batches, fetch, from_micros, to_micros
from dw_core.store.schema import observations, runs, series

FEWEST_RUNS = 30
MOST_RUNS = 1500
_ACCEPTED = "accepted"
_TRACKED = ("row_count", "null_rate", "metric")
_at, _series, _outcome = observations.c.at, observations.c.series_number, observations.c.outcome


def history(
    connection: Connection, table: str, source: str, at: datetime, only: Series | None = None
) -> dict[Series, Past]:
    """What came before `at`. Its size does not grow with old history."""
    number, until = tables.number_of(connection, table), to_micros(at)
    times = sa.select(runs.c.at).where(runs.c.table_id == table, runs.c.source == source, runs.c.at <= until)
    # Failed runs do not count, or a long fault would push the healthy points out of view.
    healthy = times.where(runs.c.outcome.not_in([Outcome.FAIL.value, Outcome.ERROR.value]))
    recent = [row.at for row in fetch(connection, healthy.order_by(runs.c.at.desc()).limit(MOST_RUNS))]
    query = sa.select(_series, _at, observations.c.value, _outcome).where(
        observations.c.table_number == number, _at <= until, _outcome != Outcome.FAIL.value
    )
    if only:
        query = query.where(_series == _numbers(connection, number).get(only, -1))
    if len(recent) >= FEWEST_RUNS:
        since = max(recent[-1], min(recent[FEWEST_RUNS - 1], to_micros(from_micros(recent[0]) - LOOKBACK)))
        query = query.where(_at >= since)
    moment = cache(from_micros)
    pasts: dict[int, Past] = defaultdict(Past)
    for series_number, micros, value, outcome in fetch(connection, query.order_by(_at)):
        if micros < until:
            pasts[series_number].points.append((moment(micros), value))
            if outcome == _ACCEPTED:
                pasts[series_number].accepted.append(moment(micros))
        elif outcome == _ACCEPTED:
            pasts[series_number].accepted_now = value
    return {key: pasts[n] for key, n in _numbers(connection, number).items() if n in pasts}


def save(connection: Connection, table_number: int, run: Run) -> None:
    measured = [result for result in run.results if _is_point(result)]
    numbers = _numbers(connection, table_number)
    if new := [result.series for result in measured if result.series not in numbers]:
        fields = ("table_number", "check_kind", "subject", "segment", "definition")
        connection.execute(series.insert(), [dict(zip(fields, (table_number, *s), strict=True)) for s in new])
        numbers = _numbers(connection, table_number)
    place = {"table_number": table_number, "at": to_micros(run.at)}
    here = sa.and_(observations.c.table_number == table_number, _at == place["at"])
    accepted: set[int] = set(
        connection.execute(sa.select(_series).where(here, _outcome == _ACCEPTED)).scalars()
    )
    # A segment that was here before this time was recomputed must not linger.
    own = {result.series for result in run.results if result.outcome is not Outcome.ERROR}
    families = {key._replace(segment=None) for key in own if key.definition != RECORDED}
    for batch in batches(
        [n for key, n in numbers.items() if key in own or key._replace(segment=None) in families]
    ):
        connection.execute(observations.delete().where(here, _series.in_(batch)))
    rows = [
        {
            **place,
            "series_number": (n := numbers[r.series]),
            "value": r.value,
            "outcome": _ACCEPTED
            if n in accepted and r.outcome is Outcome.PASS and r.low is None
            else r.outcome.value,
            "low": r.low,
            "high": r.high,
        }
        for r in measured
    ]
    if rows:
        connection.execute(observations.insert(), rows)


def _is_point(result: Result) -> bool:
    """A table that is allowed to be empty says nothing, when it is, about how full it should be."""
    allowed_empty = result.check == "row_count" and not result.value and result.outcome is not Outcome.FAIL
    return result.check in _TRACKED and result.value is not None and not allowed_empty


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
    found = {}
    for key in numbers if keys is None else filter(numbers.__contains__, keys):
        rows = connection.execute(
            query.where(_series == numbers[key]).order_by(_at.desc()).limit(limit)
        ).all()
        found[key] = tuple(
            Point(
                from_micros(r.at),
                r.value,
                Outcome("pass" if r.outcome == _ACCEPTED else r.outcome),
                r.low,
                r.high,
            )
            for r in reversed(rows)
        )
    return found


def _numbers(connection: Connection, table_number: int | None) -> dict[Series, int]:
    rows = connection.execute(sa.select(series).where(series.c.table_number == table_number))
    return {Series(r.check_kind, r.subject, r.segment, r.definition): r.number for r in rows}
