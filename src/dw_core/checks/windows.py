"""Time windows: the one to check by default, and how they and filters set histories apart."""

from __future__ import annotations

import math
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from dw_core.checks.inputs import CheckInput
from dw_core.checks.results import Window
from dw_core.checks.series import digest
from dw_core.config.tables import TableSettings

_DAY = timedelta(days=1)


def window_to_check(
    settings: TableSettings, given: Window | None, at: datetime, timezone: str
) -> Window | None:
    """None for a table that is checked whole, whose run then stands for every interval.

    The default is the last whole period before `at`, so that a retry lands on the same window.
    """
    if settings.window is None:
        return None
    if given:
        return given
    length, local = settings.window.length, at.astimezone(ZoneInfo(settings.window.timezone or timezone))
    midnight = local.replace(hour=0, minute=0, second=0, microsecond=0)
    if length >= _DAY:
        return Window(midnight - length, midnight)
    end = at - (local - midnight) % length
    return Window(end - length, end)


def rate_definition(facts: CheckInput, *more: str | None) -> str:
    """Rates are comparable between runs that have the same filter and window column."""
    window = facts.settings.window if facts.window else None
    return digest(facts.settings.filter, window.column.lower() if window else None, *more)


def size_definition(facts: CheckInput, *more: str | None) -> str:
    """Sizes also need windows of like length. Months, and days on which the clocks change, are alike."""
    window = facts.window
    length = str(round(2 * math.log2((window.end - window.start) / _DAY))) if window else None
    return rate_definition(facts, length, *more)
