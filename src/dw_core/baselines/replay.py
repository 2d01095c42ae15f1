"""Walk through a series, forecasting each run from those before it, to learn its level, season and errors."""

from __future__ import annotations

from dataclasses import dataclass

# How many earlier runs in the same slot set its season.
_SEASON_RUNS = 6
# How many runs after an accepted one show whether it was a new level or a one-off.
CONFIRMING_RUNS = 3
# Each run moves the level this share of the way towards the latest runs.
_GAIN = 1 / 3


@dataclass(frozen=True)
class Jump:
    """An accepted run: how far it lay from its forecast, and whether the level went with it."""

    size: float
    lasting: bool


@dataclass(frozen=True)
class Replay:
    """What a walk through the history learned, as positions on the series' scale."""

    level: float
    # By slot, how far its runs usually lie from the level, and how many runs say so.
    seasons: dict[int, float]
    season_runs: dict[int, int]
    # By run, how far it lay from its forecast; 0 where there was none, or the run was accepted.
    errors: list[float]
    # The ordinary runs that had a forecast.
    tested: list[int]
    jumps: dict[int, Jump]

    def surprise(self, run: int) -> float:
        """How far a run lay from its forecast, whether or not it was accepted."""
        return self.jumps[run].size if run in self.jumps else self.errors[run]


def replay(
    positions: list[float], slots: list[int] | None, special: frozenset[int], accepted: frozenset[int]
) -> Replay:
    """Forecast each run, note the error, and then learn from the run.

    `slots` gives each run's slot, if the series follows a cycle. The `special` runs, on and around holidays,
    are forecast but not learned from. An `accepted` run moves the level at once, or not at all.
    """
    level = _opening_level(positions, slots, special, accepted)
    second_last = last = level
    offsets: dict[int, list[float]] = {}
    seasons: dict[int, float] = {}
    errors = [0.0] * len(positions)
    tested: list[int] = []
    jumps: dict[int, Jump] = {}
    for run, position in enumerate(positions):
        adjusted = position  # with its season taken out
        if slots:
            slot = slots[run]
            if slot not in seasons:  # A slot's first run has no forecast, and only sets its season.
                if run not in special:
                    seasons[slot] = position - level
                    offsets[slot] = [position - level]
                continue
            adjusted -= seasons[slot]

        if run in accepted:
            later_run = _last_confirming_run(run, len(positions), accepted)
            later = positions[later_run]
            if slots:
                later -= seasons.get(slots[later_run], 0.0)
            lasting = abs(later - adjusted) <= abs(later - level)
            jumps[run] = Jump(adjusted - level, lasting)
            if lasting:
                level = second_last = last = adjusted
            continue

        errors[run] = adjusted - level
        if run in special:
            continue
        tested.append(run)

        # The middle of the last three ignores one odd run, yet follows a shift from its second run on.
        low, high = (second_last, last) if second_last < last else (last, second_last)
        if adjusted < low:
            level += _GAIN * (low - level)
        elif adjusted > high:
            level += _GAIN * (high - level)
        else:
            level += _GAIN * (adjusted - level)
        second_last, last = last, adjusted
        if slots:
            slot_offsets = offsets[slot]
            slot_offsets.append(position - level)
            seasons[slot] = _median(slot_offsets[-_SEASON_RUNS:])

    season_runs = {slot: min(len(slot_offsets), _SEASON_RUNS) for slot, slot_offsets in offsets.items()}
    return Replay(level, seasons, season_runs, errors, tested, jumps)


def _opening_level(
    positions: list[float], slots: list[int] | None, special: frozenset[int], accepted: frozenset[int]
) -> float:
    """The median of the ordinary runs in the first cycle, or the first seven, up to any accepted one."""
    cycle_runs = len(set(slots)) if slots else 7
    end = min(len(positions), cycle_runs, *accepted)
    ordinary = [positions[run] for run in range(end) if run not in special]
    return _median(ordinary or positions[:1])


def _last_confirming_run(accepted_run: int, run_count: int, accepted: frozenset[int]) -> int:
    """The last of the few runs that followed an accepted one, or that run itself."""
    last = min(accepted_run + CONFIRMING_RUNS, run_count - 1)
    for run in range(accepted_run + 1, last + 1):
        if run in accepted:
            return run - 1
    return last


def _median(values: list[float]) -> float:
    """The median. It sorts `values` in place, to spare a copy for each run."""
    values.sort()
    middle = len(values) // 2
    return (values[middle] + values[~middle]) / 2
