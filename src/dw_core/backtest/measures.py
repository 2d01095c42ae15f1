"""What a backtest asks of a table, and which of its metrics it has to leave out."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from sqlglot import exp

from dw_core.checks.inputs import Column
from dw_core.checks.shape import watched
from dw_core.config.tables import ColumnSettings, Metric, TableSettings
from dw_core.errors import QueryError
from dw_core.sql.running_totals import running
from dw_core.warehouse.base import QueryTimeout, TooCostly, Warehouse
from dw_core.warehouse.measure import counts
from dw_core.warehouse.measure.metrics import CANNOT_MEASURE
from dw_core.warehouse.measure.periods import Answers, Ask, Periods
from dw_core.warehouse.measure.scope import Scope

ROWS, DATED = "rows", "dated"
_CLOCKS = (exp.CurrentDate, exp.CurrentDatetime, exp.CurrentTimestamp, exp.Localtimestamp)


@dataclass
class Measures:
    columns: list[str] = field(default_factory=list)
    rules: dict[str, ColumnSettings] = field(default_factory=dict)
    own: dict[Hashable, Ask] = field(default_factory=dict)
    """The row count, and the filled cells of each column."""
    metrics: dict[str, Ask] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    """By metric, the reason."""

    def take(self, periods: Periods) -> dict[Hashable, Answers]:
        """One query, unless the engine refuses it: then each metric is tried alone, as in a check."""
        metrics: dict[Hashable, Ask] = {("metric", name): ask for name, ask in self.metrics.items()}
        try:
            return periods.measure(self.own | metrics)
        except QueryError as error:
            if isinstance(error, (QueryTimeout, TooCostly)) or not metrics:
                raise
        found = periods.measure(self.own)
        for name, ask in list(self.metrics.items()):
            try:
                found |= periods.measure({("metric", name): ask})
            except QueryError as error:
                self.leave_out(name, str(error))
        return found

    def leave_out(self, metric: str, reason: str) -> None:
        self.metrics.pop(metric, None)
        self.left_out[metric] = reason


def measures_of(scope: Scope, settings: TableSettings, time: exp.Column) -> Measures:
    relation = scope.relation
    rules: dict[Column, ColumnSettings] = {relation.column(name): r for name, r in settings.columns.items()}
    found = Measures(rules={column.name: rule for column, rule in rules.items()})
    found.own = {ROWS: Ask(counts.all_rows()), DATED: Ask(exp.Count(this=time.copy()))}
    for column in dict.fromkeys((*watched(relation.columns, settings), *rules)):
        with_json = column in rules and rules[column].json_null
        found.columns.append(column.name)
        found.own["filled", column.name] = Ask(
            counts.filled_with_json(scope, column) if with_json else counts.filled(column.name)
        )
    for name, metric in settings.metrics.items():
        try:
            found.metrics[name] = _ask(scope, metric, cumulative=settings.window is None)
        except CANNOT_MEASURE as error:
            found.leave_out(name, str(error))
    return found


def _ask(scope: Scope, metric: Metric, *, cumulative: bool) -> Ask:
    if metric.expr is None:
        raise QueryError("it is a whole `sql` query, which cannot be grouped by period")
    value = scope.warehouse.parse_expression(metric.expr)
    if value.find(exp.Placeholder, exp.Select, exp.Window):
        raise QueryError("it has a subquery or a window, which cannot be grouped by period")
    if reads_clock(scope.warehouse, metric.expr) or reads_clock(scope.warehouse, metric.filter):
        raise QueryError("it reads the current time, which was another in the past")
    if metric.by:
        scope.column(metric.by)
    if cumulative:
        running(value, lambda *_: exp.null())
    return Ask(value, metric.by, metric.filter)


def reads_clock(warehouse: Warehouse, sql: str | None) -> bool:
    return bool(sql) and any(
        isinstance(node, _CLOCKS) or (isinstance(node, exp.Anonymous) and node.name.lower() == "now")
        for node in warehouse.parse_expression(sql or "").walk()
    )


def of_no_rows(value: exp.Expr) -> float | None:
    """What an aggregate gives where its filter leaves nothing, for which a grouped query has no row."""
    if isinstance(value, (exp.Filter, exp.Paren, exp.Cast)):
        return of_no_rows(value.this)
    if isinstance(value, exp.Coalesce):
        return next((n for n in map(of_no_rows, (value.this, *value.expressions)) if n is not None), None)
    if value.is_number:
        return float(value.to_py())
    return 0 if isinstance(value, (exp.Count, exp.CountIf, exp.ApproxDistinct)) else None
