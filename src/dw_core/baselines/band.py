"""The range that a value may take, and how far beyond it a move becomes doubtful and then clear."""

from __future__ import annotations

import math
from dataclasses import dataclass

from dw_core.baselines.scales import Scale

# A move warns at this share of the distance at which it breaks.
_WARNING_SHARE = 0.6
# A precedent is a second guess, and gets this share of the forecast's room.
_PRECEDENT_SHARE = 0.6
# A share taken over few rows may be off by this many standard errors.
_STANDARD_ERRORS = 3.5


@dataclass(frozen=True)
class Band:
    """The expected value and the bounds around it, in the series' own units."""

    expected: float
    # Each pair is a low and a high. A value outside `usual` warns, and one outside `limits` breaks.
    usual: tuple[float, float]
    limits: tuple[float, float]
    basis: str


@dataclass(frozen=True)
class Forecast:
    """Where the next value should lie, as positions on the series' scale."""

    centre: float
    # How far from the centre a move becomes clear.
    reach: float
    basis: str
    # Other positions that the series' own past makes ordinary.
    precedents: tuple[float, ...] = ()
    # Positions that would be odd, but no clear fault: they warn and do not break.
    tolerated: tuple[float, ...] = ()
    # Widens the band on a day when people behave differently.
    widening: float = 1.0


@dataclass(frozen=True)
class BandBuilder:
    """Turns a forecast into a band in the series' own units."""

    scale: Scale
    # The least and the most that the series has been.
    seen: tuple[float, float]
    # Scales the whole band.
    width: float
    # Scales the least move alone.
    least_move_factor: float = 1.0
    # For a share, how many rows it was taken over.
    rows: float | None = None

    def band(self, forecast: Forecast) -> Band:
        """The forecast's limits, and inside them the narrower range that passes without a warning."""
        expected = self._value(forecast.centre)
        low, high = self._bounds(forecast, self.width, forecast.tolerated)
        usual_low, usual_high = self._bounds(forecast, self.width * _WARNING_SHARE, ())
        usual = (max(usual_low, low), min(usual_high, high))
        return Band(expected, usual, (low, high), forecast.basis)

    def _bounds(self, forecast: Forecast, width: float, tolerated: tuple[float, ...]) -> tuple[float, float]:
        """A low and a high that cover the centre, the precedents and the `tolerated` positions."""
        centre = forecast.centre
        width *= forecast.widening
        reach = forecast.reach * width
        low = self._edge(centre, -1, reach, width)
        high = self._edge(centre, 1, reach, width)

        positions = (centre, *forecast.precedents, *tolerated)
        lowest, highest = min(positions), max(positions)
        if lowest < centre:
            low = min(low, self._edge(lowest, -1, reach * _PRECEDENT_SHARE, width))
        if highest > centre:
            high = max(high, self._edge(highest, 1, reach * _PRECEDENT_SHARE, width))

        if self.scale.in_ratios:
            # However noisy the past, a tenth of its least or ten times its most is clear. So is zero.
            least = min(self.seen[0], self._value(lowest))
            most = max(self.seen[1], self._value(highest))
            if self.scale.kind == "amount" or least >= 10:
                low = max(low, least / 10)
            high = min(high, 10 * (most + self.scale.least_move(most)))
        return low, high

    def _edge(self, position: float, side: int, reach: float, width: float) -> float:
        """A bound below (`side` -1) or above (1) a position, beyond both the noise and the least move."""
        value = self._value(position)
        noise = self._value(position + side * reach) - value
        least_move = self.scale.least_move(value) * width * self.least_move_factor
        move = math.hypot(noise, least_move)
        if self.rows and self.scale.kind == "share":
            move = max(move, _move_by_chance(value, self.rows, side * width * _STANDARD_ERRORS))
        return value + side * move

    def _value(self, position: float) -> float:
        return self.scale.clamp(self.scale.to_value(position))


def _move_by_chance(share: float, rows: float, standard_errors: float) -> float:
    """How far a share of `rows` rows moves with that many standard errors, which are negative for a fall."""
    # On the arcsine scale, a share's standard error depends on the number of rows alone.
    angle = math.asin(math.sqrt(min(share, 1.0))) + standard_errors / (2 * math.sqrt(rows))
    moved = math.sin(min(max(angle, 0.0), math.pi / 2)) ** 2
    return abs(moved - share)
