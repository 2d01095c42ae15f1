"""The stretch of history that a verdict rests on."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from operator import itemgetter

# Fourteen weeks hold three month ends and the last quarter's end.
LOOKBACK = timedelta(days=98)
FEWEST_POINTS = 7
# Whatever the lookback holds, at least and at most this many points are used.
_AT_LEAST, _AT_MOST = 30, 1500
# Runs this much closer together than the longer gaps are retries of one run.
_RETRY_GAP = 1 / 50


@dataclass(frozen=True)
class RecentHistory:
    """Values at distinct POSIX times, in order. `accepted` holds indexes."""

    timestamps: tuple[float, ...]
    values: list[float]
    accepted: frozenset[int]


def recent_history(
    points: Sequence[tuple[datetime, float]], end: int, accepted: frozenset[float]
) -> RecentHistory:
    """The recent part of `points[:end]`, which are in order."""
    if not end:
        return RecentHistory((), [], frozenset())
    last_at, _ = points[end - 1]
    lookback_start = bisect_right(points, last_at - LOOKBACK, hi=end, key=itemgetter(0))
    start = max(0, end - _AT_MOST, min(lookback_start, end - _AT_LEAST))
    by_time = {at.timestamp(): float(value) for at, value in points[start:end]}
    timestamps = _without_retries(tuple(by_time))
    values = [by_time[timestamp] for timestamp in timestamps]
    # A retry that was accepted and then dropped counts for the last run of its burst.
    accepted_runs = frozenset(bisect_left(timestamps, time) for time in accepted if time in by_time)
    return RecentHistory(timestamps, values, accepted_runs)


@lru_cache(maxsize=32)
def _without_retries(times: tuple[float, ...]) -> tuple[float, ...]:
    """Sort the times and keep the last of each burst, unless bursts are nearly all that there is."""
    timestamps = sorted(times)
    if len(timestamps) <= FEWEST_POINTS:
        return tuple(timestamps)
    gaps = [later - earlier for earlier, later in pairwise(timestamps)]
    long_gap = sorted(gaps)[int(0.9 * (len(gaps) - 1))]
    shortest = long_gap * _RETRY_GAP
    burst_ends = [timestamp for timestamp, gap in zip(timestamps, gaps, strict=False) if gap >= shortest]
    burst_ends.append(timestamps[-1])
    if len(burst_ends) < FEWEST_POINTS:
        return tuple(timestamps)
    return tuple(burst_ends)
