"""Stale data: the first table on the way whose newest row is late."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime, timedelta

from sqlglot import exp

from dw_core.checks.wording import show_duration
from dw_core.diagnosis.rules.symptoms import LateData
from dw_core.diagnosis.search.position import Position, is_view_of, start_in_table, upstream_of_table
from dw_core.diagnosis.search.probe import Probe
from dw_core.diagnosis.search.time_values import constant_like, read_time
from dw_core.errors import logged_and_ignored
from dw_core.incidents.diagnosis import Finding
from dw_core.sql.expressions import free_columns, output_column
from dw_core.sql.fragments import from_inputs, from_output
from dw_core.sql.query_node import QueryNode, Untraceable

_ZONE_ALLOWANCE = timedelta(hours=14)
"""Times with no zone are read in UTC here, so they may seem this far in the future."""


def find_staleness(probe: Probe, symptom: LateData, now: datetime) -> Finding:
    """Follow the time column upstream, to where it lags enough to explain the delay, or to a source."""
    table = symptom.table
    if not symptom.column:
        return Finding(
            "stale", table, f"The delay begins in {probe.title(table)}, which dbt reports as late."
        )
    reached: Position | Finding = start_in_table(probe, table, [symptom.column])
    while isinstance(reached, Position):
        if reached.node.is_stored:
            reached = _through_table(probe, reached, symptom.overdue, now)
        elif reached.node.branches:
            reached = _through_union(probe, reached, now)
        else:
            reached = _through_select(probe, reached, symptom.overdue, now)
    return replace(reached, failed_column=symptom.column)


def _through_table(probe: Probe, at: Position, overdue: timedelta, now: datetime) -> Position | Finding:
    """Go on if a stored table is about as fresh as what makes it."""
    upstream = upstream_of_table(probe, at)
    if upstream and is_view_of(at, upstream):
        return upstream
    newest = _newest_at(probe, at, now)
    if upstream is None:
        return _late_source_finding(probe, at, newest, overdue, now)
    lag = _lag(newest, _newest_at(probe, upstream, now))
    if not _explains_delay(lag, overdue):
        return upstream

    newer_rows = _newer_rows(lag) if newest else "rows"
    query = _newest_query(probe, from_output(at.node), output_column(at.columns[0]))
    if upstream.node.is_stored:
        summary = f"The delay begins in {at.model}: {upstream.model}, which it reads, has {newer_rows}."
        return Finding("stale", at.model, summary, query=query, column=at.names[0])
    summary = f"{at.model} was not rebuilt, or its last run left rows out: its SQL gives {newer_rows} now."
    return Finding("not_rebuilt", at.model, summary, query=query, column=at.names[0])


def _late_source_finding(
    probe: Probe, at: Position, newest: datetime | None, overdue: timedelta, now: datetime
) -> Finding:
    """The delay begins in a table with nothing upstream. Raises Untraceable if that has rows enough."""
    column = at.names[0]
    failed_table, failed_columns = at.path[0]
    newest_in_failed = _newest_at(probe, start_in_table(probe, failed_table, failed_columns), now)
    # Casts on the way may shift a time by up to a day.
    if _lag(newest_in_failed, newest) >= overdue + timedelta(days=1):
        raise Untraceable(f"{at.model}.{column} has newer rows, and where they are lost was not found.")
    state = f"its newest {column} is {newest:%Y-%m-%d %H:%M}" if newest else f"no row has a {column}"
    summary = f"The delay begins in {probe.title(at.model)}: {state}."
    evidence = tuple(f"{model} is as fresh as what it reads." for model, _ in at.path_downstream)
    query = _newest_query(probe, from_output(at.node), output_column(at.columns[0]))
    return Finding("stale", at.model, summary, evidence, query, column=column)


def _through_union(probe: Probe, at: Position, now: datetime) -> Position:
    branches = [at.move_to(branch, [name]) for branch, name in at.node.in_branches(at.columns[0])]
    return _freshest(probe, branches, now)


def _through_select(probe: Probe, at: Position, overdue: timedelta, now: datetime) -> Position | Finding:
    """Go on into the freshest input, unless the SELECT leaves out that input's newest rows."""
    node = at.node
    formula = node.formula(at.columns[0])
    columns = [column for column in dict.fromkeys(free_columns(formula)) if node.inputs.get(column.table)]
    inputs = [at.move_to(node.input(column.table), [column.name]) for column in columns]
    upstream = _freshest(probe, inputs, now)
    if not node.changes_row_count:
        return upstream

    column = columns[inputs.index(upstream)]
    passing_rows = from_inputs(node, node.where)
    newest = _newest(probe, passing_rows, node, column, now)
    if node.reduces and formula == column:
        newest = _newest_at(probe, at, now)
    lag = _lag(newest, _newest_at(probe, upstream, now))
    if not _explains_delay(lag, overdue):
        return upstream
    left_out = _newer_rows(lag) if newest else "every row with a time"
    summary = f"The delay begins in {at.model}: its joins or filters leave out {left_out}."
    query = _newest_query(probe, passing_rows, column)
    return Finding("stale", at.model, summary, query=query, column=at.names[0])


