"""What a metric's segments say: that rows changed segment, or which segment lost or gained them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dw_core.checks.results import Outcome, Result

NULL_SEGMENT = "(null)"
BALANCED_SHARE = 0.7
"""How much of what some segments lost the others must have gained, and the other way round."""
ABOVE_USUAL_SHARE = 0.1
"""By how much a segment's share of a change must exceed its usual share of the total, for it to be named."""


@dataclass(frozen=True)
class SegmentShift:
    """Part of a metric has gone from one segment to another."""

    metric: str
    source: str
    """The segment that lost most."""
    lost: float
    target: str
    """The segment that gained most."""
    gained: float
    target_size: float
    """The target's value now."""

    def __str__(self) -> str:
        fell = f"{self.lost:,.0f} in {self.source}"
        rose = f"{self.gained:,.0f} in {self.target}"
        return f"{self.metric} fell by {fell} and rose by {rose}"


class SegmentShare(NamedTuple):
    """A segment, and its share of a metric's rise or fall."""

    segment: str
    share: float


def shift_between(segments: Sequence[Result]) -> SegmentShift | None:
    """The shift among one metric's segments, if some lost about as much as others gained."""
    # Those that left their band are tried alone first, so that the noise of many others cannot hide a move.
    changes = _changes(result for result in segments if result.outcome is not Outcome.PASS)
    if not all(_lost_and_gained(changes)):
        changes = _changes(segments)
    lost, gained = _lost_and_gained(changes)
    if not lost or not gained or min(lost, gained) < BALANCED_SHARE * max(lost, gained):
        return None
    source = min(changes, key=changes.__getitem__)
    target = max(changes, key=changes.__getitem__)
    target_size = _result_for(segments, target).value or 0
    metric = segments[0].name or ""
    return SegmentShift(metric, source, -changes[source], target, changes[target], target_size)


def main_segment(segments: Sequence[Result], rising: bool) -> SegmentShare | None:
    """The segment with most of a metric's rise, or of its fall.

    Being the largest is not enough: it must have left its band, and have more than its usual share.
    """
    sign = 1 if rising else -1
    moves = {segment: sign * change for segment, change in _changes(segments).items() if sign * change > 0}
    if not moves:
        return None
    segment = max(moves, key=moves.__getitem__)
    share = moves[segment] / sum(moves.values())

    result = _result_for(segments, segment)
    expected_total = sum(other.expected or 0 for other in segments)
    usual_share = (result.expected or 0) / (expected_total or 1)
    if result.outcome is not Outcome.PASS and share > max(0.5, usual_share + ABOVE_USUAL_SHARE):
        return SegmentShare(segment, share)
    return None


def _changes(segments: Iterable[Result]) -> dict[str, float]:
    """How far each segment is above its expected value.

    A new segment warns, and all of it is a gain. One that is still learning is left out.
    """
    changes = {}
    for result in segments:
        if result.segment is None or result.value is None:
            continue
        if result.expected is not None or result.outcome is Outcome.WARN:
            changes[result.segment] = result.value - (result.expected or 0)
    return changes


def _lost_and_gained(changes: dict[str, float]) -> tuple[float, float]:
    lost = sum(max(0.0, -change) for change in changes.values())
    gained = sum(max(0.0, change) for change in changes.values())
    return lost, gained


def _result_for(segments: Sequence[Result], segment: str) -> Result:
    return next(result for result in segments if result.segment == segment)
