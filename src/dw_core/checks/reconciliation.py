"""The rule that compares a table's own numbers with those of its source. It needs no history."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal

from dw_core.checks.inputs import CheckInput, MetricValues, NotMeasured, Number
from dw_core.checks.results import Outcome, Result
from dw_core.checks.series import not_a_number, softened, with_value
from dw_core.config.tables import split_margin

_FLOAT_ROUNDING = Decimal("1e-9")
"""The share by which two floats may always differ, because a sum of floats depends on its order."""


def reconciliations(inputs: CheckInput) -> Iterator[Result]:
    """Judge each reconciliation, with one result for each segment that either side has."""
    for name, (ours, theirs) in inputs.profile.reconciled.items():
        settings = inputs.settings.reconcile[name]
        blank = Result("reconcile", Outcome.ERROR, name=name)
        if isinstance(ours, NotMeasured):
            yield replace(blank, detail=ours.message)
        elif isinstance(theirs, NotMeasured):
            yield replace(blank, detail=f"`against`: {theirs.message}")
        else:
            for result in _compare_segments(blank, ours, theirs, settings.tolerance, inputs.profile.rows):
                yield softened(result, settings.severity, inputs.settings.severity)


def _compare_segments(
    blank: Result, ours: MetricValues, theirs: MetricValues, tolerance: str | None, rows: int
) -> Iterator[Result]:
    """Compare the two sides segment by segment. A segment that one side lacks is a zero there."""
    segments = list({**ours.values, **theirs.values})
    for segment in segments or [None]:
        our_value = ours.values.get(segment, 0)
        their_value = theirs.values.get(segment, 0)
        if not rows:  # A sum over no rows is NULL, and an empty table does agree with an empty source.
            our_value, their_value = our_value or 0, their_value or 0
        yield _compare(replace(blank, segment=segment), our_value, their_value, tolerance)


def _compare(blank: Result, ours: Number | None, theirs: Number | None, tolerance: str | None) -> Result:
    """Compare two numbers as decimals, so that no digit of a large amount is lost."""
    if ours is None or not math.isfinite(ours):
        return replace(blank, detail=not_a_number(ours))
    if theirs is None or not math.isfinite(theirs):
        return replace(blank, detail=f"`against` {not_a_number(theirs)}")

    expected = Decimal(str(theirs))
    gap = Decimal(str(ours)) - expected
    has_floats = isinstance(ours, float) or isinstance(theirs, float)
    allowed = _allowed_gap(expected, tolerance, has_floats=has_floats)
    return replace(
        with_value(blank, ours),
        outcome=Outcome.PASS if abs(gap) <= allowed else Outcome.FAIL,
        expected=float(expected),
        low=float(expected - allowed),
        high=float(expected + allowed),
        detail=_describe_gap(gap),
    )


def _allowed_gap(expected: Decimal, tolerance: str | None, *, has_floats: bool) -> Decimal:
    """How far from `expected` a value may lie."""
    amount, share = (Decimal(str(part)) for part in split_margin(tolerance))
    if has_floats:
        share = max(share, _FLOAT_ROUNDING)
    return max(amount, share * abs(expected))


def _describe_gap(gap: Decimal) -> str:
    if not gap:
        return "equal to its source"
    side = "above" if gap > 0 else "below"
    return f"{float(abs(gap)):,.10g} {side} its source"
