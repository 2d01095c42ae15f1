"""Cutting new rows, and a table's past, into periods that are judged one by one."""

from __future__ import annotations

import math
from datetime import datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from dw_core.checks.results import Window

DAY = timedelta(days=1)
MOST_PERIODS = 56
"""Eight weeks of days."""
BATCH_SLACK = timedelta(hours=3)
"""How much later in its day than the newest an earlier batch may have been stamped."""


def periods_between(
    start: datetime, end: datetime, zone: ZoneInfo, slack: timedelta = timedelta(0)
) -> list[Window]:
    """The time from `start` to `end` in periods of about a day, so that one bad day cannot hide among many.

    They are counted back from the end, and all but the last end `slack` later. After a very long gap, each
    has several days.
    """
    days = max(1, round((end - start) / DAY))
    step = math.ceil(days / MOST_PERIODS)
    local_end = end.astimezone(zone)
    edges = [local_end - back * DAY + slack for back in reversed(range(step, days, step))]
    return [Window(first, last) for first, last in pairwise([start, *edges, end])]


def periods_before(end: datetime, length: timedelta, oldest: datetime | None, zone: ZoneInfo) -> list[Window]:
    """The periods that lead up to `end`, oldest first. One in which the table began is left out."""
    count = MOST_PERIODS if length >= DAY else min(3 * MOST_PERIODS, 14 * DAY // length)
    # Days follow the wall clock. Shorter periods cannot, or one would be empty when the clocks go forward.
    last = end.astimezone(zone) if length >= DAY else end
    edges = [last - back * length for back in range(count, -1, -1)]
    return [Window(first, last) for first, last in pairwise(edges) if oldest is None or first >= oldest]
