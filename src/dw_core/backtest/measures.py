"""What a backtest asks of a table, and which of its metrics it has to leave out."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field

from sqlglot import exp

from dw_core.checks.inputs import Column
from dw_core.checks.shape import watched
from dw_core.config.tables import ColumnSettings, Metric, TableSettings
from dw_core.errors import QueryError
from dw_core.sql import expressions
from dw_core.sql.running_totals import running_total
from dw_core.warehouse.base import QueryTimeout, TooCostly, Warehouse
from dw_core.warehouse.measure.counts import all_rows, filled, filled_with_json
from dw_core.warehouse.measure.metrics import CANNOT_MEASURE
from dw_core.warehouse.measure.periods import Aggregate, Answers, Periods
from dw_core.warehouse.measure.scope import Scope

ROWS, DATED = "rows", "dated"


@dataclass
class ReplayedAggregates:
    """The aggregates to take for each period of a table."""

    columns: list[str] = field(default_factory=list)
    rules: dict[str, ColumnSettings] = field(default_factory=dict)
    counts: dict[Hashable, Aggregate] = field(default_factory=dict)
    """The row count, and the filled cells of each column."""
    metrics: dict[str, Aggregate] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    """By metric, the reason."""
    empty_as_null: frozenset[str] = frozenset()

    def take(self, periods: Periods) -> dict[Hashable, Answers]:
        """Measure all in one query. If the engine refuses it, try each metric alone, as a check does."""
        metrics: dict[Hashable, Aggregate] = {("metric", name): ask for name, ask in self.metrics.items()}
        try:
            return periods.measure(self.counts | metrics)
        except QueryError as error:
            if isinstance(error, (QueryTimeout, TooCostly)) or not metrics:
                raise
        answers = periods.measure(self.counts)
        for name, ask in list(self.metrics.items()):
            try:
                answers |= periods.measure({("metric", name): ask})
            except QueryError as error:
                self.leave_out(name, str(error))
        return answers

    def leave_out(self, metric: str, reason: str) -> None:
        """Drop a metric, and keep the reason for the report."""
        self.metrics.pop(metric, None)
        self.left_out[metric] = reason


def measures_of(scope: Scope, settings: TableSettings, time: exp.Expr) -> ReplayedAggregates:
    """What a live check would measure, less the metrics that cannot be rebuilt by period."""
    relation = scope.relation
    rules: dict[Column, ColumnSettings] = {}
    for name, rule in settings.columns.items():
        rules[relation.column(name)] = rule
    measures = ReplayedAggregates(rules={column.name: rule for column, rule in rules.items()})
    measures.empty_as_null = frozenset(filter(scope.counts_empty_as_null, relation.families))
    measures.counts = {ROWS: Aggregate(all_rows()), DATED: Aggregate(exp.Count(this=time.copy()))}
    for column in (*watched(relation.columns, settings), *rules):
        if ("filled", column.name) in measures.counts:
            continue
        measures.columns.append(column.name)
        if column in rules and rules[column].json_null:
            measures.counts["filled", column.name] = Aggregate(filled_with_json(scope, column))
        else:
            measures.counts["filled", column.name] = Aggregate(filled(scope, column.name))
    for name, metric in settings.metrics.items():
        try:
            measures.metrics[name] = _metric_aggregate(scope, metric, cumulative=settings.window is None)
        except CANNOT_MEASURE as error:
            measures.leave_out(name, str(error))
    return measures


def _metric_aggregate(scope: Scope, metric: Metric, *, cumulative: bool) -> Aggregate:
    """The metric as something to group by period. Raises, with the reason, if it cannot be."""
    if metric.expr is None:
        raise QueryError("it is a whole `sql` query, which cannot be grouped by period")
    value = scope.warehouse.parse_expression(metric.expr)
    if value.find(exp.Placeholder, exp.Select, exp.Window):
        raise QueryError("it has a subquery or a window, which cannot be grouped by period")
    if reads_clock(scope.warehouse, metric.expr) or reads_clock(scope.warehouse, metric.filter):
        raise QueryError("it reads the current time, which was another in the past")
    if metric.by:
        scope.column(metric.by)  # Raises if there is no such column.
    if cumulative:
        running_total(value, lambda *_: exp.null())  # Raises if it has no running total.
    return Aggregate(value, metric.by, metric.filter)


def reads_clock(warehouse: Warehouse, sql: str | None) -> bool:
    """Whether the expression depends on the current date or time."""
    return sql is not None and expressions.reads_clock(warehouse.parse_expression(sql))


def value_without_rows(aggregate: exp.Expr) -> float | None:
    """What an aggregate gives where its filter leaves nothing, for which a grouped query has no row."""
    if isinstance(aggregate, (exp.Filter, exp.Paren, exp.Cast)):
        return value_without_rows(aggregate.this)
    if isinstance(aggregate, exp.Coalesce):
        for argument in (aggregate.this, *aggregate.expressions):
            value = value_without_rows(argument)
            if value is not None:
                return value
        return None
    if aggregate.is_number:
        return float(aggregate.to_py())
    if isinstance(aggregate, (exp.Count, exp.CountIf, exp.ApproxDistinct)):
        return 0
    return None
