"""Time windows: the one to check by default, and how they and filters set histories apart."""

from __future__ import annotations

import hashlib
import math
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from dw_core.checks.inputs import CheckInput, SeriesHistory
from dw_core.checks.results import Window
from dw_core.config.periods import Length, Months, average
from dw_core.config.tables import TableSettings, TimeWindow
from dw_core.config.values import WEEKDAYS

_DAY = timedelta(days=1)
_UTC = timezone.utc
_SHORTEST_DAY = timedelta(hours=23)


def window_to_check(
    settings: TableSettings, given: Window | None, at: datetime, timezone: str
) -> Window | None:
    """The window that a check reads: the one given, or else the last whole period whose rows are due at `at`.

    A whole period makes a retry land on the same window. A given window that `delay` says is not yet due is
    moved back until it is. A table with no `window` setting gets None: it is checked whole, and its run
    stands for every interval.
    """
    if settings.window is None:
        return None
    zone = ZoneInfo(settings.window.timezone or timezone)
    length, delay = settings.window.length, settings.window.delay
    if given is None:
        return last_period(length, shifted(at, -1 * delay, zone), zone)
    if not delay:
        return given
    return _moved_back(given, settings.window, at, zone)


def due_time(settings: TableSettings, window: Window, now: datetime, timezone: str) -> datetime:
    """The logical time of a window that is given with none: its end, and then its `delay`.

    That is when a scheduled check reads it, so the two agree on its place in the history.
    """
    if settings.window is None or not settings.window.delay:
        return window.end
    zone = ZoneInfo(settings.window.timezone or timezone)
    due = shifted(window.end, settings.window.delay, zone)
    return max(window.end, min(due, now))


def last_period(length: Length, at: datetime, zone: ZoneInfo) -> Window:
    """The last whole period that ended by `at`. Months are counted from January, so three make a quarter."""
    local = at.astimezone(zone)
    midnight = datetime.combine(local.date(), time(), zone)
    if isinstance(length, Months):
        months_over = (local.year * 12 + local.month - 1) % length.count
        end = midnight.replace(day=1) + Months(-months_over)
        return Window(end + -1 * length, end)
    if length >= _DAY:
        return Window(midnight - length, midnight)
    end = at - (local - midnight) % length
    return Window(end - length, end)


def shifted(moment: datetime, by: Length, zone: tzinfo) -> datetime:
    """A time so much later, in UTC. Whole days and months follow the clock in `zone` when it changes."""
    follows_clock = isinstance(by, Months) or (bool(by) and not by % _DAY)
    return (moment.astimezone(zone if follows_clock else _UTC) + by).astimezone(_UTC)


def _moved_back(window: Window, settings: TimeWindow, at: datetime, zone: tzinfo) -> Window:
    """The window, moved back by whole periods until its rows are due."""
    if window.start.time() == window.end.time() == time():  # A schedule in UTC keeps to UTC's calendar.
        zone = _UTC
    latest_end = shifted(at, -1 * settings.delay, zone)
    if window.end <= latest_end:
        return window
    step = min(length_of(window, zone), settings.length, key=average)
    steps = max(1, (window.end - latest_end) // average(step) - 1)
    while shifted(window.end, -steps * step, zone) > latest_end:
        steps += 1
    return Window(shifted(window.start, -steps * step, zone), shifted(window.end, -steps * step, zone))


def length_of(window: Window, zone: tzinfo) -> Length:
    """A window's length, in months or days if it is whole ones by the clock in `zone`."""
    start, end = window.start.astimezone(zone), window.end.astimezone(zone)
    if start.time() != end.time() or start.date() == end.date():
        return window.end - window.start
    if start.day == end.day:
        return Months(12 * (end.year - start.year) + end.month - start.month)
    return end.date() - start.date()


def days_of(inputs: CheckInput) -> list[date]:
    """The days that the checked rows belong to, in order. Without a window, that is the day of the check.

    A window that does not begin at midnight belongs to the days that it covers most of.
    """
    settings, window = inputs.settings.window, inputs.window or inputs.period
    zone = ZoneInfo((settings and settings.timezone) or inputs.timezone)
    if window is None:
        return [inputs.at.astimezone(zone).date()]
    margin = min(window.end - window.start, _SHORTEST_DAY) / 2
    first = (window.start + margin).astimezone(zone).date()
    last = (window.end - margin).astimezone(zone).date()
    return [first + number * _DAY for number in range((last - first).days + 1)]


def rows_lag(inputs: CheckInput) -> timedelta:
    """How far, by the project's clock, the checked rows lie behind the logical time."""
    window = inputs.window or inputs.period
    if window is None:
        return timedelta(0)
    zone = ZoneInfo(inputs.timezone)
    local = inputs.at.astimezone(zone)
    if window.end - window.start < _SHORTEST_DAY:
        return local - window.start.astimezone(zone)
    return local.date() - days_of(inputs)[-1]


def is_first_look_at_month(inputs: CheckInput, past: SeriesHistory) -> bool:
    """Whether a window of months is new to a series that was measured several times in each.

    Such a history mostly repeats itself, and so makes any new month look like a jump.
    """
    settings, window = inputs.settings.window, inputs.window
    if not settings or not window or not isinstance(settings.length, Months) or len(past.points) < 2:
        return False
    (before_last, _), (last, _) = past.points[-2:]
    due = shifted(window.end, settings.delay, ZoneInfo(settings.timezone or inputs.timezone))
    return last < due and last - before_last < average(settings.length) / 2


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
    return rate_definition(inputs, _length_class(inputs.window), *more)


def load_definition(settings: TableSettings, window: Window | None) -> str:
    """What the loads that the checks of values compare must have in common."""
    if window is None or settings.window is None:
        return _digest(settings.filter)
    return _digest(settings.filter, settings.window.column.lower(), _length_class(window))


def _length_class(window: Window | None) -> str | None:
    """The classes are coarse, so that all months are alike, as are days on which the clocks change."""
    if window is None:
        return None
    days = (window.end - window.start) / _DAY
    return str(round(2 * math.log2(days)))


def _digest(*parts: str | None) -> str:
    """A short hash of the SQL that defines a series, whatever its layout. Empty if there is none."""
    words = [(part or "").split() for part in parts]
    if not any(words):
        return ""
    return hashlib.sha256(repr(words).encode()).hexdigest()[:12]
