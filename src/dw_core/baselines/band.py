"""The range that a value may take, and how far beyond it a move becomes doubtful and then clear."""

from __future__ import annotations

import math
from dataclasses import dataclass

from dw_core.baselines.scales import Scale

# A move warns at this share of the distance at which it breaks.
_DOUBTFUL = 0.6
# A precedent is a second guess, and gets this share of the forecast's room.
_PRECEDENT = 0.6
# Standard errors of a share taken over few rows.
_SAMPLING = 3.5


@dataclass(frozen=True)
class Band:
    expected: float
    # Each pair is a low and a high. A value outside `usual` warns, and one outside `limits` breaks.
    usual: tuple[float, float]
    limits: tuple[float, float]
    basis: str


@dataclass(frozen=True)
class Forecast:
    """Where the next value should lie, as positions on the series' scale."""

    centre: float
    reach: float
    basis: str
    # Other positions that the series' own past makes ordinary.
    precedents: tuple[float, ...] = ()
    # Positions that would be odd, but no clear fault.
    excuses: tuple[float, ...] = ()
    # Widens the band on a day when people behave differently.
    slack: float = 1.0


@dataclass(frozen=True)
class Ruler:
    """Turns a forecast into a band in the series' own units."""

    scale: Scale
    # The least and the most that the series has been.
    seen: tuple[float, float]
    # Scales the whole band, and the least move alone.
    width: float
    patience: float = 1.0
    rows: float | None = None

    def band(self, forecast: Forecast) -> Band:
        expected = self._value(forecast.centre)
        limits = self._range(forecast, self.width, forecast.excuses)
        low, high = self._range(forecast, self.width * _DOUBTFUL, ())
        return Band(expected, (max(low, limits[0]), min(high, limits[1])), limits, forecast.basis)

    def _range(self, forecast: Forecast, width: float, excuses: tuple[float, ...]) -> tuple[float, float]:
        centre, reach = forecast.centre, forecast.reach
        width *= forecast.slack
        lowest, highest = (pick((centre, *forecast.precedents, *excuses)) for pick in (min, max))
        low, high = (self._edge(centre, side, reach * width, width) for side in (-1, 1))
        if lowest < centre:
            low = min(low, self._edge(lowest, -1, reach * width * _PRECEDENT, width))
        if highest > centre:
            high = max(high, self._edge(highest, 1, reach * width * _PRECEDENT, width))
        if self.scale.in_ratios:
            # However noisy the past, a tenth of its least or ten times its most is clear. So is zero.
            least = min(self.seen[0], self._value(lowest))
            most = max(self.seen[1], self._value(highest))
            if self.scale.kind == "amount" or least >= 10:
                low = max(low, least / 10)
            high = min(high, 10 * (most + self.scale.least_move(most)))
        return low, high

    def _edge(self, position: float, side: int, reach: float, width: float) -> float:
        value = self._value(position)
        noise = self._value(position + side * reach) - value
        move = math.hypot(noise, self.scale.least_move(value) * width * self.patience)
        if self.rows and self.scale.kind == "share":
            # On the arcsine scale, a share's standard error depends on the number of rows alone.
            angle = math.asin(math.sqrt(min(value, 1.0))) + side * width * _SAMPLING / (
                2 * math.sqrt(self.rows)
            )
            move = max(move, abs(math.sin(min(max(angle, 0.0), math.pi / 2)) ** 2 - value))
        return value + side * move

    def _value(self, position: float) -> float:
        return self.scale.clamp(self.scale.back(position))
