"""Forecasts for a total that only grows. Its size hides a missed load, so its growth is judged instead."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise
from operator import mul

from dw_core.baselines.band import Band
from dw_core.baselines.history import RecentHistory
from dw_core.baselines.level import LevelModel
from dw_core.baselines.scales import ratio_scale
from dw_core.baselines.timeline import WEEK, Timeline, timeline_of

# A series that fell within this many runs is no growing total.
_RECENT_RUNS = 30
_FEWEST_INCREASES = 4
# Until a series has this many runs, one increase that is this share of all may be a step that it will undo.
_FEWEST_TO_TRUST_STEP, _ONE_STEP = 8, 0.7
# A run this close to its scheduled time, as a share of the time between runs, is on schedule.
_ON_TIME = 0.15
# Across a longer gap, the loads that fell due are forecast as one.
_MOST_LOADS = 200
# Increases that vary by less than this never come near a fall. Noise on a level pays back a half.
_UNEVEN, _PAYBACK = 0.3, 0.3
# One load is a small part of a total, so the least move that breaks is twice the usual share of it.
_LEAST_MOVE_FACTOR = 2.0


def only_grows(past: RecentHistory, interval: float) -> bool:
    """Whether the series has not fallen lately, unless accepted, and rises in most runs or in very many."""
    timestamps, values, accepted = past.timestamps, past.values, past.accepted
    increases: list[float] = []
    relative_increases: list[float] = []
    for run in range(len(values) - 1, 0, -1):
        increase = values[run] - values[run - 1]
        if run in accepted or (run - 1 in accepted and increase < 0):
            continue
        if increase < 0:
            if len(increases) < _RECENT_RUNS:
                return False
            break
        increases.append(increase)
        if values[run] and abs((timestamps[run] - timestamps[run - 1]) / interval - 1) <= _ON_TIME:
            relative_increases.append(increase / values[run])
    rises = len(increases) - increases.count(0.0)
    enough_rises = max(_FEWEST_INCREASES, min(len(increases) / 2, _RECENT_RUNS))
    return rises >= enough_rises and not _is_one_step(increases) and not _is_noisy_trend(relative_increases)


def _is_one_step(increases: list[float]) -> bool:
    """Whether a short series rose mostly at once, as a daily count does after a weekend."""
    return len(increases) < _FEWEST_TO_TRUST_STEP and max(increases) > _ONE_STEP * sum(increases)


def _is_noisy_trend(increases: list[float]) -> bool:
    """Whether big increases are paid back by small ones: a noisy level on a steep trend, which may fall."""
    if not any(increases):
        return False
    mean = sum(increases) / len(increases)
    excess = [increase / mean - 1 for increase in increases]
    power: float = sum(map(mul, excess, excess))
    payback: float = -sum(map(mul, excess, excess[1:]))
    uneven = power > _UNEVEN**2 * len(increases)
    return uneven and payback > power * max(_PAYBACK, 2 / math.sqrt(len(increases)))


@dataclass(frozen=True)
class _DueLoad:
    """A load that fell due: how much of a usual one to expect, and the least and most that may come."""

    timestamp: float
    share: float = 1.0
    least: float = 1.0
    most: float = 1.0


class GrowthModel:
    """Forecasts a total as its last value plus the loads that fell due, each from a model of their sizes."""

    def __init__(self, timeline: Timeline, past: RecentHistory, *, counted: bool) -> None:
        self._timeline, self._past = timeline, past
        gaps = [later - earlier for earlier, later in pairwise(past.timestamps)]
        self._shortest_gap = min(gaps)
        added = _added_by_run(past.values)
        loads = self._single_loads(added)
        self._scheduled = len(loads) >= max(_FEWEST_INCREASES, len(added) / 2)
        # With no schedule, rows come either at a steady rate or in one batch for each run.
        self._steady_rate = False
        if not self._scheduled:
            rates = {run: amount * timeline.interval / gaps[run - 1] for run, amount in added.items()}
            self._steady_rate = _scatter(list(rates.values())) <= _scatter(list(added.values()))
            loads = rates if self._steady_rate else added
        self._load_model = self._model_of(loads, counted=counted)

    def bands(self, timestamp: float, width: float) -> list[Band]:
        """The likeliest band, then any that an accepted jump leaves open."""
        last = len(self._past.values) - 1
        timestamps, values = self._past.timestamps, self._past.values
        bands = self.bands_from(timestamps[last], values[last], timestamp, width)
        if last in self._past.accepted:  # what was accepted may be undone by the next run
            bands += self.bands_from(timestamps[last - 1], values[last - 1], timestamp, width)[-1:]
        return bands

    def _single_loads(self, added: dict[int, float]) -> dict[int, float]:
        """What each run added, where that was one scheduled load or was accepted."""
        timestamps, interval = self._past.timestamps, self._timeline.interval
        loads = {}
        for run, amount in added.items():
            start, end = timestamps[run - 1], timestamps[run]
            if abs((end - start) / interval - 1) <= _ON_TIME:
                loads[run] = amount
                continue
            due = [load for load in self._scheduled_loads(start, end) if load.share]
            if run in self._past.accepted:
                loads[run] = amount / max(1, len(due))
            elif len(due) == 1 and due[0].least:
                loads[run] = amount
        return loads

    def _model_of(self, loads: dict[int, float], *, counted: bool) -> LevelModel:
        """Model the sizes of the loads, given by run, as a series of their own."""
        past = self._past
        timestamps = tuple([past.timestamps[run] for run in loads])
        timeline = timeline_of(timestamps, self._timeline.zone, self._timeline.country)
        amounts = list(loads.values())
        accepted = frozenset(index for index, run in enumerate(loads) if run in past.accepted)
        return LevelModel(timeline, amounts, ratio_scale(amounts, counted=counted), accepted)

    def bands_from(self, start: float, total: float, end: float, width: float) -> list[Band]:
        """The bands for the total at the time `end`, counted up from what it was at `start`."""
        due = self._scheduled_loads(start, end) if self._scheduled else [self._unscheduled_load(start, end)]
        bands_by_load = []
        for load in due:
            at = self._timeline.time_at(load.timestamp)
            bands_by_load.append(self._load_model.bands(at, width, least_move_factor=_LEAST_MOVE_FACTOR))

        # After an accepted jump a load has two bands. One with fewer lends its last to each further total.
        totals = []
        for choice in range(max(map(len, bands_by_load))):
            chosen = [bands[min(choice, len(bands) - 1)] for bands in bands_by_load]
            totals.append(_add_up(total, due, chosen))
        return totals

    def _scheduled_loads(self, start: float, end: float) -> list[_DueLoad]:
        """The loads that fell due after `start`, up to `end`."""
        interval = self._timeline.interval
        intervals = (end - start) / interval
        if intervals > _MOST_LOADS:
            return [_DueLoad(end, share=intervals, most=intervals)]
        nearest = round(intervals)
        if nearest and abs(intervals - nearest) <= _ON_TIME:
            earlier_count, spacing = nearest - 1, (end - start) / nearest
            last = _DueLoad(end)
        else:  # between two scheduled times, the second load may or may not have come
            earlier_count, spacing = int(intervals), interval
            last = _DueLoad(start + (earlier_count + 1) * spacing, share=intervals - earlier_count, least=0.0)
        earlier = [_DueLoad(start + number * spacing) for number in range(1, earlier_count + 1)]
        return self._excuse_idle_slots([*earlier, last])

    def _excuse_idle_slots(self, due: list[_DueLoad]) -> list[_DueLoad]:
        """Expect no load at a time of the week when there never was a run, such as a weekend."""
        timeline = self._timeline
        if not timeline.placements or timeline.span < WEEK:
            return due
        cycle = timeline.placements[0].cycle
        busy_slots = set(timeline.placements[0].slots)
        if len(busy_slots) >= 7 * cycle.per_day:
            return due

        loads = []
        for load in due:
            if cycle.slot(timeline.time_at(load.timestamp).local) in busy_slots:
                loads.append(load)
                continue
            # It takes two weeks to be sure that a slot is idle, and the run being judged may bring a load.
            may_come = timeline.span < 2 * WEEK or load is due[-1]
            loads.append(_DueLoad(load.timestamp, share=0.0, least=0.0, most=1.0 if may_come else 0.0))
        return loads

    def _unscheduled_load(self, start: float, end: float) -> _DueLoad:
        """All that may have come between two times, for a series whose runs keep to no schedule."""
        intervals = (end - start) / self._timeline.interval
        share = intervals if self._steady_rate else 1.0
        too_soon = end - start < self._shortest_gap / 2
        return _DueLoad(end, share, least=0.0 if too_soon else share, most=max(1.0, intervals))


def _added_by_run(values: list[float]) -> dict[int, float]:
    """How much each run added to the total. A run in which it fell is left out."""
    runs = range(1, len(values))
    return {run: values[run] - values[run - 1] for run in runs if values[run] >= values[run - 1]}


def _add_up(total: float, due: list[_DueLoad], bands: list[Band]) -> Band:
    """The band of a total after the `due` loads, given a band for each load's size."""
    expected, usual, limits = [], [], []
    loads_expected = 0
    for load, band in zip(due, bands, strict=True):
        expected.append(load.share * band.expected)
        usual.append(_growth_bounds(load, band.usual))
        limits.append(_growth_bounds(load, band.limits))
        if load.share:
            loads_expected += 1
    growth = f"the growth of {loads_expected} runs, going by" if loads_expected > 1 else "the growth of"
    basis = f"the last total plus {growth} {bands[-1].basis}"
    return Band(total + sum(expected), _total_bounds(total, usual), _total_bounds(total, limits), basis)


def _growth_bounds(load: _DueLoad, bounds: tuple[float, float]) -> tuple[float, float]:
    """The least and the most that a load may add, given the bounds of a whole one."""
    low, high = bounds
    # A low below zero is room for a few deleted rows, which no load's share takes away.
    least = load.least * low if low > 0 else low
    return least, load.most * high


def _total_bounds(total: float, growth_bounds: list[tuple[float, float]]) -> tuple[float, float]:
    lows, highs = zip(*growth_bounds, strict=True)
    return total + sum(lows), total + sum(highs)


def _scatter(amounts: list[float]) -> float:
    """How far the amounts lie from their median, as a share of their sum."""
    median = sorted(amounts)[len(amounts) // 2]
    return sum(abs(amount - median) for amount in amounts) / (sum(amounts) or 1.0)
