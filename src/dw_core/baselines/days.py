"""Days on which people behave differently: holidays, the days around them, and the ends of a month."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING

from dw_core.baselines.errors import BadSetting

if TYPE_CHECKING:
    from holidays import HolidayBase

_DAY = timedelta(days=1)
YEAR_END = "the turn of the year"
# Stands for the distance to a holiday that is more than a week away.
_FAR = 9
_SATURDAY, _SUNDAY = 5, 6


@dataclass(frozen=True)
class CalendarDay:
    """What is special about one date."""

    # Says how, such as "Labor Day" or "near Labor Day"; empty on an ordinary day.
    occasion: str
    # Whether people may be off work, which only a calendar can say.
    off: bool
    # Which edges of its month the day is on, such as "last working day".
    edges: frozenset[str]


@lru_cache(maxsize=16)
def calendar(code: str) -> HolidayBase:
    """The public holidays of a country ("US") or of a part of one ("US-NY")."""
    import holidays  # slow to import, and most callers never need it

    country, _, region = code.strip().partition("-")
    for spelling in (region, region.upper()):
        try:
            return holidays.country_holidays(country.upper(), subdiv=spelling or None)
        except (NotImplementedError, AttributeError, TypeError):
            continue
    regions = holidays.list_supported_countries().get(country.upper())
    if regions:
        remedy = (
            f'Use "{country.upper()}" alone, or follow it with a hyphen and one of: {", ".join(regions)}.'
        )
    else:
        remedy = 'Use an ISO 3166 country code such as "US" or "DE", or one with a region such as "US-NY".'
    raise BadSetting(f'There is no holiday calendar for "{code}". {remedy}')


@lru_cache(maxsize=4096)
def calendar_day(day: date, country: str | None) -> CalendarDay:
    """Look a date up in the country's holidays, if there is a country, and in its month."""
    occasion, off = "", False
    if country:
        occasion, off = _holiday_near(day, calendar(country))
    at_year_end = not (1, 2) < (day.month, day.day) < (12, 24)
    if at_year_end and not occasion:
        occasion = YEAR_END
    return CalendarDay(occasion, off, _month_edges(day))


def _holiday_near(day: date, holidays: HolidayBase) -> tuple[str, bool]:
    """How a holiday touches the day, if one does, and whether people may be off work for it."""
    if day in holidays:
        return str(holidays[day]), True
    # A run often loads the day before, and people take that day off too.
    if day - _DAY in holidays:
        return f"the day after {holidays[day - _DAY]}", True
    before = _days_to_holiday(day, -_DAY, holidays)
    after = _days_to_holiday(day, _DAY, holidays)
    if before + after <= 7:
        return "between two holidays", True
    if after == 1:
        return f"the day before {holidays[day + _DAY]}", False
    if day.weekday() in holidays.weekend and min(before, after) <= 4:
        nearest = day - before * _DAY if before < after else day + after * _DAY
        return f"the weekend of {holidays[nearest]}", False
    return "", False


def _days_to_holiday(day: date, direction: timedelta, holidays: HolidayBase) -> int:
    """The number of days to the nearest holiday in one direction, or `_FAR`."""
    for days in range(1, 8):
        if day + direction * days in holidays:
            return days
    return _FAR


def _month_edges(day: date) -> frozenset[str]:
    """The names of the edges of its month that a day is on."""
    first = day.replace(day=1)
    last = (first + 31 * _DAY).replace(day=1) - _DAY
    edges = {
        "first day": first,
        "last day": last,
        "first working day": first + _DAY * {_SATURDAY: 2, _SUNDAY: 1}.get(first.weekday(), 0),
        "last working day": last - _DAY * {_SATURDAY: 1, _SUNDAY: 2}.get(last.weekday(), 0),
    }
    return frozenset(name for name, edge in edges.items() if edge == day)
