"""A table's history, rebuilt from the rows that it has now."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timezone
from typing import Any

from sqlglot import exp

from dw_core.backtest.history import History, Period, name_of, require_room
from dw_core.backtest.measures import DATED, ROWS, Measures, measures_of, of_no_rows, reads_clock
from dw_core.backtest.span import DAY, Span
from dw_core.backtest.time_column import choose, may_move
from dw_core.checks.inputs import MetricValues, NotMeasured, Profile
from dw_core.checks.results import Window
from dw_core.config.tables import TableSettings
from dw_core.errors import DwError
from dw_core.names import read_column
from dw_core.warehouse.base import Family, Relation, Warehouse
from dw_core.warehouse.measure.metrics import TooManySegments, measured
from dw_core.warehouse.measure.periods import Answers, Periods
from dw_core.warehouse.measure.scope import Scope, edges_of, scope_of, time_column
from dw_core.words import count

_EPOCH = datetime(1900, 1, 1, tzinfo=timezone.utc)


@dataclass(frozen=True)
class TimedTable:
    warehouse: Warehouse
    relation: Relation
    settings: TableSettings
    span: Span
    name: str
    """Of the time column."""
    column: exp.Column
    family: Family

    def rows_in(self, window: Window) -> Scope:
        """For a table that is checked whole, the earlier rows too, and those with no time."""
        scope = scope_of(self.warehouse, self.relation, self.settings, window, self.span.zone.key)
        if self.settings.window:
            return scope
        end = exp.Literal.string(edges_of(window, self.family, self.span.zone)[1])
        until = exp.or_(self.column < end, self.column.is_(exp.null()))
        return replace(scope, where=exp.and_(scope.where, until))

    def rows_until(self, moment: datetime) -> Scope:
        return self.rows_in(Window(_EPOCH, moment))


def timed(
    warehouse: Warehouse, relation: Relation, settings: TableSettings, span: Span, named: str | None
) -> TimedTable:
    name = choose(relation, settings, named)
    column, family = time_column(warehouse, relation, name)
    if not family.temporal:
        raise DwError(f"{column.name} holds neither dates nor timestamps. Name a time column that does.")
    if family is Family.DATE and span.length < DAY:
        raise DwError(f"{column.name} holds dates, which cannot be cut finer than a day. Give --every 1d.")
    return TimedTable(warehouse, relation, settings, span, read_column(name).text, column, family)


def rebuild(table: TimedTable, *, vouched: bool) -> History:
    """`vouched` is whether the user named the time column for this."""
    span, settings = table.span, table.settings
    periods, notes = _rebuild(table, span)
    if not periods and not span.start and (newest := _newest(table)):
        periods, notes = _rebuild(table, replace(span, end=span.after(span.floor(newest))))
    if not periods:
        raise DwError(
            f"{table.relation.name} has no rows whose {table.name} lies in a finished period of that time. "
            "Check its `filter`, --from and --to."
        )
    if periods[-1].at < span.floor(span.end):
        last = name_of(periods[-1].start, span.length, span.zone)
        notes.append(f"The finished periods after {last} have no rows, and are left out.")
    unfit = None
    if may_move(table.name) and not vouched:
        unfit = (
            f"{table.name} is named like a time that changes with its row, which would rewrite the past. "
            f"If it never changes, say so with --time-column {table.name}."
        )
    elif not settings.window and reads_clock(table.warehouse, settings.filter):
        unfit = "The table's filter reads the current time, so past checks would have seen other rows."
    cumulative = settings.window is None
    return History(tuple(periods), span.length, span.zone, table.name, cumulative, tuple(notes), unfit)


def _newest(table: TimedTable) -> datetime | None:
    scope = table.rows_until(table.span.floor(table.span.end))
    ((newest,),) = table.warehouse.query(scope.select(exp.Max(this=table.column.copy())))
    if not isinstance(newest, date) or newest.year <= _EPOCH.year:
        return None
    moment = newest if isinstance(newest, datetime) else datetime.combine(newest, time())
    return moment if moment.tzinfo else moment.replace(tzinfo=table.span.zone)


def _rebuild(table: TimedTable, span: Span) -> tuple[list[Period], list[str]]:
    """From the first period that has rows to the last."""
    windows, whole = span.windows(), table.settings.window is None
    scope = table.rows_in(Window(windows[0].start, windows[-1].end))
    # When clocks go back, two periods of a column with no zone begin at one time, and share their rows.
    starts = [edges_of(window, table.family, span.zone)[0] for window in windows]
    numbers = {start: n for n, start in enumerate(sorted(set(starts)), 1)}
    measures = measures_of(scope, table.settings, table.column)
    require_room(len(windows) * len(measures.own))
    found = measures.take(Periods(scope, table.column, list(numbers), cumulative=whole))
    profiles = list(_profiles(measures, found, len(numbers), table.settings))
    filled = [n for n, start in enumerate(starts) if numbers[start] in found[ROWS]]
    if not filled:
        return [], []
    periods = [
        Period(window.start, window.end, profiles[numbers[start]], None if whole else window)
        for window, start in list(zip(windows, starts, strict=True))[filled[0] : filled[-1] + 1]
    ]
    notes = [f"The metric {name} is left out: {why.rstrip('.')}." for name, why in measures.left_out.items()]
    if undated := found[ROWS].get(0, {}).get(None, 0) - found[DATED].get(0, {}).get(None, 0):
        notes.append(f"Rows with no {table.name} count from the start: {count(undated, 'row')}.")
    return periods, notes


def _profiles(
    measures: Measures, found: dict[Hashable, Answers], last: int, settings: TableSettings
) -> Iterator[Profile]:
    """One for each period's number. A total stands until more rows change it."""
    now: dict[Hashable, dict[str | None, Any]] = {label: {} for label in found}
    size = 0
    for number in range(last + 1):
        for label, answers in found.items():
            now[label] = ({} if settings.window else now[label]) | answers.get(number, {})
            size += len(now[label])
        require_room(size)
        rows = now[ROWS].get(None, 0)
        rates = {c: (rows - now["filled", c][None]) / rows if rows else 0.0 for c in measures.columns}
        metrics: dict[str, MetricValues | NotMeasured] = {}
        for name, ask in measures.metrics.items() if rows else ():
            values = now["metric", name] or ({} if ask.by else {None: of_no_rows(ask.value)})
            if ask.by and len(values) > settings.max_segments:
                metrics[name] = NotMeasured(str(TooManySegments(ask.by, settings.max_segments)))
            else:
                metrics[name] = measured(ask.value, list(values), list(values.values()))
        yield Profile((), rows, rates, measures.rules, metrics=metrics)
