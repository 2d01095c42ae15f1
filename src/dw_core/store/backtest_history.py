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
from dw_core.store import series, tables
from dw_core.store.codec import batches, fetch, to_micros
from dw_core.store.observations import BACKTESTED, BACKTESTED_AND_ACCEPTED, point_of
from dw_core.store.runs import BACKTEST_PREFIX
from dw_core.store.schema import observations, runs
from dw_core.store.scope import stored_name

_is_backtested = observations.c.outcome.in_([BACKTESTED, BACKTESTED_AND_ACCEPTED])


def real_points(connection: Connection, table: str, since: datetime) -> dict[Series, list[Point]]:
    """What real checks have seen from a time on, oldest first."""
    table_number = tables.number_of(connection, table)
    if table_number is None:
        return {}
    keys = {number: key for key, number in series.numbers(connection, table_number).items()}
    query = sa.select(observations).where(
        observations.c.table_number == table_number, observations.c.at >= to_micros(since), ~_is_backtested
    )
    found = defaultdict(list)
    for row in fetch(connection, query.order_by(observations.c.at)):
        found[keys[row.series_number]].append(point_of(row))
    return dict(found)


def save(
    connection: Connection,
    table: str,
    relation: str,
    histories: Mapping[Series, SeriesHistory],
    now: datetime,
) -> None:
    """Replace what backtests stored for these series. The key refuses a point at the time of a real one."""
    table_number = tables.register(connection, table, relation)
    numbers = series.register(connection, table_number, histories)
    earlier = observations.delete().where(observations.c.table_number == table_number, _is_backtested)
    for batch in batches([numbers[key] for key in histories]):
        connection.execute(earlier.where(observations.c.series_number.in_(batch)))

    run_times: set[tuple[str, int]] = set()
    for key, history in histories.items():
        place = {"table_number": table_number, "series_number": numbers[key]}
        rows = []
        for at, value in history.points:
            outcome = BACKTESTED_AND_ACCEPTED if at in history.accepted else BACKTESTED
            rows.append({**place, "at": to_micros(at), "value": value, "outcome": outcome})
            run_times.add((BACKTEST_PREFIX + key.source, to_micros(at)))
        connection.execute(observations.insert(), rows)
    _add_runs(connection, stored_name(connection, table), run_times, now)


def forget(connection: Connection, table: str) -> int:
    """Delete what backtests stored for a table. Returns how many points there were."""
    connection.execute(runs.delete().where(_is_backtest_run(stored_name(connection, table))))
    of_table = observations.c.table_number == tables.number_of(connection, table)
    return int(connection.execute(observations.delete().where(of_table, _is_backtested)).rowcount)


def _add_runs(connection: Connection, table: str, run_times: set[tuple[str, int]], now: datetime) -> None:
    """Baselines find their history through runs, so each source needs one at each of its times."""
    stored = fetch(connection, sa.select(runs.c.source, runs.c.at).where(_is_backtest_run(table)))
    new = run_times.difference(map(tuple, stored))
    if new:
        run = {"table_id": table, "checked_at": to_micros(now), "outcome": Outcome.LEARNING.value}
        connection.execute(runs.insert(), [{**run, "source": source, "at": at} for source, at in new])


def _is_backtest_run(table: str) -> sa.ColumnElement[bool]:
    return sa.and_(runs.c.table_id == table, runs.c.source.startswith(BACKTEST_PREFIX))
