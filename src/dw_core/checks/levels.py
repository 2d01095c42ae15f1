"""Rules on values that have a history: row count, null rates and metrics."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any

from dw_core.baselines import Baseline
from dw_core.checks.facts import Facts, Past, Problem
from dw_core.checks.results import Outcome, Result

SPARSE = 0.10
"""A column that was always fuller than this fails when it jumps across, even while its baseline learns."""
SMALLEST_NULL_MOVE = 0.01
_OUTCOMES = {"learning": Outcome.LEARNING, "ok": Outcome.PASS, "warn": Outcome.WARN, "break": Outcome.FAIL}


def row_count(facts: Facts) -> Iterator[Result]:
    rows = facts.profile.rows
    if rows:
        yield _judge(facts, Result("row_count", Outcome.PASS, rows), kind="count")
    elif facts.settings.allow_empty:
        yield Result("row_count", Outcome.PASS, 0, detail="empty, which is allowed")
    else:
        yield Result("row_count", Outcome.FAIL, 0, low=1, detail="empty; set allow_empty if that is normal")


def null_rates(facts: Facts) -> Iterator[Result]:
    rows = facts.profile.rows
    for column, nulls in facts.profile.nulls.items():
        if not rows:
            yield Result("null_rate", Outcome.SKIPPED, column=column, detail="no rows")
            continue
        rate = nulls / rows
        result = Result("null_rate", Outcome.PASS, rate, column)
        result = _judge(facts, result, rows=rows, kind="share", min_change=SMALLEST_NULL_MOVE)
        past = facts.history.get(result.series)
        if result.outcome is Outcome.FAIL:
            # A column that fills up a little is usually a repair, not a fault.
            if result.expected is not None and 0 < result.expected - rate < SPARSE:
                result = replace(result, outcome=Outcome.WARN)
        elif rate > SPARSE and nulls > 2 and past and past.points and past.accepted_now is None:
            highest = max(value for _, value in past.points)
            if highest <= SPARSE and rate > 2 * highest:
                detail = f"jumped across {SPARSE:.0%}; it was never above {highest:.1%}"
                result = replace(result, outcome=Outcome.FAIL, low=None, high=SPARSE, detail=detail)
        yield result


def metrics(facts: Facts) -> Iterator[Result]:
    for name, measured in facts.profile.metrics.items():
        metric = facts.settings.metrics[name]
        definition = hashlib.sha256(repr((metric.expr.split(), metric.by)).encode()).hexdigest()[:12]
        blank = Result("metric", Outcome.ERROR, name=name, definition=definition)
        if isinstance(measured, Problem):
            yield replace(blank, detail=measured.message)
            continue
        known = [
            series.segment
            for series, past in facts.history.items()
            if series._replace(segment=None) == blank.series and any(value for _, value in past.points)
        ]
        for segment, value in (dict.fromkeys(known, 0) | dict(measured)).items():
            result = replace(blank, segment=segment)
            if value is None or not math.isfinite(value):
                yield replace(result, detail=f"returned {'NULL' if value is None else value}, not a number")
                continue
            exact = str(value) if Decimal(repr(float(value))) != Decimal(str(value)) else None
            result = _judge(facts, replace(result, value=float(value), exact=exact))
            if known and result.series not in facts.history and result.outcome is Outcome.LEARNING:
                result = replace(result, outcome=Outcome.WARN, detail="a new segment")
            yield result


def _judge(facts: Facts, result: Result, rows: int | None = None, **options: Any) -> Result:
    assert result.value is not None
    past = facts.history.get(result.series) or Past()
    if past.accepted_now is not None and math.isclose(past.accepted_now, result.value, rel_tol=0.01):
        return replace(result, outcome=Outcome.PASS, detail="accepted as normal")
    baseline = Baseline.fit(
        past.points, facts.holidays, timezone=facts.timezone, accepted=past.accepted, **options
    )
    verdict = baseline.judge(facts.at, result.value, rows=rows)
    return replace(
        result,
        outcome=_OUTCOMES[verdict.status],
        expected=verdict.expected,
        low=verdict.low,
        high=verdict.high,
        detail=verdict.basis,
    )
