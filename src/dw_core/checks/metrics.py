"""Rules on the user's own numbers: metrics and their segments."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta

from dw_core.checks.inputs import CheckInput, MetricValues, NotMeasured, Number, SeriesHistory
from dw_core.checks.results import Outcome, Result
from dw_core.checks.series import judge_of, not_a_number, softened, with_value
from dw_core.checks.windows import size_definition
from dw_core.config.tables import Metric

FORGOTTEN_AFTER, FORGOTTEN_RUNS = timedelta(days=35), 7
"""A segment that has been zero for this long, and this many runs, is no longer looked for."""
MANY_SEGMENTS = 20
"""With more, some segment has an odd day most days, so the default band is the wide one."""


def metrics(inputs: CheckInput) -> Iterator[Result]:
    """Judge each metric, with one result for each of its segments."""
    for name, metric in inputs.settings.metrics.items():
        definition = size_definition(inputs, metric.expr, metric.sql, metric.by, metric.filter)
        blank = Result("metric", Outcome.ERROR, name=name, definition=definition)
        measured = inputs.profile.metrics.get(name)
        if measured is None:
            yield replace(blank, outcome=Outcome.SKIPPED, detail="no rows")
        elif isinstance(measured, NotMeasured):
            yield replace(blank, detail=measured.message)
        else:
            for result in _judge_segments(inputs, blank, metric, measured):
                yield softened(result, metric.severity, inputs.settings.severity)


def _judge_segments(
    inputs: CheckInput, blank: Result, metric: Metric, measured: MetricValues
) -> Iterator[Result]:
    """Judge the segments that the query returned, and as zeros those that it lately did and now does not."""
    histories = _segment_histories(inputs, blank)
    values: dict[str | None, Number | None] = dict(measured.values)
    for segment, past in histories.items():
        if segment not in values and _is_still_expected(past):
            values[segment] = 0
    if not values:
        yield replace(blank, outcome=Outcome.SKIPPED, detail="no segment has any rows")
    if len(measured.values) > MANY_SEGMENTS and metric.sensitivity is None:
        metric = metric.model_copy(update={"sensitivity": "low"})

    judge = judge_of(inputs)
    for segment, value in values.items():
        result = replace(blank, segment=segment)
        if value is None or not math.isfinite(value):
            yield replace(result, detail=not_a_number(value))
            continue
        watch = metric
        if segment not in measured.values and _is_known_to_be_gone(histories[segment]):
            watch = metric.model_copy(update={"min": None, "max": None})
        result = judge(with_value(result, value), watch, "count" if measured.counts else None)
        is_new = bool(histories) and result.series not in inputs.history
        if is_new and result.outcome is not Outcome.FAIL:
            result = replace(result, outcome=Outcome.WARN, detail="a new segment")
        yield result


def _segment_histories(inputs: CheckInput, blank: Result) -> dict[str | None, SeriesHistory]:
    """The history of each segment that the metric has had under its present definition."""
    histories = {}
    for series, past in inputs.history.items():
        same_metric = series.subject == blank.name and series._replace(segment=None) == blank.series
        if same_metric and past.points:
            histories[series.segment] = past
    return histories


def _is_still_expected(past: SeriesHistory) -> bool:
    """Whether a segment was other than zero within `FORGOTTEN_RUNS` or `FORGOTTEN_AFTER` of its last run."""
    last_run_at, _ = past.points[-1]
    since = last_run_at - FORGOTTEN_AFTER
    for runs_ago, (at, value) in enumerate(reversed(past.points)):
        if value and (runs_ago < FORGOTTEN_RUNS or at > since):
            return True
    return False


def _is_known_to_be_gone(past: SeriesHistory) -> bool:
    """Whether a segment's zero has already passed or been accepted, so that its limits no longer apply."""
    _, last_value = past.points[-1]
    return past.accepted_now == 0 or not last_value
