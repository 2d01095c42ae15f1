"""The round numbers on a chart's vertical axis, and their labels."""

from __future__ import annotations

import math
from collections.abc import Sequence

_LARGEST_VALUE = 1e300
"""Leaves room for margins, below the largest float."""
_LONGEST_LABEL = 8
_SMALLEST_ABBREVIATED = 1e5
_UNITS = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))


def ticks_for(values: Sequence[float]) -> list[float]:
    """About five evenly spaced round numbers that enclose the values."""
    low, high = _range_with_room(_clamped(min(values)), _clamped(max(values)))
    step = _round_up((high - low) / 4.5)
    multiples = range(math.floor(low / step), math.ceil(high / step) + 1)
    return [float(multiple * step) for multiple in multiples]


def powers_of_ten_for(values: Sequence[float]) -> list[float]:
    """The ticks of a logarithmic axis: at most six powers of ten that enclose the positive values."""
    lowest = math.floor(math.log10(max(min(values), 1 / _LARGEST_VALUE)))
    highest = math.ceil(math.log10(_clamped(max(values))))
    step = max(1, math.ceil((highest - lowest) / 5))
    exponents = range(lowest, highest + step, step)
    return [10.0 ** min(exponent, 308) for exponent in exponents]


def power_label(tick: float) -> str:
    """A power of ten, short enough for the axis."""
    if 1 <= tick < _SMALLEST_ABBREVIATED:
        return f"{tick:,.0f}"
    for size, unit in _UNITS:
        if size <= tick < 1000 * size:
            return f"{tick / size:g}{unit}"
    return f"{tick:g}"


def tick_labels(check: str, ticks: Sequence[float]) -> list[str]:
    """Write the ticks in one unit, with just the decimal places that tell them apart."""
    size, unit = _unit_for(check, ticks)
    step = (ticks[1] - ticks[0]) / size
    places = max(0, -math.floor(math.log10(step) + 1e-6))
    labels = [f"{tick / size:,.{places}f}{unit}" for tick in ticks]
    if max(map(len, labels)) > _LONGEST_LABEL:
        return [f"{tick:.2g}" for tick in ticks]
    return labels


def _clamped(value: float) -> float:
    return min(_LARGEST_VALUE, max(-_LARGEST_VALUE, value))


def _range_with_room(low: float, high: float) -> tuple[float, float]:
    """Widen a range a little, and give a flat series some height."""
    is_flat = high - low <= max(abs(high) * 1e-9, 1e-12)
    if is_flat:
        margin = abs(high) / 10 if abs(high) > 1e-9 else 0.01
        low = low - margin if abs(low) > 1e-9 else 0
        high += margin
    # Room above and below shows where a band ends. It never takes the axis under zero.
    room = (high - low) / 20
    if low >= 0:
        return max(low - room, 0), high + room
    return low - room, high + room


def _round_up(step: float) -> float:
    """The next number that is 1, 2 or 5 times a power of ten."""
    power: float = 10 ** math.floor(math.log10(step))
    for factor in (1, 2, 5, 10):
        if power * factor >= step:
            return power * factor
    return power * 20


def _unit_for(check: str, ticks: Sequence[float]) -> tuple[float, str]:
    """The size of the labels' unit, and its sign."""
    if check in ("null_rate", "share"):
        return 0.01, "%"
    largest = max(map(abs, ticks))
    for size, unit in _UNITS:
        if largest >= max(size, _SMALLEST_ABBREVIATED):
            return size, unit
    return 1.0, ""
