"""Rules on the user's own numbers: metrics, their segments, and reconciliations."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

from dw_core.checks.inputs import CheckInput, MetricValues, NotMeasured, Number, SeriesHistory
from dw_core.checks.results import Outcome, Result
from dw_core.checks.series import judge_of, softened, with_value
from dw_core.checks.windows import size_definition
from dw_core.config.tables import Metric, split_margin

FORGOTTEN_AFTER, FORGOTTEN_RUNS = timedelta(days=35), 7
"""A segment that has been zero for this long, and this many runs, is no longer looked for."""
MANY_SEGMENTS = 20
"""With more, some segment has an odd day most days, so the default band is the wide one."""
_ROUNDING = Decimal("1e-9")


def metrics(facts: CheckInput) -> Iterator[Result]:
    for name, metric in facts.settings.metrics.items():
        definition = size_definition(facts, metric.expr, metric.sql, metric.by, metric.filter)
        blank = Result("metric", Outcome.ERROR, name=name, definition=definition)
        measured = facts.profile.metrics.get(name)
        if measured is None:
            yield replace(blank, outcome=Outcome.SKIPPED, detail="no rows")
        elif isinstance(measured, NotMeasured):
            yield replace(blank, detail=measured.message)
        else:
            for result in _segments(facts, blank, metric, measured):
                yield softened(result, metric.severity, facts.settings.severity)


def _segments(facts: CheckInput, blank: Result, metric: Metric, measured: MetricValues) -> Iterator[Result]:
    judge = judge_of(facts)
    known = {
        series.segment: past
        for series, past in facts.history.items()
        if series.subject == blank.name and series._replace(segment=None) == blank.series and past.points
    }
    vanished = [segment for segment, past in known.items() if segment not in measured.values and _alive(past)]
    if not measured.values and not vanished:
        yield replace(blank, outcome=Outcome.SKIPPED, detail="no segment has any rows")
    if len(measured.values) > MANY_SEGMENTS and metric.sensitivity is None:
        metric = metric.model_copy(update={"sensitivity": "low"})
    for segment, value in (dict(measured.values) | dict.fromkeys(vanished, 0)).items():
        result = replace(blank, segment=segment)
        if value is None or not math.isfinite(value):
            yield replace(result, detail=f"returned {'NULL' if value is None else value}, not a number")
            continue
        result, watch = with_value(result, value), metric
        if segment not in measured.values and (
            known[segment].accepted_now == 0 or not known[segment].points[-1][1]
        ):
            watch = metric.model_copy(update={"min": None, "max": None})  # It is known to be gone.
        result = judge(result, watch, "count" if measured.counts else None)
        if known and result.series not in facts.history and result.outcome is not Outcome.FAIL:
            result = replace(result, outcome=Outcome.WARN, detail="a new segment")
        yield result


def _alive(past: SeriesHistory) -> bool:
    since = past.points[-1][0] - FORGOTTEN_AFTER
    recent = enumerate(reversed(past.points))
    return any(value and (ago < FORGOTTEN_RUNS or at > since) for ago, (at, value) in recent)


def reconciliations(facts: CheckInput) -> Iterator[Result]:
    for name, (ours, theirs) in facts.profile.reconciled.items():
        settings, blank = facts.settings.reconcile[name], Result("reconcile", Outcome.ERROR, name=name)
        if isinstance(ours, NotMeasured):
            yield replace(blank, detail=ours.message)
        elif isinstance(theirs, NotMeasured):
            yield replace(blank, detail=f"`against`: {theirs.message}")
        else:
            for segment in {**ours.values, **theirs.values} or [None]:
                pair = ours.values.get(segment, 0), theirs.values.get(segment, 0)
                result = _reconciled(
                    replace(blank, segment=segment), *pair, settings.tolerance, facts.profile.rows
                )
                yield softened(result, settings.severity, facts.settings.severity)


def _reconciled(
    result: Result, ours: Number | None, theirs: Number | None, tolerance: str | None, rows: int
) -> Result:
    if not rows:  # A sum over no rows is NULL, and an empty table does agree with an empty source.
        ours, theirs = ours or 0, theirs or 0
    if ours is None or not math.isfinite(ours):
        return replace(result, detail=f"returned {'NULL' if ours is None else ours}, not a number")
    if theirs is None or not math.isfinite(theirs):
        return replace(
            result, detail=f"`against` returned {'NULL' if theirs is None else theirs}, not a number"
        )
    value, expected = Decimal(str(ours)), Decimal(str(theirs))
    amount, share = (Decimal(str(part)) for part in split_margin(tolerance))
    if isinstance(ours, float) or isinstance(theirs, float):  # A sum of floats depends on its order.
        share = max(share, _ROUNDING)
    room, gap = max(amount, share * abs(expected)), value - expected
    side = "above" if gap > 0 else "below"
    return replace(
        with_value(result, ours),
        outcome=Outcome.PASS if abs(gap) <= room else Outcome.FAIL,
        expected=float(expected),
        low=float(expected - room),
        high=float(expected + room),
        detail=f"{float(abs(gap)):,.10g} {side} its source" if gap else "equal to its source",
    )
