"""What can be wrong with an amount: zeros, its sign, its level and its spread, overall and in a segment."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

from dw_core.values.anomalies import (
    FEWEST_ALIKE,
    SMALLEST_LEVEL_MOVE,
    Anomaly,
    Comparison,
    Kind,
    commonest_share,
)
from dw_core.values.profile import ColumnProfile, RowsProfile
from dw_core.values.usual import Reading, as_share, share

FEWEST_VALUES = 3
"""A level over fewer values would be little more than a row's own."""
SMALLEST_SPREAD_MOVE = 1.0
SMALLEST_SEGMENT_MOVE = math.log(8)
"""Segments are many, and each has its own events, so a move in one must be larger to count."""
FEWEST_IN_SEGMENT = 50
"""Fewer rows that all lack an amount may be one large order."""


def amount_anomalies(comparison: Comparison, name: str) -> Iterator[Anomaly]:
    """What is unusual in one amount."""
    for kind, field in ((Kind.NOT_NUMBERS, "not_numbers"), (Kind.ZEROS, "zeros")):
        found = comparison.anomaly(kind, name, partial(_share_of_filled, name, field))
        if found and found.move.rose:
            yield found

    spread = _usual_spread(comparison, name)
    # Rows come in clumps, so a level can move by chance about as far as its values lie apart.
    smallest = max(SMALLEST_LEVEL_MOVE, spread)
    level = comparison.anomaly(Kind.LEVEL, name, partial(_level, name, spread), smallest)
    if level:
        yield level
    if sign := comparison.anomaly(Kind.SIGN, name, partial(_negatives, name)):
        yield sign if _kept_its_size(comparison, name) else sign.only_doubtful()
    yield from _one_value(comparison, name)
    wider = comparison.anomaly(Kind.SPREAD, name, partial(_spread, name, spread), SMALLEST_SPREAD_MOVE)
    if wider and wider.move.rose:
        yield wider


def _one_value(comparison: Comparison, name: str) -> Iterator[Anomaly]:
    """One value, such as a default of 999, has taken over some or all of the rows."""
    commonest = partial(commonest_share, name)
    found = comparison.all_alike(Kind.STUCK, name, commonest) or comparison.anomaly(
        Kind.ONE_VALUE, name, commonest, math.pi / 3
    )
    if found and found.move.rose:
        yield found


def segment_anomalies(comparison: Comparison) -> Iterator[Anomaly]:
    """The amounts that have another level, or are missing, in the rows of one label."""
    usual_spread = cache(partial(_usual_spread, comparison))
    for by, segments in comparison.profile.segments.items():
        for label, amounts in segments.items():
            for name in amounts:
                spread = usual_spread(name)
                level = partial(_level_in_segment, by, label, name, spread)
                if found := comparison.anomaly(
                    Kind.LEVEL, name, level, max(SMALLEST_SEGMENT_MOVE, 1.5 * spread)
                ):
                    yield replace(found, label=label, segment_column=by)
                gaps = partial(_gaps_in_segment, by, label, name)
                found = comparison.anomaly(Kind.SEGMENT_GAP, name, gaps, math.pi / 2)
                if found and found.move.rose and _is_confined(found, comparison.profile):
                    yield replace(found, label=label, segment_column=by)


def _is_confined(gap: Anomaly, profile: RowsProfile) -> bool:
    """Whether the amount is missing from the segment much more often than from the load as a whole."""
    overall = 1 - profile.columns[gap.column].nonzero / profile.sampled
    return overall < 0.8 * as_share(gap.move.value)


def _share_of_filled(name: str, field: str, profile: RowsProfile) -> Reading | None:
    column = profile.columns.get(name)
    if column is None:
        return None
    return share(getattr(column, field), column.filled)


def _negatives(name: str, profile: RowsProfile) -> Reading | None:
    column = profile.columns.get(name)
    if column is None:
        return None
    return share(column.negatives, column.nonzero)


def _with_level(name: str, profile: RowsProfile) -> ColumnProfile | None:
    column = profile.columns.get(name)
    if column is None or column.level is None:
        return None
    return column


def _usual_spread(comparison: Comparison, name: str) -> float:
    """How far apart the values of a load can lie. Today's are no guide, as a fault may have moved them."""
    widest = 0.0
    for earlier in comparison.earlier:
        column = earlier.profile.columns.get(name)
        if column and column.spread and column.nonzero >= FEWEST_ALIKE and not earlier.accepted:
            widest = max(widest, column.spread)
    return widest


def _level(name: str, spread: float, profile: RowsProfile) -> Reading | None:
    column = _with_level(name, profile)
    if column is None:
        return None
    return Reading(column.level or 0.0, spread / math.sqrt(column.nonzero))


def _spread(name: str, spread: float, profile: RowsProfile) -> Reading | None:
    column = _with_level(name, profile)
    if column is None:
        return None
    return Reading(column.spread or 0.0, spread / math.sqrt(column.nonzero))


def _kept_its_size(comparison: Comparison, name: str) -> bool:
    """A flipped sign leaves the sizes alone. A temperature that crosses zero gets small on its way."""
    now = _with_level(name, comparison.profile)
    levels = []
    for earlier in comparison.earlier:
        if column := _with_level(name, earlier.profile):
            levels.append(column.level or 0.0)
    if now is None or not levels:
        return False
    return (now.level or 0.0) > sorted(levels)[len(levels) // 2] - math.log(2)


def _level_in_segment(by: str, label: str, name: str, spread: float, profile: RowsProfile) -> Reading | None:
    amount = profile.segments.get(by, {}).get(label, {}).get(name)
    if amount is None or amount.level is None:
        return None
    return Reading(amount.level, spread / math.sqrt(amount.nonzero))


def _gaps_in_segment(by: str, label: str, name: str, profile: RowsProfile) -> Reading | None:
    """The share of a segment's rows in which the amount is NULL or zero."""
    amount = profile.segments.get(by, {}).get(label, {}).get(name)
    if amount is None:
        return None
    rows = (profile.columns[by].labels or {}).get(label, 0)
    if rows < FEWEST_IN_SEGMENT:
        return None
    return share(max(0, rows - amount.nonzero), rows)
