"""Forecasts for a total that only grows. Its size hides a missed load, so its growth is judged instead."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise
from operator import mul

from dw_core.baselines.band import Band
from dw_core.baselines.history import Window
from dw_core.baselines.level import Level
from dw_core.baselines.scales import ratio_scale
from dw_core.baselines.timeline import WEEK, Timeline, timeline

_RECENT_STEPS = 30
_FEWEST_STEPS = 4
# A run this close to its turn, as a share of the time between runs, is on schedule.
_ON_TIME = 0.15
_MOST_TURNS = 200
# Steps that vary by less than this never come near a fall. Noise on a level pays back a half.
_UNEVEN, _PAYBACK = 0.3, 0.3
# One load is a small part of a total, so the least move that breaks is twice the usual share of it.
_PATIENCE = 2.0


def only_grows(past: Window, pace: float) -> bool:
    """Whether the series has not fallen lately, except by leave, and rises in most runs or in very many."""
    stamps, values, accepted = past.stamps, past.values, past.accepted
    steps: list[float] = []
    ratios: list[float] = []
    for i in range(len(values) - 1, 0, -1):
        step = values[i] - values[i - 1]
        if i in accepted or (i - 1 in accepted and step < 0):
            continue
        if step < 0:
            if len(steps) < _RECENT_STEPS:
                return False
            break
        steps.append(step)
        if values[i] and abs((stamps[i] - stamps[i - 1]) / pace - 1) <= _ON_TIME:
            ratios.append(step / values[i])
    rises = sum(step > 0 for step in steps)
    return rises >= max(_FEWEST_STEPS, min(len(steps) / 2, _RECENT_STEPS)) and not _wobbles(ratios)


def _wobbles(steps: list[float]) -> bool:
    """Whether big steps are paid back by small ones: a noisy level on a steep trend, which may yet fall."""
    if not any(steps):
        return False
    mean = sum(steps) / len(steps)
    excess = [step / mean - 1 for step in steps]
    power: float = sum(map(mul, excess, excess))
    payback: float = -sum(map(mul, excess, excess[1:]))
    uneven = power > _UNEVEN**2 * len(steps)
    return uneven and payback > power * max(_PAYBACK, 2 / math.sqrt(len(steps)))


@dataclass(frozen=True)
class _Turn:
    """A load that fell due: how much of a usual one to expect, and the least and most that may come."""

    stamp: float
    share: float = 1.0
    least: float = 1.0
    most: float = 1.0


class Growth:
    def __init__(self, line: Timeline, past: Window, *, counted: bool) -> None:
        self._line, self._past = line, past
        stamps, values = past.stamps, past.values
        gaps = [later - earlier for earlier, later in pairwise(stamps)]
        self._shortest = min(gaps)
        added = {i: values[i] - values[i - 1] for i in range(1, len(values)) if values[i] >= values[i - 1]}
        loads = self._single_loads(added)
        self._scheduled = len(loads) >= max(_FEWEST_STEPS, len(added) / 2)
        self._steady = False
        if not self._scheduled:
            rates = {i: amount * line.pace / gaps[i - 1] for i, amount in added.items()}
            self._steady = _scatter(list(rates.values())) <= _scatter(list(added.values()))
            loads = rates if self._steady else added
        amounts = list(loads.values())
        self._loads = Level(
            timeline(tuple(stamps[i] for i in loads), line.zone, line.country),
            amounts,
            ratio_scale(amounts, counted=counted),
            frozenset(n for n, i in enumerate(loads) if i in past.accepted),
        )

    def bands(self, stamp: float, width: float) -> list[Band]:
        last = len(self._past.values) - 1
        bands = self._from(last, stamp, width)
        if last in self._past.accepted:  # what was accepted may be undone by the next run
            bands += self._from(last - 1, stamp, width)[-1:]
        return bands

    def _single_loads(self, added: dict[int, float]) -> dict[int, float]:
        """What each run added, where that was one scheduled load or was accepted."""
        stamps, pace = self._past.stamps, self._line.pace
        loads = {}
        for i, amount in added.items():
            if abs((stamps[i] - stamps[i - 1]) / pace - 1) <= _ON_TIME:
                loads[i] = amount
                continue
            due = [turn for turn in self._due(stamps[i - 1], stamps[i]) if turn.share]
            if i in self._past.accepted:
                loads[i] = amount / max(1, len(due))
            elif len(due) == 1 and due[0].least:
                loads[i] = amount
        return loads

    def _from(self, run: int, stamp: float, width: float) -> list[Band]:
        start, total = self._past.stamps[run], self._past.values[run]
        turns = self._due(start, stamp) if self._scheduled else [self._unscheduled(start, stamp)]
        each = [self._loads.bands(self._line.moment(turn.stamp), width, patience=_PATIENCE) for turn in turns]
        return [
            _add_up(total, turns, [bands[min(choice, len(bands) - 1)] for bands in each])
            for choice in range(max(map(len, each)))
        ]

    def _due(self, start: float, end: float) -> list[_Turn]:
        line = self._line
        count = (end - start) / line.pace
        if count > _MOST_TURNS:
            return [_Turn(end, count, 1.0, count)]
        if round(count) and abs(count - round(count)) <= _ON_TIME:
            whole, step, last = round(count) - 1, (end - start) / round(count), _Turn(end)
        else:  # between two turns, the second load may or may not have come
            whole, step = int(count), line.pace
            last = _Turn(start + (whole + 1) * step, count - whole, 0.0)
        turns = [*(_Turn(start + n * step) for n in range(1, whole + 1)), last]
        if not line.placings:
            return turns
        # No load is due at a time when there never was a run, such as a weekend.
        placing = line.placings[0]
        seen, sure = set(placing.slots), line.stamps[-1] - line.stamps[0] >= 2 * WEEK
        if len(seen) < 7 * placing.cycle.per_day and line.stamps[-1] - line.stamps[0] >= WEEK:
            for n, turn in enumerate(turns):
                if placing.cycle.slot(line.moment(turn.stamp).local) not in seen:
                    turns[n] = _Turn(turn.stamp, 0.0, 0.0, 0.0 if sure and turn is not last else 1.0)
        return turns

    def _unscheduled(self, start: float, end: float) -> _Turn:
        count = (end - start) / self._line.pace
        share = count if self._steady else 1.0
        too_soon = end - start < self._shortest / 2
        return _Turn(end, share, 0.0 if too_soon else share, max(1.0, count))


def _add_up(total: float, turns: list[_Turn], loads: list[Band]) -> Band:
    pairs = list(zip(turns, loads, strict=True))

    def span(ranges: list[tuple[float, float]]) -> tuple[float, float]:
        edges = list(zip(turns, ranges, strict=True))
        # A low below zero is room for a few deleted rows, which no turn's share takes away.
        least = sum(turn.least * low if low > 0 else low for turn, (low, _) in edges)
        return total + least, total + sum(turn.most * high for turn, (_, high) in edges)

    due = sum(1 for turn in turns if turn.share)
    growth = f"the growth of {due} runs, going by" if due > 1 else "the growth of"
    return Band(
        total + sum(turn.share * load.expected for turn, load in pairs),
        span([load.usual for load in loads]),
        span([load.limits for load in loads]),
        f"the last total plus {growth} {loads[-1].basis}",
    )


def _scatter(amounts: list[float]) -> float:
    middle = sorted(amounts)[len(amounts) // 2]
    return sum(abs(amount - middle) for amount in amounts) / (sum(amounts) or 1.0)
