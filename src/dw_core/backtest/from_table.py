"""A table's history, rebuilt from the rows that it has now."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timezone
from typing import Any

from sqlglot import exp

from dw_core.backtest.history import History, Period, name_of, require_room
from dw_core.backtest.measures import (
    DATED,
    ROWS,
    ReplayedAggregates,
    measures_of,
    reads_clock,
    value_without_rows,
)
from dw_core.backtest.span import DAY, Span
from dw_core.backtest.time_column import choose_time_column, may_move
from dw_core.checks.inputs import MetricValues, NotMeasured, Profile
from dw_core.checks.results import Window
from dw_core.config.tables import TableSettings
from dw_core.errors import DwError
from dw_core.names import read_column
from dw_core.warehouse.base import Relation, Warehouse
from dw_core.warehouse.measure.metrics import TooManySegments, measured
from dw_core.warehouse.measure.periods import Answers, Periods
from dw_core.warehouse.measure.scope import Scope, scope_of
from dw_core.warehouse.measure.times import TimeColumn
from dw_core.words import count

_EPOCH = datetime(1900, 1, 1, tzinfo=timezone.utc)


@dataclass(frozen=True)
class TimedTable:
    """A table, with the column that says when each of its rows arrived."""

    warehouse: Warehouse
    relation: Relation
    settings: TableSettings
    span: Span
    name: str
    """Of the time column."""
    time: TimeColumn

    def rows_in(self, window: Window) -> Scope:
        """The rows that a check at the window's end would have read.

        For a table that is checked whole, that is the earlier rows too, and those with no time.
        """
        scope = scope_of(self.warehouse, self.relation, self.settings, window, self.span.zone.key)
        if self.settings.window:
            return scope
        _, end = self.time.edges(window)
        until = exp.or_(self.time.expression < end, self.time.expression.is_(exp.null()))
        return replace(scope, where=exp.and_(scope.where, until))

    def rows_until(self, moment: datetime) -> Scope:
        """The rows that had arrived by `moment`."""
        return self.rows_in(Window(_EPOCH, moment))


def with_time_column(
    warehouse: Warehouse, relation: Relation, settings: TableSettings, span: Span, named: str | None
) -> TimedTable:
    """Find the table's time column, or take the one `named`. Raises DwError if it does not suit the span."""
    name = choose_time_column(relation, settings, named)
    time = TimeColumn.of(warehouse, relation, name, _format_of(name, settings), span.zone)
    if time.has_dates and span.average_length < DAY:
        raise DwError(
            f"{time.column.name} holds dates, which cannot be cut finer than a day. Give --every 1d."
        )
    return TimedTable(warehouse, relation, settings, span, read_column(name).text, time)


def _format_of(column: str, settings: TableSettings) -> str | None:
    """The `format` that the table's window or freshness gives for this column."""
    for section in (settings.window, settings.freshness):
        if section and read_column(section.column).text.lower() == read_column(column).text.lower():
            return section.format
    return None


def read_history(table: TimedTable, *, named_by_user: bool) -> History:
    """The table's history over its span, or up to its newest row if the default span has no rows.

    `named_by_user` is whether the user named the time column, and so says that it never changes.
    """
    span = table.span
    periods, notes = _measure_periods(table, span)
    if not periods and not span.start:
        newest = _newest_time(table)
        if newest:
            last = Window(span.floor(newest), span.after(span.floor(newest)))
            until_newest = replace(span, end=span.checked_at(last))
            periods, notes = _measure_periods(table, until_newest)
    if not periods:
        raise DwError(
            f"{table.relation.name} has no rows whose {table.name} lies in a finished period of that time. "
            "Check its `filter`, --from and --to."
        )
    if span.after(periods[-1].start) < span.last_edge:
        last_name = name_of(periods[-1].start, span.average_length, span.zone)
        notes.append(f"The finished periods after {last_name} have no rows, and are left out.")
    return History(
        periods=tuple(periods),
        length=span.average_length,
        zone=span.zone,
        source=table.name,
        cumulative=table.settings.window is None,
        notes=tuple(notes),
        unfit=_why_unfit(table, named_by_user=named_by_user),
    )


