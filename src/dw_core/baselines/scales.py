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

    def forward(self, values: Sequence[float]) -> list[float]:
        if self.kind == "share":
            return [math.log((v + _SHARE_MARGIN) / (1 + _SHARE_MARGIN - v)) for v in values]
        unit = self.unit
        if self.kind == "signed":
            return [v / unit for v in values]
        return [math.asinh(v / unit) for v in values]

    def back(self, position: float) -> float:
        if self.kind == "signed":
            return position * self.unit
        position = min(max(position, -250.0), 250.0)
        if self.kind == "share":
            return (1 + 2 * _SHARE_MARGIN) / (1 + math.exp(-position)) - _SHARE_MARGIN
        return math.sinh(position) * self.unit

    def clamp(self, value: float) -> float:
        return min(max(value, self.bottom), self.top)

    def least_move(self, expected: float) -> float:
        if self.kind == "share":
            return max(_LEAST_SHARE, _LEAST_RATIO * min(expected, 1 - expected))
        if self.kind == "count":
            return max(_LEAST_COUNT, math.sqrt(expected), _LEAST_RATIO * expected)
        return _LEAST_RATIO * max(abs(expected), self.unit)

    @property
    def in_ratios(self) -> bool:
        return self.kind in ("count", "amount")


def scale_of(values: Sequence[float], kind: Kind | None) -> Scale:
    least, most = min(values), max(values)
    if least < 0:
        return Scale("signed", _size(values))
    whole = all(map(float.is_integer, values))
    if most <= 1 and kind == "share":
        return Scale("share", 1.0, 0.0, 1.0)
    if most <= 1 and kind is None and (least == most or not whole):
        return Scale("share", 1.0, 0.0)  # only a guess, so it may yet pass 1
    return ratio_scale(values, counted=whole or kind == "count")


def ratio_scale(values: Sequence[float], *, counted: bool) -> Scale:
    return Scale("count", _COUNT_UNIT, 0.0) if counted else Scale("amount", _size(values) / 50, 0.0)


def _size(values: Sequence[float]) -> float:
    sizes = sorted(abs(v) for v in values if v)
    return max(sizes[len(sizes) // 2], sizes[-1] * 1e-12, 1e-100) if sizes else 1.0
