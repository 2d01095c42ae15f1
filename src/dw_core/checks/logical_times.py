"""How a run's logical time stands to the clock: far ahead of it, a little ahead, or a backfill."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dw_core.checks.results import Run
    from dw_core.config.tables import TableSettings

FURTHEST_AHEAD = timedelta(days=366)
"""A window of a year may be checked on its first day. A later logical time is a mistake."""
PRESENT = timedelta(days=1)
"""A logical time up to this far ahead is the present, in some zone or at the end of today's window."""
_DAY = timedelta(days=1)
_MONTH = timedelta(days=32)


def horizon(at: datetime, now: datetime) -> datetime:
    """The latest logical time that can make a run for `at` a backfill.

    A run that was made for the future must not turn every check until then into one.
    """
    return now + (PRESENT if at <= now + PRESENT else FURTHEST_AHEAD)


def supersedes(at: datetime, other: datetime, now: datetime) -> bool:
    """Whether a run for `at`, made now, is newer than one for `other`."""
    return at >= other or other > horizon(at, now)


def current_until(run: Run, settings: TableSettings, timezone: str) -> datetime:
    """Until when a run tells how the table stands. A backfill is out of date before it is made.

    A window does so until the next is due. A table with none is read whole, but judged as of the run's time.
    """
    from zoneinfo import ZoneInfo

    from dw_core.checks.windows import is_load_day, shifted
    from dw_core.config.periods import average

    if run.window is None or settings.window is None:
        return run.at + _MONTH
    zone = ZoneInfo(settings.window.timezone or timezone)
    next_start = run.window.end
    for _ in range(6):
        if not is_load_day(settings, next_start.astimezone(zone).date()):
            next_start += _DAY
    length = max(average(settings.window.length), min(run.window.end - run.window.start, _MONTH))
    return shifted(next_start + length, settings.window.delay, zone)