def _why_unfit(table: TimedTable, *, named_by_user: bool) -> str | None:
    """Why today's rows would give a false past, if they would."""
    if may_move(table.name) and not named_by_user:
        return (
            f"{table.name} is named like a time that changes with its row, which would rewrite the past. "
            f"If it never changes, say so with --time-column {table.name}."
        )
    if not table.settings.window and reads_clock(table.warehouse, table.settings.filter):
        return "The table's filter reads the current time, so past checks would have seen other rows."
    return None


def _newest_time(table: TimedTable) -> datetime | None:
    """The time of the newest row in a finished period."""
    scope = table.rows_until(table.span.last_edge)
    ((value,),) = table.warehouse.query(scope.select(exp.Max(this=table.time.readable)))
    newest = table.time.read(value)
    if newest is None or newest.year <= _EPOCH.year:
        return None
    return newest


def _measure_periods(table: TimedTable, span: Span) -> tuple[list[Period], list[str]]:
    """The periods from the first that has rows to the last, and notes on what was left out."""
    windows = span.windows()
    cumulative = table.settings.window is None
    scope = table.rows_in(Window(windows[0].start, windows[-1].end))
    # When clocks go back, two periods of a column with no zone begin at one time, and share their rows.
    starts = [table.time.edges(window)[0] for window in windows]
    in_order = sorted(set(starts), key=_constant_order)
    number_of_start = {start: number for number, start in enumerate(in_order, 1)}
    measures = measures_of(scope, table.settings, table.time.expression)
    require_room(len(windows) * len(measures.counts))
    answers = measures.take(Periods(scope, table.time.expression, in_order, cumulative=cumulative))
    profiles = list(_profiles(measures, answers, len(number_of_start), table.settings))
    periods = []
    with_rows = []
    for index, window in enumerate(windows):
        number = number_of_start[starts[index]]
        at = span.checked_at(window)
        periods.append(Period(window.start, at, profiles[number], None if cumulative else window))
        if number in answers[ROWS]:
            with_rows.append(index)
    if not with_rows:
        return [], []
    return periods[with_rows[0] : with_rows[-1] + 1], _notes(table, measures, answers)


def _constant_order(constant: exp.Expr) -> Any:
    """A constant's value. Those of one column are all numbers, or all text that sorts by time."""
    return constant.to_py()


def _notes(table: TimedTable, measures: ReplayedAggregates, answers: dict[Hashable, Answers]) -> list[str]:
    notes = []
    for name, reason in measures.left_out.items():
        notes.append(f"The metric {name} is left out: {reason.rstrip('.')}.")
    # Number 0 holds the rows from before the first period, and those with no time.
    rows = answers[ROWS].get(0, {}).get(None, 0)
    dated_rows = answers[DATED].get(0, {}).get(None, 0)
    if rows != dated_rows:
        notes.append(f"Rows with no {table.name} count from the start: {count(rows - dated_rows, 'row')}.")
    return notes


def _profiles(
    measures: ReplayedAggregates, answers: dict[Hashable, Answers], last: int, settings: TableSettings
) -> Iterator[Profile]:
    """A profile for each period's number, from 0 to `last`."""
    current: dict[Hashable, dict[str | None, Any]] = {}
    size = 0
    for number in range(last + 1):
        for label, by_number in answers.items():
            values = by_number.get(number, {})
            if not settings.window:  # A total stands until more rows change it.
                values = current.get(label, {}) | values
            current[label] = values
            size += len(values)
        require_room(size)
        yield _profile(measures, current, settings)


def _profile(
    measures: ReplayedAggregates, values: dict[Hashable, dict[str | None, Any]], settings: TableSettings
) -> Profile:
    """One period's profile, from the value of each aggregate by segment."""
    rows = values[ROWS].get(None, 0)
    if not rows:
        return Profile((), rows, dict.fromkeys(measures.columns, 0.0), measures.rules, metrics={})
    null_rates = {column: (rows - values["filled", column][None]) / rows for column in measures.columns}
    metrics: dict[str, MetricValues | NotMeasured] = {}
    for name, metric in measures.metrics.items():
        by_segment = values["metric", name]
        if not by_segment and not metric.by:
            by_segment = {None: value_without_rows(metric.value)}
        if metric.by and len(by_segment) > settings.max_segments:
            metrics[name] = NotMeasured(str(TooManySegments(metric.by, settings.max_segments)))
        else:
            metrics[name] = measured(metric.value, list(by_segment), list(by_segment.values()))
    return Profile(
        (), rows, null_rates, measures.rules, metrics=metrics, empty_as_null=measures.empty_as_null
    )
