"""What a trial shows: a failed check's measure with a suspected change, and without it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

from dw_core.diagnosis.rules.suspects import SUFFICIENT_SHARE

Reading = Mapping[str | None, float]
"""One number under None, or one for each label."""
_NO_EFFECT = 0.1
"""Up to this share of the fault, a change has nothing to do with it."""
_SAME, _DIFFERENT = 1e-6, 0.05
"""With no good value to aim for: how far apart, as a share of their size, two readings are alike or not."""


class Effect(Enum):
    """What undoing a change does to a fault."""

    MENDS = "mends"
    NONE = "none"
    UNCLEAR = "unclear"
    """It changes the measure in some other way, or could not be tried."""


@dataclass(frozen=True)
class Target:
    """Where a measure lies on a good day. Nothing is set if that is not known."""

    usual: float | None = None
    low: float | None = None
    high: float | None = None

    @property
    def is_known(self) -> bool:
        return self != Target()

    def excess(self, value: float) -> float:
        """How far a value is above the usual one, or else beyond a bound. Negative if it is below."""
        if self.usual is not None:
            return value - self.usual
        return value - min(max(value, self._low), self._high)

    def allows(self, value: float) -> bool:
        """Whether the check would pass. With no bounds, that takes the usual value itself."""
        if self.low is None and self.high is None:
            return value == self.usual
        return self._low <= value <= self._high

    @property
    def _low(self) -> float:
        return -math.inf if self.low is None else self.low

    @property
    def _high(self) -> float:
        return math.inf if self.high is None else self.high


def effect_of(target: Target, with_change: Reading, without: Reading) -> Effect:
    """Judge a trial. Both readings are of tables built anew, so they differ by the change alone."""
    distance = distance_between(with_change, without)
    if distance <= _SAME:
        return Effect.NONE
    if not target.is_known:
        return Effect.MENDS if distance >= _DIFFERENT else Effect.UNCLEAR
    faulty, other = with_change.get(None), without.get(None)
    if other is None:
        return Effect.UNCLEAR
    if faulty is None:
        return Effect.MENDS if target.allows(other) else Effect.UNCLEAR
    fault = abs(target.excess(faulty))
    if target.allows(faulty) or not fault:
        return Effect.UNCLEAR
    if abs(faulty - other) <= _NO_EFFECT * fault:
        return Effect.NONE
    is_mended = target.allows(other) or abs(target.excess(other)) <= (1 - SUFFICIENT_SHARE) * fault
    return Effect.MENDS if is_mended else Effect.UNCLEAR


def distance_between(one: Reading, other: Reading) -> float:
    """From 0 for the same readings to 1 for those with no label in common."""
    apart = size = 0.0
    for label in {*one, *other}:
        first, second = one.get(label, 0.0), other.get(label, 0.0)
        apart += abs(first - second)
        size += max(abs(first), abs(second))
    return apart / size if size else 0.0
