"""What a table's `days` excuse: on a day off it does not age, and it need not have rows."""

from __future__ import annotations

import math
from datetime import datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from dw_core.checks.inputs import CheckInput, SeriesHistory
from dw_core.checks.windows import days_of, is_load_day, rows_lag, size_definition
from dw_core.config.tables import TableSettings

_DAY = timedelta(days=1)
_RECENT_RUNS, _FEWEST_RISES = 10, 3


def load_seconds(settings: TableSettings, start: datetime, end: datetime, zone: ZoneInfo) -> float:
    """The seconds from `start` to `end`, without those on days off."""
    seconds = end.timestamp() - start.timestamp()
    if settings.days is None:
        return seconds
    day, last_day = start.astimezone(zone).date(), end.astimezone(zone).date()
    while day <= last_day:
        if not is_load_day(settings, day):
            day_start = datetime.combine(day, time(), zone).timestamp()
            day_end = datetime.combine(day + _DAY, time(), zone).timestamp()
            seconds -= min(day_end, end.timestamp()) - max(day_start, start.timestamp())
        day += _DAY
    return max(0.0, seconds)


def is_day_off(inputs: CheckInput) -> bool:
    """Whether no load was due on any day of the window or, without one, on the day of the check."""
    if inputs.settings.days is None:
        return False
    return not any(is_load_day(inputs.settings, day) for day in days_of(inputs))


def no_load_since(inputs: CheckInput, earlier: datetime) -> bool:
    """Whether only days off have passed since an earlier check of a whole table."""
    today = days_of(inputs)[-1]
    day = (earlier.astimezone(ZoneInfo(inputs.timezone)) - rows_lag(inputs)).date()
    while day < today:
        day += _DAY
        if is_load_day(inputs.settings, day):
            return False
    return True


def may_be_empty(inputs: CheckInput) -> bool:
    """Whether having no rows is allowed.

    A day off is no excuse for a table that keeps its old rows, nor for one that has missed a load.
    """
    if inputs.settings.allow_empty:
        return True
    if not is_day_off(inputs):
        return False
    points = _row_counts(inputs)
    if inputs.window or not points:
        return True
    last_at, _ = points[-1]
    return no_load_since(inputs, last_at) and not _keeps_growing([rows for _, rows in points])


def is_quiet_day_off(inputs: CheckInput, value: float, expected: float | None, past: SeriesHistory) -> bool:
    """Whether a day off explains a value: a window has little in it, or a whole table has not moved."""
    if not is_day_off(inputs) or not past.points:
        return False
    if inputs.window:
        return expected is not None and abs(value) < abs(expected)
    last_at, last_value = past.points[-1]
    return math.isclose(value, last_value) and no_load_since(inputs, last_at)


def _row_counts(inputs: CheckInput) -> list[tuple[datetime, float]]:
    """The table's latest row counts that did not fail."""
    definition = size_definition(inputs)
    for series, past in inputs.history.items():
        if series.check == "row_count" and series.definition == definition:
            return past.points[-_RECENT_RUNS:]
    return []


def _keeps_growing(counts: list[float]) -> bool:
    """Whether the counts have risen several times, and never fallen."""
    rises = sum(later > earlier for earlier, later in pairwise(counts))
    return rises >= _FEWEST_RISES and counts == sorted(counts)
