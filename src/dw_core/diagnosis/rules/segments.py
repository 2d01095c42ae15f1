"""What a metric's segments say: that rows changed segment, or which segment lost or gained them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from dw_core.checks.results import Outcome, Result

NULL_SEGMENT = "(null)"
BALANCED = 0.7
"""How much of what some segments lost the others must have gained, and the other way round."""


@dataclass(frozen=True)
class Shift:
    metric: str
    source: str
    """The segment that lost most."""
    lost: float
    target: str
    gained: float
    target_size: float

    def __str__(self) -> str:
        fell, rose = f"{self.lost:,.0f} in {self.source}", f"{self.gained:,.0f} in {self.target}"
        return f"{self.metric} fell by {fell} and rose by {rose}"


def shift_of(segments: Iterable[Result]) -> Shift | None:
    """Only segments that left their band count, so that the noise of many others cannot hide a move."""
    results = list(segments)
    changes = _changes(r for r in results if r.outcome is not Outcome.PASS)
    if len({change > 0 for change in changes.values() if change}) < 2:
        changes = _changes(results)
    lost, gained = (sum(max(0.0, sign * change) for change in changes.values()) for sign in (-1, 1))
    if not lost or not gained or min(lost, gained) < BALANCED * max(lost, gained):
        return None
    source, target = min(changes, key=changes.__getitem__), max(changes, key=changes.__getitem__)
    size = next(r.value or 0 for r in results if r.segment == target)
    return Shift(results[0].name or "", source, -changes[source], target, changes[target], size)


def main_segment(segments: Iterable[Result], sign: int) -> tuple[str, float] | None:
    """The segment with most of the move in one direction, and its share. Being the largest is not enough."""
    results = list(segments)
    moves = {segment: sign * change for segment, change in _changes(results).items() if sign * change > 0}
    if not moves:
        return None
    main = next(r for r in results if r.segment == max(moves, key=moves.__getitem__))
    segment = main.segment or ""
    share = moves[segment] / sum(moves.values())
    usual = (main.expected or 0) / (sum(r.expected or 0 for r in results) or 1)
    return (segment, share) if main.outcome is not Outcome.PASS and share > max(0.5, usual + 0.1) else None


def _changes(segments: Iterable[Result]) -> dict[str, float]:
    """A new segment warns, and all of it is a gain. Of one that is still learning, nothing is known."""
    return {
        r.segment: r.value - (r.expected or 0)
        for r in segments
        if r.segment is not None
        and r.value is not None
        and (r.expected is not None or r.outcome is Outcome.WARN)
    }
