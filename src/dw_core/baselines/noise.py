"""How far off the forecast for one slot is likely to be, judged by how far off earlier ones were."""

from __future__ import annotations

import math
from dataclasses import dataclass
from operator import mul

from dw_core.baselines.replay import Replay

# A move is clear at this many mean errors, which for normal noise is about five standard deviations.
_CLEAR = 6.4
# An error counts for at most this many times the size that four in five stay under.
_CAP = 4.0
# With this few errors to go by, the band is twice as wide.
_FEW = 6
_LATEST, _LATEST_WEIGHT = 3, 0.3
# The errors of all slots together count as this many errors of the slot itself.
_POOLED = 5
# The band reaches this far past an error that comes once in this many runs.
_TAIL, _RARE = 1.25, 12


@dataclass(frozen=True)
class Noise:
    # How far from the forecast a move becomes clear.
    reach: float
    # The latest run's error, and the part of it that usually lasts into the next run.
    latest: float
    carried: float


def measure(past: Replay, slots: list[int] | None, slot: int, *, runs: int, next_in_turn: bool) -> Noise:
    """Give `slots` where a season scales the series, so that quiet and busy slots differ in noise."""
    errors, tested = past.errors, past.tested[-runs:]
    if not tested:
        return Noise(0.0, errors[-1], 0.0)
    alike: set[int] = set()
    if slots and slot in past.seasons:
        own = past.seasons[slot]
        near = (max(past.seasons.values()) - min(past.seasons.values())) / 4
        alike = {other for other, season in past.seasons.items() if abs(season - own) <= near}
        # A tenth off on a quiet Sunday is few rows, and says little about a Monday.
        weights = {other: math.exp(min(0.0, season - own)) for other, season in past.seasons.items()}
        errors = [error * weights.get(other, 1.0) for error, other in zip(errors, slots, strict=True)]

    sample = [errors[i] for i in tested]
    sizes = sorted(map(abs, sample))
    cap = _CAP * sizes[int(0.8 * len(sizes))]
    if sizes[-1] > cap:
        sample = [cap if error > cap else -cap if error < -cap else error for error in sample]
    mean = sum(map(abs, sample)) / len(sample)
    if slots and alike:
        own_sizes = [abs(error) for error, i in zip(sample, tested, strict=True) if slots[i] in alike]
        mean = (_POOLED * mean + sum(own_sizes)) / (_POOLED + len(own_sizes))
    latest = [min(abs(error), cap) for error in errors[-_LATEST:]]
    mean += _LATEST_WEIGHT * (sum(latest) / len(latest) - mean)

    carry = _persistence(sample) if next_in_turn else 0.0
    reach = _CLEAR * mean * math.sqrt(1 - carry**2) * (1 + _FEW / len(sample))
    # What happens every other week is no clear fault, however calm the runs between are.
    rare = max(2, len(sizes) // _RARE)
    if len(sizes) > rare:
        reach = max(reach, _TAIL * sizes[-1 - rare])
    return Noise(reach, errors[-1], carry * min(max(errors[-1], -cap), cap))


def _persistence(errors: list[float]) -> float:
    """The correlation between one error and the next."""
    power = sum(map(mul, errors, errors))
    return min(max(sum(map(mul, errors, errors[1:])) / power, 0.0), 0.9) if power else 0.0
