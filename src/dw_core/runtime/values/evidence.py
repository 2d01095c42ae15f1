"""What goes with a result that did not pass: a query that shows its rows, and the history for its chart."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from sqlglot import exp

from dw_core.checks.results import Outcome, Result
from dw_core.checks.wording import unit_of
from dw_core.incidents.records import FailedSeries, Point
from dw_core.sql.expressions import is_blank
from dw_core.values.anomalies import Kind
from dw_core.values.verdict import Verdict
from dw_core.warehouse.measure.scope import Scope, stored_column
from dw_core.warehouse.measure.timeline import Timeline

MOST_POINTS = 45


def with_evidence(
    verdicts: Sequence[Verdict], scope: Scope, timeline: Timeline | None, at: datetime
) -> tuple[tuple[Result, ...], tuple[FailedSeries, ...]]:
    """The verdicts' results with their queries, and a series for each that failed."""
    results, series = [], []
    for verdict in verdicts:
        result = verdict.result
        if result.outcome in (Outcome.FAIL, Outcome.WARN) and result.value is not None:
            query = scope.warehouse.engine.write(_query(verdict, scope, timeline))
            result = replace(result, query=query)
        if result.outcome is Outcome.FAIL:
            series.append(_series(verdict, at))
        results.append(result)
    return tuple(results), tuple(series)


def _query(verdict: Verdict, scope: Scope, timeline: Timeline | None) -> exp.Select:
    """It names no label and no value: whoever may read the table finds those by running it."""
    result, period = verdict.result, verdict.period
    if timeline and period:
        scope = timeline.within(period.start, period.end)
    if result.check == "old_rows" and timeline:
        by = exp.cast(timeline.column, "date") if timeline.times.family.temporal else timeline.column
        return _grouped(scope if period else timeline.scope, by, result.column)
    if verdict.group_by:
        amount = result.column if result.column != verdict.group_by else None
        return _grouped(scope, stored_column(verdict.group_by), amount)

    query = scope.select(exp.Star())
    if result.column is None:
        return query
    column, zero = stored_column(result.column), exp.Literal.number(0)
    conditions = {
        Kind.NULLS.value: column.is_(exp.null()),
        Kind.BLANKS.value: is_blank(column),
        Kind.ZEROS.value: column.eq(zero),
    }
    return query.where(conditions.get(result.name or ""))


def _grouped(scope: Scope, by: exp.Expr, amount: str | None) -> exp.Select:
    values = [by, exp.alias_(exp.Count(this=exp.Star()), "row_count")]
    if amount:
        values.append(exp.alias_(exp.Avg(this=stored_column(amount)), "mean"))
    return scope.select(*values).group_by("1").order_by("1")


def _series(verdict: Verdict, at: datetime) -> FailedSeries:
    result = verdict.result
    assert result.value is not None
    failed_at = verdict.at or at
    earlier = [Point(moment, value, Outcome.PASS) for moment, value in verdict.history if moment < failed_at]
    failed = Point(failed_at, result.value, Outcome.FAIL, result.low, result.high)
    return FailedSeries(result.label, unit_of(result), (*earlier[1 - MOST_POINTS :], failed))
