"""The answer that a baseline gives, and the user's settings that shape it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal

from dw_core.baselines.band import Band
from dw_core.baselines.errors import BadSetting
from dw_core.baselines.history import FEWEST_POINTS
from dw_core.baselines.scales import Scale

Status = Literal["learning", "ok", "warn", "break"]

_WIDTHS = {"low": 1.5, "normal": 1.0, "high": 0.6}
_MILDEST_FIRST = ("ok", "warn", "break")
_NOT_A_NUMBER = "the value is not a finite number"


@dataclass(frozen=True)
class Verdict:
    """How one value compares with its past.

    A value below `low` or above `high` breaks. Both are None while learning, as is the side that
    `direction` leaves open. `basis` says in a phrase where `expected` came from.
    """

    status: Status
    expected: float | None
    low: float | None
    high: float | None
    basis: str


@dataclass(frozen=True)
class Rules:
    direction: str
    sensitivity: str
    min_change: float
    min_relative_change: float

    def __post_init__(self) -> None:
        if self.direction not in ("both", "up", "down"):
            raise BadSetting(f'direction is {self.direction!r}. Use "both", "up" or "down".')
        if self.sensitivity not in _WIDTHS:
            raise BadSetting(f'sensitivity is {self.sensitivity!r}. Use "low", "normal" or "high".')
        for name, least in (
            ("min_change", self.min_change),
            ("min_relative_change", self.min_relative_change),
        ):
            if not 0 <= least < math.inf:
                raise BadSetting(f"{name} is {least!r}. Use a number that is 0 or more.")

    @property
    def width(self) -> float:
        return _WIDTHS[self.sensitivity]

    def while_learning(self, value: float, points: int) -> Verdict:
        if not math.isfinite(value):
            return Verdict("break", None, None, None, _NOT_A_NUMBER)
        return Verdict("learning", None, None, None, f"learning, {points} of {FEWEST_POINTS}")

    def verdict(self, value: float, bands: list[Band], scale: Scale) -> Verdict:
        """The mildest verdict that any band gives; among equals, that of the likeliest band."""
        verdicts = [self._against(value, band, scale) for band in bands]
        return min(verdicts, key=lambda verdict: _MILDEST_FIRST.index(verdict.status))

    def _against(self, value: float, band: Band, scale: Scale) -> Verdict:
        # Rounding sheds the error of the trip to the scale and back, so that a flat 500 expects 500.
        expected = _tidy(band.expected, scale)
        low, high = self._edges(band.limits, expected, scale)
        usual_low, usual_high = self._edges(band.usual, expected, scale)
        status: Status = (
            "ok" if usual_low <= value <= usual_high else "warn" if low <= value <= high else "break"
        )
        basis = band.basis
        if not math.isfinite(value):
            status, basis = "break", _NOT_A_NUMBER
        return Verdict(status, expected, _finite(low), _finite(high), basis)

    def _edges(self, edges: tuple[float, float], expected: float, scale: Scale) -> tuple[float, float]:
        least = max(self.min_change, self.min_relative_change * abs(expected))
        low = -math.inf if self.direction == "up" else scale.clamp(min(edges[0], expected - least))
        high = math.inf if self.direction == "down" else scale.clamp(max(edges[1], expected + least))
        return low, high


def _tidy(value: float, scale: Scale) -> float:
    return round(value, 12) if scale.kind == "share" else float(f"{value:.14g}")


def _finite(edge: float) -> float | None:
    return edge if math.isfinite(edge) else None
