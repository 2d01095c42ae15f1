"""A table's past as the checks of values would have measured it: a load for each period."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import accumulate, chain, islice

from sqlglot import exp

from dw_core.backtest.from_table import TimedTable
from dw_core.backtest.history import History, Period
from dw_core.backtest.span import Span
from dw_core.checks.results import Window
from dw_core.config.tables import TableSettings
from dw_core.lineage.graph import Node
from dw_core.names import quote
from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.project import Project
from dw_core.runtime.values.columns import TableColumns
from dw_core.values.layout import Layout, choose_layout
from dw_core.values.periods import periods_between
from dw_core.values.profile import Load, Totals
from dw_core.warehouse.base import Relation, Warehouse
from dw_core.warehouse.measure.loads import profile_periods
from dw_core.warehouse.measure.row_profiles import ProfilePlan
from dw_core.warehouse.measure.scope import Scope, scope_of
from dw_core.warehouse.measure.timeline import Timeline

MOST_PROFILES, FEWEST_PROFILES = 700, 56
MOST_COLUMN_PROFILES = 20_000
"""A wide table replays fewer periods, so that it takes about as long as a narrow one."""


@dataclass(frozen=True)
class PastLoads:
    """The loads, and how they were measured."""

    by_time: Mapping[datetime, Load]
    """By the logical time of each period's check."""
    timeline: Timeline
    plan: ProfilePlan


def live_layout(
    project: Project,
    table: str,
    warehouse: Warehouse,
    relation: Relation,
    settings: TableSettings,
    span: Span,
) -> Layout:
    """How a live check would tell the new rows of a table that has no window."""
    scope = scope_of(warehouse, relation, settings, None, span.zone.key)
    columns = TableColumns(project, catalog_of(project).graph.nodes[table], scope, settings)
    layout, names, hints = columns.layout, columns.time_columns(), columns.hints
    if layout and (settings.new_rows is not None or layout.column in names):
        return layout

    unfit = layout.unfit if layout else ()
    timelines = [columns.timeline(name) for name in names]
    if not timelines:
        return choose_layout({}, 0, hints, span.end, unfit)
    wanted: dict[Hashable, exp.Expr] = {"rows": exp.Count(this=exp.Star())}
    for timeline in timelines:
        wanted |= timeline.span_aggregates(span.end)
    named = [exp.alias_(value, f"m{number}") for number, value in enumerate(wanted.values())]
    (row,) = warehouse.query(scope.select(*named))
    found = dict(zip(wanted, row, strict=True))
    spans = {timeline.name: timeline.read_span(found) for timeline in timelines}
    return choose_layout(spans, found["rows"], hints, span.end, unfit)


def measure_loads(project: Project, node: Node, table: TimedTable, history: History) -> PastLoads:
    """Profile the newest periods of the history, in two queries. Raises QueryError."""
    scope = Scope(table.warehouse, table.relation).narrowed(table.settings.filter)
    columns = TableColumns(project, node, scope, table.settings)
    plan = columns.profile_plan(None)
    if table.settings.window:
        timeline = columns.window_timeline()
    else:
        timeline = columns.timeline(table.relation.column(quote(table.name)).name)
    most = max(FEWEST_PROFILES, min(MOST_PROFILES, MOST_COLUMN_PROFILES // max(1, len(plan.roles))))
    parts = _newest_parts(history, most)
    windows = list(chain.from_iterable(parts.values()))
    amounts = plan.amounts if history.cumulative else ()
    older, *totals = timeline.totals(windows, amounts, with_older=history.cumulative)
    profiles = iter(profile_periods(timeline, windows, totals, plan))
    running = islice(accumulate(totals, Totals.plus, initial=older), 1, None)

    by_time = {}
    for at, own_windows in parts.items():
        load = Load(timeline.name, tuple(islice(profiles, len(own_windows))))
        if history.cumulative:
            *_, so_far = islice(running, len(own_windows))
            load = replace(load, until=at, totals=so_far)
        by_time[at] = load
    return PastLoads(by_time, timeline, plan)


def _newest_parts(history: History, most: int) -> dict[datetime, list[Window]]:
    """What to profile for each check, oldest first: as many of the newest as come to `most` profiles."""
    newest_first = []
    for period in reversed(history.periods):
        windows = _parts_of(period, history)
        newest_first.append((period.at, windows))
        most -= len(windows)
        if most <= 0:
            break
    return dict(reversed(newest_first))


def _parts_of(period: Period, history: History) -> list[Window]:
    """A live check profiles a window as one, and other new rows by the day."""
    if period.window:
        return [period.window]
    return periods_between(period.start, period.at, history.zone)
