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
_AT_LEAST, _AT_MOST = 30, 1500
# Runs this much closer together than the longer gaps are retries of one run.
_RETRY = 1 / 50


@dataclass(frozen=True)
class Window:
    """Values at distinct POSIX times, in order. `accepted` holds indexes."""

    stamps: tuple[float, ...]
    values: list[float]
    accepted: frozenset[int]


def window(points: Sequence[tuple[datetime, float]], end: int, accepted: frozenset[float]) -> Window:
    """The recent part of `points[:end]`, which are in order."""
    if not end:
        return Window((), [], frozenset())
    recent = bisect_right(points, points[end - 1][0] - LOOKBACK, hi=end, key=itemgetter(0))
    start = max(0, end - _AT_MOST, min(recent, end - _AT_LEAST))
    by_time = {at.timestamp(): float(value) for at, value in points[start:end]}
    stamps = _without_retries(tuple(by_time))
    marked = frozenset(bisect_left(stamps, stamp) for stamp in accepted if stamp in by_time)
    return Window(stamps, [by_time[stamp] for stamp in stamps], marked)


@lru_cache(maxsize=32)
def _without_retries(times: tuple[float, ...]) -> tuple[float, ...]:
    """Keeps the last run of each burst, unless bursts are nearly all that there is."""
    stamps = sorted(times)
    if len(stamps) > FEWEST_POINTS:
        gaps = [later - earlier for earlier, later in pairwise(stamps)]
        shortest = sorted(gaps)[int(0.9 * (len(gaps) - 1))] * _RETRY
        kept = [stamp for stamp, gap in zip(stamps, gaps, strict=False) if gap >= shortest]
        if len(kept) + 1 >= FEWEST_POINTS:
            return (*kept, stamps[-1])
    return tuple(stamps)