def _freshest(probe: Probe, inputs: list[Position], now: datetime) -> Position:
    """The input with the newest row. All of them are late, and that is the one that kept the table fresh."""
    if not inputs:
        raise Untraceable("The time column is made from no column that can be followed.")
    if len(inputs) == 1:
        return inputs[0]
    timed = []
    for position in inputs:
        with logged_and_ignored(Untraceable):
            if newest := _newest_at(probe, position, now):
                timed.append((newest, position))
    if not timed:
        raise Untraceable(f"No input of {inputs[0].model} has a time to compare.")
    _, freshest = max(timed, key=lambda pair: pair[0])
    return freshest


def _newest_at(probe: Probe, at: Position, now: datetime) -> datetime | None:
    return _newest(probe, from_output(at.node), at.node, output_column(at.columns[0]), now)


def _newest(
    probe: Probe, rows: exp.Select, about: QueryNode, column: exp.Column, now: datetime
) -> datetime | None:
    """The latest time in a column that is not in the future, or None if it has no values.

    Raises Untraceable if they are no times.
    """
    if newest := _newest_if_recent(probe, rows, about, column, now):
        return newest
    (value,) = probe.aggregate(rows, about, exp.Max(this=column.copy()))
    if value is None:
        if about.is_stored and probe.reading.bound_of(about.model):
            raise Untraceable(f"{about.model} has no {column.name} in the partitions that were read.")
        return None
    newest = read_time(value)
    limit = now + _ZONE_ALLOWANCE
    if (newest is None or newest > limit) and (constant := constant_like(value, limit)):
        in_the_past = exp.case().when(column <= constant, column)
        (value,) = probe.aggregate(rows, about, exp.Max(this=in_the_past))
        newest = read_time(value)
    if newest is None:
        raise Untraceable(f"In {about.model}, {column.name} holds no times that can be compared.")
    return newest


def _newest_if_recent(
    probe: Probe, rows: exp.Select, about: QueryNode, column: exp.Column, now: datetime
) -> datetime | None:
    """The latest time, if it lies in the last weeks. Asking for those alone spares a billed scan."""
    since, limit = probe.reading.recent_since, now + _ZONE_ALLOWANCE
    if since is None:
        return None
    recent = column >= exp.Literal.string(str(since))
    with logged_and_ignored(Untraceable):  # Times that are kept as numbers cannot be compared with a date.
        (value,) = probe.aggregate(rows.where(recent), about, exp.Max(this=column.copy()))
        newest = read_time(value)
        return newest if newest and newest <= limit else None
    return None


def _newest_query(probe: Probe, rows: exp.Select, column: exp.Column) -> str:
    return probe.owner_query(rows.select(exp.alias_(exp.Max(this=column.copy()), "newest")))


def _lag(downstream: datetime | None, upstream: datetime | None) -> timedelta:
    """How far the newest row downstream is behind the newest upstream. With no rows, that is forever."""
    if upstream is None:
        return timedelta(0)
    if downstream is None:
        return timedelta.max
    return max(upstream - downstream, timedelta(0))


def _explains_delay(lag: timedelta, overdue: timedelta) -> bool:
    """A lag is a cause only if the table would have been fresh enough without it."""
    return lag > timedelta(0) and lag >= overdue


def _newer_rows(lag: timedelta) -> str:
    return f"rows that are {show_duration(lag.total_seconds())} newer"
