"""What a table's `days` excuse: on a day off it does not age, and it need not have rows."""

from __future__ import annotations

from datetime import datetime, time, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from dw_core.checks.inputs import CheckInput
from dw_core.checks.windows import days_of, is_load_day, size_definition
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


def may_be_empty(inputs: CheckInput) -> bool:
    """Whether having no rows is allowed. A day off is no excuse for a table that keeps its old rows."""
    if inputs.settings.allow_empty:
        return True
    return is_day_off(inputs) and (inputs.window is not None or not _keeps_growing(inputs))


def _keeps_growing(inputs: CheckInput) -> bool:
    """Whether the row count has lately risen several times, and never fallen."""
    definition = size_definition(inputs)
    for series, past in inputs.history.items():
        if series.check == "row_count" and series.definition == definition:
            counts = [rows for _, rows in past.points[-_RECENT_RUNS:]]
            rises = sum(later > earlier for earlier, later in pairwise(counts))
            return rises >= _FEWEST_RISES and counts == sorted(counts)
    return False
