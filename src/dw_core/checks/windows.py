"""Time windows: the one to check by default, and how they and filters set histories apart."""

from __future__ import annotations

import hashlib
import math
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from dw_core.checks.inputs import CheckInput
from dw_core.checks.results import Window
from dw_core.config.tables import TableSettings
from dw_core.config.values import WEEKDAYS

_DAY = timedelta(days=1)


def window_to_check(
    settings: TableSettings, given: Window | None, at: datetime, timezone: str
) -> Window | None:
    """The window that a check reads: the one given, or else the last whole period before `at`.

    A whole period makes a retry land on the same window. A table with no `window` setting gets None: it is
    checked whole, and its run stands for every interval.
    """
    if settings.window is None:
        return None
    if given:
        return given
    length = settings.window.length
    local = at.astimezone(ZoneInfo(settings.window.timezone or timezone))
    midnight = local.replace(hour=0, minute=0, second=0, microsecond=0)
    if length >= _DAY:
        return Window(midnight - length, midnight)
    end = at - (local - midnight) % length
    return Window(end - length, end)


def is_load_day(settings: TableSettings, day: date) -> bool:
    """Whether the table is loaded on this day. Without `days`, it is loaded on all."""
    return settings.days is None or WEEKDAYS[day.weekday()] in settings.days


def rate_definition(inputs: CheckInput, *more: str | None) -> str:
    """The `definition` of a rate, which is comparable between runs with one filter and window column."""
    window_column = None
    if inputs.window and inputs.settings.window:
        window_column = inputs.settings.window.column.lower()
    return _digest(inputs.settings.filter, window_column, *more)


def size_definition(inputs: CheckInput, *more: str | None) -> str:
    """The `definition` of a count or sum, which also needs windows of like length to be comparable."""
    length_class = None
    if inputs.window:
        days = (inputs.window.end - inputs.window.start) / _DAY
        # The classes are coarse, so that all months are alike, as are days on which the clocks change.
        length_class = str(round(2 * math.log2(days)))
    return rate_definition(inputs, length_class, *more)


def _digest(*parts: str | None) -> str:
    """A short hash of the SQL that defines a series, whatever its layout. Empty if there is none."""
    words = [(part or "").split() for part in parts]
    if not any(words):
        return ""
    return hashlib.sha256(repr(words).encode()).hexdigest()[:12]
