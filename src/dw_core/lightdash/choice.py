"""Which of a model's metrics are watched: those that show no row, and few enough to stay cheap."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

from sqlglot import exp

from dw_core.checks.inputs import NotMeasured
from dw_core.errors import log_handled
from dw_core.lightdash.metrics import OF_ONE_ROW, aggregate_of
from dw_core.lightdash.model import LeftOut, Model
from dw_core.sql.expressions import value_columns
from dw_core.values.columns import looks_sensitive
from dw_core.warehouse.measure.scan import scan
from dw_core.warehouse.measure.scope import Scope

MOST_METRICS = 50
MOST_SORTS = 4
"""Each distinct count sorts the table, and costs as much as dozens of sums."""
_COUNTS = (exp.Count, exp.CountIf, exp.ApproxDistinct)
_BLENDS = (exp.Sum, exp.Avg, exp.Stddev, exp.StddevPop, exp.StddevSamp, exp.Variance, exp.VariancePop)
_PICKS = (exp.Min, exp.Max, exp.Median, exp.WithinGroup, exp.PercentileCont, exp.PercentileDisc)
"""These give a value that some row has."""
_AGGREGATES = (*_COUNTS, *_BLENDS)


@dataclass
class Choice:
    """By the name of each metric, its aggregate or why it is left out."""

    taken: dict[str, exp.Expr] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    rows_behind: dict[str, list[exp.Expr]] = field(default_factory=dict)
    """For one that is taken, the counts that tell whether its value would show a row."""


def choose(model: Model, scope: Scope, sensitive: Collection[str]) -> Choice:
    """Go through the metrics in the order of the YAML. The warehouse is asked about them, on no rows."""
    choice = Choice()
    sorts: set[exp.Expr] = set()
    for name in model.metrics:
        try:
            if len(choice.taken) == MOST_METRICS:
                raise LeftOut(f"it comes after the first {MOST_METRICS}")
            aggregate = aggregate_of(model, name, scope)
            behind = _rows_behind(aggregate)
            _require_readable(aggregate, scope)
            _require_no_row_values(aggregate, sensitive)
            if len(sorts | _sorts_in(aggregate)) > MOST_SORTS:
                raise LeftOut(f"it comes after the first {MOST_SORTS} distinct counts")
        except LeftOut as reason:
            choice.left_out[name] = str(reason)
        except Exception:  # Whatever is odd about one metric, the table's check must still run.
            log_handled()
            choice.left_out[name] = "it cannot be understood"
        else:
            sorts |= _sorts_in(aggregate)
            choice.taken[name], choice.rows_behind[name] = aggregate, behind
    _leave_out_refused(choice, scope)
    return choice


def _rows_behind(aggregate: exp.Expr) -> list[exp.Expr]:
    """For each sum, average or the like in a metric, a count of the rows that it tells anything of."""
    counts: list[exp.Expr] = []
    for part in aggregate.find_all(*_BLENDS):
        value = _argument_of(part).copy()
        if not any(value_columns(value)):  # It only counts, as SUM(CASE WHEN ... THEN 1 END) does.
            continue
        if isinstance(part.parent, exp.Filter):
            value = exp.case().when(part.parent.expression.this, value)
        counts.append(exp.Count(this=exp.case().when(exp.paren(value).neq(0), exp.Literal.number(1))))
    return counts


def _argument_of(aggregate: exp.Expr) -> exp.Expr:
    value: exp.Expr = aggregate.this
    return value.expressions[0] if isinstance(value, exp.Distinct) else value


def _sorts_in(aggregate: exp.Expr) -> set[exp.Expr]:
    return {part.copy() for part in aggregate.find_all(exp.Distinct)}


def _require_readable(aggregate: exp.Expr, scope: Scope) -> None:
    relation = scope.relation
    for column in aggregate.find_all(exp.Column):
        if column.name in scope.ignored:
            raise LeftOut(f"it reads {column.name}, which is under `ignore`")
        if column.name in relation.masked | relation.unreadable:
            raise LeftOut(f"it reads {column.name}, which is masked or may not be read")


def _require_no_row_values(aggregate: exp.Expr, sensitive: Collection[str]) -> None:
    """Counts may be of anything, and sums and averages of what is not sensitive."""
    if aggregate.find(*_PICKS):
        raise LeftOut(OF_ONE_ROW)
    unknown = [column for column in aggregate.find_all(exp.Column) if not _is_aggregated(column)]
    if unknown or not aggregate.find(*_AGGREGATES):
        raise LeftOut("it is not made of counts, sums, averages and the like")
    for part in aggregate.find_all(*_BLENDS):
        for column in value_columns(_argument_of(part)):
            if column.name in sensitive or looks_sensitive(column.name):
                raise LeftOut(f"it could show a value of {column.name}")


def _is_aggregated(column: exp.Column) -> bool:
    aggregate = column.find_ancestor(*_AGGREGATES, exp.Filter)
    if isinstance(aggregate, exp.Filter):
        return isinstance(aggregate.this, _AGGREGATES)
    return aggregate is not None


def _leave_out_refused(choice: Choice, scope: Scope) -> None:
    """SQL that the warehouse refuses is found here, where a try is free, and not in the check's pass."""
    tried: dict[tuple[str, int], exp.Expr] = {}
    for name, aggregate in choice.taken.items():
        for position, part in enumerate((aggregate, *choice.rows_behind[name])):
            tried[name, position] = part.copy()
    answers = scan(scope.narrowed("1 = 0"), dict(tried.items()))
    for name, position in tried:
        answer = answers[name, position].value
        if isinstance(answer, NotMeasured) and name in choice.taken:
            del choice.taken[name]
            choice.left_out[name] = f"it is refused by the warehouse: {answer.message.rstrip('.')}"
