"""Whether a series repeats over the day or the week, and whether it climbs or falls."""

from __future__ import annotations

from dw_core.baselines.timeline import Placing, Timeline

_FEWEST_PAIRS = 4
_RECENT_PAIRS = 42
# How alike repeats must be, as a share of what pure noise would give.
_ALIKE_STEPS = 0.8
_ALIKE_LEVELS = 0.6
_DISSENT = 0.15


def find_cycle(line: Timeline, positions: list[float], accepted: frozenset[int]) -> Placing | None:
    """The most detailed cycle that the series follows, once nearly all of it has been seen twice."""
    for placing in line.placings:
        slots = len(placing.latest)
        pairs = _undisturbed(placing.repeats[-max(_RECENT_PAIRS, 2 * slots) :], accepted)
        enough = max(_FEWEST_PAIRS, 0.8 * slots)
        if len(pairs) < enough or slots < 2:
            continue
        if _levels_repeat(positions, pairs) or _steps_repeat(positions, pairs, placing.slots, enough):
            return placing
    return None


def _levels_repeat(positions: list[float], pairs: list[tuple[int, int]]) -> bool:
    """Whether runs are more like those a whole cycle earlier than those half a cycle earlier."""
    whole = sum([abs(positions[i] - positions[j]) for j, i in pairs])
    half = sum([abs(positions[i] - positions[(i + j) // 2]) for j, i in pairs])
    return whole < _ALIKE_LEVELS * half


def _steps_repeat(
    positions: list[float], pairs: list[tuple[int, int]], slots: list[int], enough: float
) -> bool:
    """Whether the step from run to run repeats, which shows a cycle even under a drifting level."""
    size = change = 0.0
    count = 0
    for j, i in pairs:
        if j and slots[i - 1] == slots[j - 1]:
            step, earlier = positions[i] - positions[i - 1], positions[j] - positions[j - 1]
            size += abs(step) + abs(earlier)
            change += abs(step - earlier)
            count += 1
    # Two unrelated steps differ by their summed sizes over the root of two.
    return count >= enough and change < _ALIKE_STEPS * size / 2**0.5


def find_slope(
    line: Timeline, positions: list[float], placing: Placing | None, accepted: frozenset[int]
) -> float:
    """The median change per second between comparable runs, or 0 unless nearly all agree on its sign."""
    if placing:
        pairs = placing.repeats[-max(28, len(placing.latest)) :]
    else:
        count = len(positions)
        lag = max(1, min(7, count // 3))
        pairs = [(i - lag, i) for i in range(max(lag, count - 28), count)]
    stamps = line.stamps
    slopes = sorted(
        [(positions[i] - positions[j]) / (stamps[i] - stamps[j]) for j, i in _undisturbed(pairs, accepted)]
    )
    dissent = int(len(slopes) * _DISSENT)
    if len(slopes) < _FEWEST_PAIRS or slopes[dissent] <= 0 <= slopes[-1 - dissent]:
        return 0.0
    return slopes[len(slopes) // 2]


def _undisturbed(pairs: list[tuple[int, int]], accepted: frozenset[int]) -> list[tuple[int, int]]:
    """Drops the pairs that an accepted jump lies between, unless jumps are the rule."""
    if not accepted:
        return pairs
    kept = [(j, i) for j, i in pairs if not any(j <= jump <= i for jump in accepted)]
    return kept if len(kept) >= _FEWEST_PAIRS or len(accepted) < 3 else pairs
