"""The scale on which a series' noise is about the same size at every level, and its least real move."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Kind = Literal["count", "share"]

# However steady the past, a break needs a move of an eighth, two points of a share, or a few rows.
_LEAST_RATIO = 0.125
_LEAST_SHARE = 0.02
_LEAST_COUNT = 3.0
# Keeps shares of 0 and 1 finite, and stops 0.01% to 0.1% from counting as a tenfold rise.
_SHARE_MARGIN = 0.01
# Counts below about this move in plain steps.
_COUNT_UNIT = 2.0


@dataclass(frozen=True)
class Scale:
    """Shares move in log odds, counts and amounts in ratios, and values of either sign in plain steps."""

    kind: Literal["share", "count", "amount", "signed"]
    # Below this size, ratios give way to plain steps.
    unit: float
    # The range that the values keep to.
    bottom: float = -math.inf
    top: float = math.inf

    def to_positions(self, values: Sequence[float]) -> list[float]:
        """Where values lie on the scale."""
        if self.kind == "share":
            return [math.log((value + _SHARE_MARGIN) / (1 + _SHARE_MARGIN - value)) for value in values]
        unit = self.unit
        if self.kind == "signed":
            return [value / unit for value in values]
        return [math.asinh(value / unit) for value in values]

    def to_value(self, position: float) -> float:
        """The value that lies at a position. It may be outside the series' range."""
        if self.kind == "signed":
            return position * self.unit
        position = min(max(position, -250.0), 250.0)  # keeps the powers below from overflowing
        if self.kind == "share":
            return (1 + 2 * _SHARE_MARGIN) / (1 + math.exp(-position)) - _SHARE_MARGIN
        return math.sinh(position) * self.unit

    def clamp(self, value: float) -> float:
        """The nearest value in the series' range."""
        return min(max(value, self.bottom), self.top)

    def least_move(self, expected: float) -> float:
        """The smallest move from `expected` that can break, however steady the past."""
        if self.kind == "share":
            return max(_LEAST_SHARE, _LEAST_RATIO * min(expected, 1 - expected))
        if self.kind == "count":
            return max(_LEAST_COUNT, math.sqrt(expected), _LEAST_RATIO * expected)
        return _LEAST_RATIO * max(abs(expected), self.unit)

    @property
    def in_ratios(self) -> bool:
        return self.kind in ("count", "amount")


def scale_of(values: Sequence[float], kind: Kind | None) -> Scale:
    """Choose the scale for a series, from its values and the `kind` that the caller gave."""
    least, most = min(values), max(values)
    if least < 0:
        return Scale("signed", _typical_size(values))
    whole = all(map(float.is_integer, values))
    if most <= 1 and kind == "share":
        return Scale("share", 1.0, 0.0, 1.0)
    if most <= 1 and kind is None and (least == most or not whole):
        return Scale("share", 1.0, 0.0)  # only a guess, so it may yet pass 1
    return ratio_scale(values, counted=whole or kind == "count")


def ratio_scale(values: Sequence[float], *, counted: bool) -> Scale:
    """The scale for counts, or for amounts that are never negative."""
    if counted:
        return Scale("count", _COUNT_UNIT, 0.0)
    return Scale("amount", _typical_size(values) / 50, 0.0)


def _typical_size(values: Sequence[float]) -> float:
    """The median size of the values that are not zero, but large enough to divide any of them by."""
    sizes = sorted([abs(value) for value in values if value])
    if not sizes:
        return 1.0
    return max(sizes[len(sizes) // 2], sizes[-1] * 1e-12, 1e-100)
