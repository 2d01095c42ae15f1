"""The default rules on values that have a history: the row count and the null rates."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from dw_core.checks.inputs import CheckInput, NotMeasured, SeriesHistory
from dw_core.checks.results import Outcome, Result
from dw_core.checks.series import judge_of, outside_limits, softened
from dw_core.checks.shape import new_columns
from dw_core.checks.windows import rate_definition, size_definition
from dw_core.config.tables import NullRate, Watch, split_margin

SPARSE = 0.10
"""A column that was always fuller than this fails when it jumps across, even while its baseline learns."""
SMALLEST_NULL_MOVE = "1%"


def row_count(facts: CheckInput) -> Iterator[Result]:
    settings, watch = facts.settings, facts.settings.row_count or Watch()
    result = Result("row_count", Outcome.PASS, facts.profile.rows, definition=size_definition(facts))
    if result.value:
        result = judge_of(facts)(result, watch, "count")
    elif settings.allow_empty:
        result = replace(result, detail="empty, which is allowed")
    else:
        result = replace(
            result, outcome=Outcome.FAIL, low=1, detail="empty; set allow_empty if that is normal"
        )
    yield softened(result, watch.severity, settings.severity)


def null_rates(facts: CheckInput) -> Iterator[Result]:
    settings, profile, judge = facts.settings, facts.profile, judge_of(facts)
    usual = _laid_over(NullRate(min_change=SMALLEST_NULL_MOVE), settings.null_rate)
    plain, with_json = rate_definition(facts), rate_definition(facts, "json null")
    unsettled = {column.name for column in new_columns(facts)}
    for column, rate in profile.null_rates.items():
        if isinstance(rate, NotMeasured):
            yield Result("null_rate", Outcome.ERROR, column=column, detail=rate.message)
            continue
        rule = profile.rules.get(column)
        definition = with_json if rule and rule.json_null else plain
        if not profile.rows:
            yield Result("null_rate", Outcome.SKIPPED, column=column, detail="no rows", definition=definition)
            continue
        watch = usual
        if rule:
            watch = _laid_over(_laid_over(usual, NullRate(severity=rule.severity)), rule.null_rate)
        result = Result("null_rate", Outcome.PASS, rate, column, definition=definition)
        if failed := outside_limits(result, watch):
            result = failed
        else:
            result = judge.by_baseline(result, watch, "share", profile.rows)
            result = _as_nulls_move(result, rate, profile.rows, facts.history.get(result.series), watch)
            if column in unsettled:
                result = softened(result, "warn")
        yield softened(result, watch.severity, settings.severity)


def _laid_over(base: NullRate, own: NullRate | None) -> NullRate:
    return base.model_copy(update=own.model_dump(exclude_unset=True)) if own else base


def _as_nulls_move(
    result: Result, rate: float, rows: int, past: SeriesHistory | None, watch: NullRate
) -> Result:
    """What is known of null rates beyond their baseline."""
    if past is None or not past.points or past.accepted_now is not None:
        return result
    if result.outcome is Outcome.FAIL:
        # Filling up a little is usually a repair, and a column that was never filled is being put to use.
        expected = result.expected or 0.0
        harmless = 0 < expected - rate < SPARSE or expected == 1
        return softened(result, "warn") if harmless else result
    if (
        rate > SPARSE
        and round(rate * rows) > 2
        and watch.baseline
        and watch.max is None
        and watch.direction != "down"
    ):
        highest = max(value for _, value in past.points)
        if highest <= SPARSE and rate - highest > max(highest, sum(split_margin(watch.min_change))):
            detail = f"jumped across {SPARSE:.0%}; it was never above {highest:.1%}"
            return replace(result, outcome=Outcome.FAIL, low=None, high=SPARSE, detail=detail)
    return result
