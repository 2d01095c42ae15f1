"""The one rule of these checks: a value is clearly wrong only if it lies well outside everything seen.

"Well outside" takes three things at once. The value is beyond the farthest seen by about the whole range of
what was seen, so a series that jumps around gets room to jump. That gap is large enough to matter. And
sampling could not explain it in any of the table's series, so that hundreds of them do not add up.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

FEWEST_LOADS = 7
DOUBTFUL = 0.7
"""The share of a clear move from which a move is worth a warning."""
CHANCE_PER_TABLE = 1e-4
"""How often sampling alone may make any series of a table look clearly wrong."""
_USUAL_HISTORY = 28
_LOADS_TO_SETTLE = 3


class Reading(NamedTuple):
    """A value on a scale where equal steps mean equally much, and its standard error from sampling."""

    value: float
    noise: float = 0.0
    accepted: bool = False


@dataclass(frozen=True)
class Move:
    """Where a value lies against the past. All are on the reading's scale."""

    value: float
    usual: float
    low: float
    high: float
    """Beyond these edges a move is clear."""
    strength: float
    """0 within what was seen, and 1 at an edge."""

    @property
    def rose(self) -> bool:
        return self.value > self.usual


def share(hits: int, rows: int) -> Reading | None:
    """A share on the arcsine scale, where its noise is the same at 1% as at 50%."""
    if rows <= 0:
        return None
    return Reading(2 * math.asin(math.sqrt(min(1.0, hits / rows))), 1 / math.sqrt(rows))


def as_share(value: float) -> float:
    """The share that a value on the arcsine scale stands for."""
    return math.sin(min(max(value, 0.0), math.pi) / 2) ** 2


def standard_errors_for(series: int) -> float:
    """How many standard errors none of `series` values will stray by chance."""
    return math.sqrt(2 * math.log(max(series, 1) / CHANCE_PER_TABLE))


def compare(
    now: Reading, past: Sequence[Reading], *, smallest: float, errors: float, least_range: float = 0.0
) -> Move:
    """Place `now` against `past`, which is oldest first.

    `smallest` is the least gap that matters, and `errors` the standard errors that sampling may explain.
    `least_range` is how far series like this one are known to wander.
    """
    past = _since_new_normal(past, smallest)
    usual = median(reading.value for reading in past)
    seen = [_discounted(reading, usual, now.noise) for reading in past]
    lowest, highest = min(seen), max(seen)

    # What a person accepted was seen, but says nothing of how far the series wanders by itself.
    ordinary = [value for value, reading in zip(seen, past, strict=True) if not reading.accepted] or [usual]
    wander = max(max(ordinary) - min(ordinary), least_range)
    # A short history has shown little of the range, and a long one nearly all of it.
    margin = max(smallest, wander * math.sqrt(_USUAL_HISTORY / min(len(past), 2 * _USUAL_HISTORY)))
    # A series that never moved has shown that it is steadier than sampling would have it.
    chance = errors * now.noise * (1.0 if wander else 0.75)

    beyond = max(now.value - highest, lowest - now.value, 0.0)
    strength = beyond / margin
    if chance:
        strength = min(strength, abs(now.value - usual) / chance)
    return Move(
        value=now.value,
        usual=usual,
        low=min(lowest - margin, usual - chance),
        high=max(highest + margin, usual + chance),
        strength=strength,
    )


def _discounted(reading: Reading, usual: float, noise_now: float) -> float:
    """A past value, less what its smaller sample explains. A day of three rows must not widen the range."""
    if reading.noise <= noise_now or reading.accepted:
        return reading.value
    explained = 2 * math.sqrt(reading.noise**2 - noise_now**2)
    distance = reading.value - usual
    return usual + math.copysign(max(0.0, abs(distance) - explained), distance)


def _since_new_normal(past: Sequence[Reading], smallest: float) -> Sequence[Reading]:
    """Forget the old level of a series that was accepted at a new one, and has stayed there."""
    for position in range(len(past) - _LOADS_TO_SETTLE, 0, -1):
        if past[position].accepted:
            before = [reading.value for reading in past[:position]]
            since = [reading.value for reading in past[position:]]
            if min(since) - max(before) > smallest or min(before) - max(since) > smallest:
                return past[position:]
    return past
