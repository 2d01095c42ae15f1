"""Stale data: the first table on the way whose newest row is late."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time, timedelta, timezone

from sqlglot import exp

from dw_core.checks.wording import show_duration
from dw_core.diagnosis.search.position import Position, behind, is_view_of, start, title
from dw_core.diagnosis.search.probe import Probe
from dw_core.incidents.diagnosis import Finding
from dw_core.sql.fragments import inside, output
from dw_core.sql.query_node import QueryNode, Untraceable, free_columns, own


def find_staleness(probe: Probe, table: str, column: str, overdue: timedelta) -> list[Finding]:
    """`overdue` is how much newer the table's newest row had to be. A smaller lag on the way is no cause."""
    at = start(probe, table, [column])
    while True:
        found = (_stored if at.rows.stored else _union if at.rows.branches else _select)(probe, at, overdue)
        if isinstance(found, Finding):
            return [replace(found, failed_column=column)]
        at = found


def _stored(probe: Probe, at: Position, overdue: timedelta) -> Position | Finding:
    table, further = at.rows.owner, behind(probe, at)
    if further and is_view_of(at, further):
        return further
    held = _newest_at(probe, at)
    query = probe.text(output(at.rows).select(exp.alias_(exp.Max(this=own(at.columns[0])), "newest")))
    if further is None:
        # Casts on the way may shift a time by up to a day.
        if _lag(_newest_at(probe, start(probe, *at.path[0])), held) >= overdue + timedelta(days=1):
            raise Untraceable(f"{table}.{at.names[0]} has newer rows, and where they are lost was not found.")
        newest = (
            f"its newest {at.names[0]} is {held:%Y-%m-%d %H:%M}" if held else f"no row has a {at.names[0]}"
        )
        summary = f"The delay begins in {title(probe, table)}: {newest}."
        evidence = tuple(f"{node} is as fresh as what it reads." for node, _ in at.path[-2::-1])
        return Finding("stale", table, summary, evidence, query, at.names[0])
    lag = _lag(held, _newest_at(probe, further))
    if lag < overdue or not lag:
        return further
    newer = f"rows that are {show_duration(lag.total_seconds())} newer" if held else "rows"
    if further.rows.stored:
        summary = f"The delay begins in {table}: {further.rows.owner}, which it reads, has {newer}."
        return Finding("stale", table, summary, (), query, at.names[0])
    summary = f"{table} was not rebuilt, or its last run left rows out: its SQL gives {newer} now."
    return Finding("not_rebuilt", table, summary, (), query, at.names[0])


def _union(probe: Probe, at: Position, _: timedelta) -> Position:
    named = ((branch, at.rows.in_branch(at.columns[0], branch)) for branch in at.rows.branches)
    return _last_alive(probe, [at.to(branch, [column], (), 0) for branch, column in named if column])


def _select(probe: Probe, at: Position, overdue: timedelta) -> Position | Finding:
    step = at.rows
    formula = step.formula(at.columns[0])
    columns = [c for c in dict.fromkeys(free_columns(formula)) if step.inputs.get(c.table)]
    further = _last_alive(probe, [at.to(step.input(c.table), [c.name], (), 0) for c in columns])
    if not (step.joins or step.where or step.reduces):
        return further
    column = next(c for c in columns if step.inputs[c.table] is further.rows and c.name == further.columns[0])
    kept = _newest(probe, inside(step, step.where), step, column)
    if step.reduces and formula == column:
        kept = _newest_at(probe, at)
    lag = _lag(kept, _newest_at(probe, further))
    if lag < overdue or not lag:
        return further
    newer = f"rows that are {show_duration(lag.total_seconds())} newer" if kept else "every row with a time"
    summary = f"The delay begins in {step.owner}: its joins or filters leave out {newer}."
    query = probe.text(inside(step, step.where).select(exp.alias_(exp.Max(this=column.copy()), "newest")))
    return Finding("stale", step.owner, summary, (), query, at.names[0])


def _last_alive(probe: Probe, ways: list[Position]) -> Position:
    """All of them are late, or the table would not be. The newest is the one that kept it fresh."""
    if not ways:
        raise Untraceable("The time column is made from no column that can be followed.")
    if len(ways) == 1:
        return ways[0]
    timed = [(newest, way) for way in ways if (newest := _newest_at(probe, way, strict=False))]
    if not timed:
        raise Untraceable(f"No input of {ways[0].path[-1][0]} has a time to compare.")
    return max(timed, key=lambda pair: pair[0])[1]


def _newest_at(probe: Probe, at: Position, strict: bool = True) -> datetime | None:
    try:
        return _newest(probe, output(at.rows), at.rows, own(at.columns[0]))
    except Untraceable:
        if strict:
            raise
        return None


def _newest(probe: Probe, frame: exp.Select, about: QueryNode, column: exp.Column) -> datetime | None:
    (value,) = probe.values(frame, about, exp.Max(this=column.copy()))
    if isinstance(value, str):  # Raw tables often hold times as text, or as seconds since 1970.
        with suppress(ValueError):
            value = datetime.fromisoformat(value.replace("Z", "+00:00"))
    elif isinstance(value, (int, float)) and 1e9 < value < 4e12:
        value = datetime.fromtimestamp(value if value < 4e9 else value / 1000, timezone.utc)
    if isinstance(value, datetime):
        return value if value.tzinfo else value.replace(tzinfo=timezone.utc)
    if isinstance(value, date):
        return datetime.combine(value, time(), timezone.utc)
    if value is None:
        return None
    raise Untraceable(f"In {about.owner}, {column.name} holds no times that can be compared.")


def _lag(behind: datetime | None, ahead: datetime | None) -> timedelta:
    if ahead is None:
        return timedelta(0)
    return timedelta.max if behind is None else max(ahead - behind, timedelta(0))
