"""Whether a series repeats over the day or the week, and whether it climbs or falls."""

from __future__ import annotations

from dw_core.baselines.timeline import Placement, Timeline

_FEWEST_PAIRS = 4
# How many of the latest pairs are searched for a cycle, and for a trend.
_RECENT_PAIRS = 42
_TREND_PAIRS = 28
# How alike repeats must be, as a share of what pure noise would give.
_ALIKE_STEPS = 0.8
_ALIKE_LEVELS = 0.6
# The share of pairs that may disagree with a trend's sign.
_DISSENT = 0.15

# An earlier run, and a later one that is comparable with it.
Pair = tuple[int, int]


def find_cycle(timeline: Timeline, positions: list[float], accepted: frozenset[int]) -> Placement | None:
    """The most detailed cycle that the series follows, once nearly all of it has been seen twice."""
    for placement in timeline.placements:
        slot_count = len(placement.latest)
        recent_pairs = placement.repeats[-max(_RECENT_PAIRS, 2 * slot_count) :]
        pairs = _without_jumps(recent_pairs, accepted)
        enough = max(_FEWEST_PAIRS, 0.8 * slot_count)
        if len(pairs) < enough or slot_count < 2:
            continue
        if _levels_repeat(positions, pairs) or _steps_repeat(positions, pairs, placement.slots, enough):
            return placement
    return None


def _levels_repeat(positions: list[float], pairs: list[Pair]) -> bool:
    """Whether runs are more like those a whole cycle earlier than those half a cycle earlier."""
    whole = sum([abs(positions[later] - positions[earlier]) for earlier, later in pairs])
    half = sum([abs(positions[later] - positions[(later + earlier) // 2]) for earlier, later in pairs])
    return whole < _ALIKE_LEVELS * half


def _steps_repeat(positions: list[float], pairs: list[Pair], slots: list[int], enough: float) -> bool:
    """Whether the step from run to run repeats, which shows a cycle even under a drifting level."""
    size = change = 0.0
    count = 0
    for earlier, later in pairs:
        if earlier and slots[later - 1] == slots[earlier - 1]:
            step = positions[later] - positions[later - 1]
            earlier_step = positions[earlier] - positions[earlier - 1]
            size += abs(step) + abs(earlier_step)
            change += abs(step - earlier_step)
            count += 1
    # Two unrelated steps differ by their summed sizes over the root of two.
    return count >= enough and change < _ALIKE_STEPS * size / 2**0.5


def find_slope(
    timeline: Timeline, positions: list[float], placement: Placement | None, accepted: frozenset[int]
) -> float:
    """The median change per second between comparable runs, or 0 unless nearly all agree on its sign."""
    pairs = _without_jumps(_comparable_runs(len(positions), placement), accepted)
    timestamps = timeline.timestamps
    slopes = [
        (positions[later] - positions[earlier]) / (timestamps[later] - timestamps[earlier])
        for earlier, later in pairs
    ]
    slopes.sort()
    dissent = int(len(slopes) * _DISSENT)
    if len(slopes) < _FEWEST_PAIRS or slopes[dissent] <= 0 <= slopes[-1 - dissent]:
        return 0.0
    return slopes[len(slopes) // 2]


def _comparable_runs(run_count: int, placement: Placement | None) -> list[Pair]:
    """The latest pairs of runs that are a cycle apart or, with no cycle, up to seven runs apart."""
    if placement:
        return placement.repeats[-max(_TREND_PAIRS, len(placement.latest)) :]
    lag = max(1, min(7, run_count // 3))
    first = max(lag, run_count - _TREND_PAIRS)
    return [(run - lag, run) for run in range(first, run_count)]


def _without_jumps(pairs: list[Pair], accepted: frozenset[int]) -> list[Pair]:
    """Drop the pairs that an accepted jump lies between, unless jumps are the rule."""
    if not accepted:
        return pairs
    undisturbed = []
    for earlier, later in pairs:
        if not any(earlier <= jump <= later for jump in accepted):
            undisturbed.append((earlier, later))
    jumps_are_the_rule = len(undisturbed) < _FEWEST_PAIRS and len(accepted) >= 3
    return pairs if jumps_are_the_rule else undisturbed
