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

    Attributes:
        status: "learning" with too little history, "ok", "warn" for a doubtful move, or "break".
        expected: The forecast. None while learning.
        low: A value below this breaks. None while learning, and with `direction="up"`.
        high: A value above this breaks. None while learning, and with `direction="down"`.
        basis: A phrase that says where `expected` came from.
    """

    status: Status
    expected: float | None
    low: float | None
    high: float | None
    basis: str


@dataclass(frozen=True)
class Settings:
    """The user's settings for one series, and the verdicts that follow from them."""

    direction: str
    sensitivity: str
    min_change: float
    min_relative_change: float

    def __post_init__(self) -> None:
        if self.direction not in ("both", "up", "down"):
            raise BadSetting(f'direction is {self.direction!r}. Use "both", "up" or "down".')
        if self.sensitivity not in _WIDTHS:
            raise BadSetting(f'sensitivity is {self.sensitivity!r}. Use "low", "normal" or "high".')
        _require_amount("min_change", self.min_change)
        _require_amount("min_relative_change", self.min_relative_change)

    @property
    def width(self) -> float:
        """The factor by which the sensitivity scales a band."""
        return _WIDTHS[self.sensitivity]

    def while_learning(self, value: float, points: int) -> Verdict:
        """The verdict when there are too few points for a forecast."""
        if not math.isfinite(value):
            return Verdict("break", None, None, None, _NOT_A_NUMBER)
        return Verdict("learning", None, None, None, f"learning, {points} of {FEWEST_POINTS}")

    def verdict(self, value: float, bands: list[Band], scale: Scale) -> Verdict:
        """The mildest verdict that any band gives; among equals, that of the likeliest band."""
        verdicts = [self._against(value, band, scale) for band in bands]
        return min(verdicts, key=lambda verdict: _MILDEST_FIRST.index(verdict.status))

    def _against(self, value: float, band: Band, scale: Scale) -> Verdict:
        """The verdict that one band gives."""
        expected = _rounded(band.expected, scale)
        low, high = self._bounds(band.limits, expected, scale)
        usual_low, usual_high = self._bounds(band.usual, expected, scale)
        status: Status
        basis = band.basis
        if not math.isfinite(value):
            status, basis = "break", _NOT_A_NUMBER
        elif usual_low <= value <= usual_high:
            status = "ok"
        elif low <= value <= high:
            status = "warn"
        else:
            status = "break"
        return Verdict(status, expected, _finite(low), _finite(high), basis)

    def _bounds(self, bounds: tuple[float, float], expected: float, scale: Scale) -> tuple[float, float]:
        """A band's low and high, widened to the user's least change, and open where moves do not count."""
        least = max(self.min_change, self.min_relative_change * abs(expected))
        low, high = -math.inf, math.inf
        if self.direction != "up":
            low = scale.clamp(min(bounds[0], expected - least))
        if self.direction != "down":
            high = scale.clamp(max(bounds[1], expected + least))
        return low, high


def _require_amount(name: str, amount: float) -> None:
    if not 0 <= amount < math.inf:
        raise BadSetting(f"{name} is {amount!r}. Use a number that is 0 or more.")


def _rounded(value: float, scale: Scale) -> float:
    """Round away the error of the trip to the scale and back, so that a flat 500 expects 500."""
    return round(value, 12) if scale.kind == "share" else float(f"{value:.14g}")


def _finite(edge: float) -> float | None:
    return edge if math.isfinite(edge) else None
