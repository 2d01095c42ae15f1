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
# This many of the latest errors get this weight, beside all the others.
_LATEST, _LATEST_WEIGHT = 3, 0.3
# The errors of all slots together count as this many errors of the slot itself.
_POOLED = 5
# The band reaches this far past an error that comes once in this many runs.
_TAIL, _RARE = 1.25, 12


@dataclass(frozen=True)
class Noise:
    """The size of a series' forecast errors, as positions on its scale."""

    # How far from the forecast a move becomes clear.
    reach: float
    # The latest run's error, and the part of it that usually lasts into the next run.
    latest: float
    carried: float


def measure_noise(past: Replay, slots: list[int] | None, slot: int, *, runs: int, is_next_run: bool) -> Noise:
    """Estimate the error of a forecast for `slot`, from the errors of the last `runs` runs.

    Give `slots` where a season scales the series, so that quiet and busy slots differ in noise.
    `is_next_run` says that no run was missed since the last, so that part of its error may last.
    """
    errors, tested = past.errors, past.tested[-runs:]
    if not tested:
        return Noise(0.0, errors[-1], 0.0)
    similar: set[int] = set()
    if slots and slot in past.seasons:
        similar = _similar_slots(past.seasons, slot)
        errors = _weighted_errors(past, slots, slot)

    sample = [errors[run] for run in tested]
    sizes = sorted(map(abs, sample))
    cap = _CAP * sizes[int(0.8 * len(sizes))]
    if sizes[-1] > cap:
        sample = _capped(sample, cap)

    mean = sum(map(abs, sample)) / len(sample)
    if slots and similar:
        similar_sizes = [
            abs(error) for error, run in zip(sample, tested, strict=True) if slots[run] in similar
        ]
        mean = (_POOLED * mean + sum(similar_sizes)) / (_POOLED + len(similar_sizes))
    latest_sizes = [min(abs(error), cap) for error in errors[-_LATEST:]]
    mean += _LATEST_WEIGHT * (sum(latest_sizes) / len(latest_sizes) - mean)

    persistence = _persistence(sample) if is_next_run else 0.0
    reach = _CLEAR * mean * math.sqrt(1 - persistence**2) * (1 + _FEW / len(sample))
    # What happens every other week is no clear fault, however calm the runs between are.
    rare = max(2, len(sizes) // _RARE)
    if len(sizes) > rare:
        reach = max(reach, _TAIL * sizes[-1 - rare])
    carried = persistence * min(max(errors[-1], -cap), cap)
    return Noise(reach, errors[-1], carried)


def _similar_slots(seasons: dict[int, float], slot: int) -> set[int]:
    """The slots that are about as busy as `slot`, including itself."""
    own_season = seasons[slot]
    near = (max(seasons.values()) - min(seasons.values())) / 4
    return {other for other, season in seasons.items() if abs(season - own_season) <= near}


def _weighted_errors(past: Replay, slots: list[int], slot: int) -> list[float]:
    """Each run's error, made smaller if its slot is quieter than `slot`.

    A tenth off on a quiet Sunday is few rows, and says little about a Monday.
    """
    own_season = past.seasons[slot]
    weights = {other: math.exp(min(0.0, season - own_season)) for other, season in past.seasons.items()}
    return [error * weights.get(other, 1.0) for error, other in zip(past.errors, slots, strict=True)]


def _capped(errors: list[float], cap: float) -> list[float]:
    """The errors, with none further from zero than `cap`."""
    capped = errors.copy()
    for index, error in enumerate(errors):
        if error > cap:
            capped[index] = cap
        elif error < -cap:
            capped[index] = -cap
    return capped


def _persistence(errors: list[float]) -> float:
    """The correlation between one error and the next, kept between 0 and 0.9."""
    power = sum(map(mul, errors, errors))
    if not power:
        return 0.0
    correlation: float = sum(map(mul, errors, errors[1:])) / power
    return min(max(correlation, 0.0), 0.9)
