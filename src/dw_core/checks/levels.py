"""The default rules on values that have a history: the row count and the null rates."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from dw_core.checks.inputs import CheckInput, NotMeasured
from dw_core.checks.load_days import may_be_empty
from dw_core.checks.results import Outcome, Result
from dw_core.checks.series import Judge, judge_of, outside_limits, softened
from dw_core.checks.shape import new_columns
from dw_core.checks.windows import rate_definition, size_definition
from dw_core.config.tables import ColumnSettings, NullRate, Watch, split_margin

SPARSE = 0.10
"""A column that was always fuller than this fails when it jumps across, even while its baseline learns."""
SMALLEST_NULL_MOVE = "1%"
"""The default `min_change` of a null rate."""


def row_count(inputs: CheckInput) -> Iterator[Result]:
    """Judge the number of rows by its limits and baseline. An empty table fails, unless that is allowed."""
    settings = inputs.settings
    watch = settings.row_count or Watch()
    result = Result("row_count", Outcome.PASS, inputs.profile.rows, definition=size_definition(inputs))
    if inputs.profile.rows:
        judge = judge_of(inputs)
        result = judge(result, watch, "count")
    elif settings.allow_empty:
        result = replace(result, detail="empty, which is allowed")
    elif may_be_empty(inputs):
        result = replace(result, detail="empty on a day off")
    else:
        detail = "empty; set allow_empty if that is normal"
        result = replace(result, outcome=Outcome.FAIL, low=1, detail=detail)
    yield softened(result, watch.severity, settings.severity)


def null_rates(inputs: CheckInput) -> Iterator[Result]:
    """Judge each column's share of NULLs. A new column fails only by a limit that the user set."""
    settings, profile = inputs.settings, inputs.profile
    judge = judge_of(inputs)
    table_watch = _overridden(NullRate(min_change=SMALLEST_NULL_MOVE), settings.null_rate)
    plain_definition = rate_definition(inputs)
    json_definition = rate_definition(inputs, "json null")
    new_names = {column.name for column in new_columns(inputs)}

    for column, rate in profile.null_rates.items():
        if isinstance(rate, NotMeasured):
            yield Result("null_rate", Outcome.ERROR, column=column, detail=rate.message)
            continue
        rule = profile.rules.get(column)
        definition = json_definition if rule and rule.json_null else plain_definition
        if column in profile.empty_as_null:
            definition = rate_definition(inputs, "empty array")
        if not profile.rows:
            yield Result("null_rate", Outcome.SKIPPED, column=column, detail="no rows", definition=definition)
            continue

        watch = _column_watch(table_watch, rule)
        measured = Result("null_rate", Outcome.PASS, rate, column, definition=definition)
        result = outside_limits(measured, watch)
        if result is None:
            result = _judge_by_history(judge, measured, watch, profile.rows)
            if column in new_names:
                result = softened(result, "warn")
        yield softened(result, watch.severity, settings.severity)


def _column_watch(table_watch: NullRate, rule: ColumnSettings | None) -> NullRate:
    """The table's null rate settings, overridden by the column's severity and then by its `null_rate`."""
    if rule is None:
        return table_watch
    with_severity = _overridden(table_watch, NullRate(severity=rule.severity))
    return _overridden(with_severity, rule.null_rate)


def _overridden(base: NullRate, overrides: NullRate | None) -> NullRate:
    """`base`, with the keys that `overrides` sets."""
    if overrides is None:
        return base
    return base.model_copy(update=overrides.model_dump(exclude_unset=True))


def _judge_by_history(judge: Judge, measured: Result, watch: NullRate, rows: int) -> Result:
    """Judge a null rate by its baseline, and then by what is known of null rates in general."""
    result = judge.by_baseline(measured, watch, "share", rows)
    past = judge.history.get(result.series)
    if past is None or not past.points or past.accepted_now is not None:
        return result
    if result.outcome is Outcome.FAIL:
        return _soften_harmless_fall(result)
    return _fail_sudden_jump(result, past.points, watch, rows)


def _soften_harmless_fall(failure: Result) -> Result:
    """Turn a failure into a warning if the column filled up a little, or for the first time.

    The former is usually a repair, and the latter a column that is being put to use.
    """
    assert failure.value is not None
    expected = failure.expected or 0.0
    if 0 < expected - failure.value < SPARSE or expected == 1:
        return softened(failure, "warn")
    return failure


def _fail_sudden_jump(
    result: Result, points: Sequence[tuple[datetime, float]], watch: NullRate, rows: int
) -> Result:
    """Fail a null rate that crossed `SPARSE` for the first time, at more than double its highest."""
    rate = result.value
    assert rate is not None
    many_nulls = rate > SPARSE and round(rate * rows) > 2
    if not many_nulls:
        return result
    user_decides = not watch.baseline or watch.max is not None or watch.direction == "down"
    if user_decides:
        return result

    highest = max(value for _, value in points)
    min_change = sum(split_margin(watch.min_change))
    if highest <= SPARSE and rate - highest > max(highest, min_change):
        detail = f"jumped across {SPARSE:.0%}; it was never above {highest:.1%}"
        return replace(result, outcome=Outcome.FAIL, low=None, high=SPARSE, detail=detail)
    return result
