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


@dataclass(frozen=True)
class Day:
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

    country, _, part = code.strip().partition("-")
    for spelling in (part, part.upper()):
        try:
            return holidays.country_holidays(country.upper(), subdiv=spelling or None)
        except (NotImplementedError, AttributeError, TypeError):
            continue
    parts = holidays.list_supported_countries().get(country.upper())
    remedy = (
        f'Use "{country.upper()}" alone, or follow it with a hyphen and one of: {", ".join(parts)}.'
        if parts
        else 'Use an ISO 3166 country code such as "US" or "DE", or one with a region such as "US-NY".'
    )
    raise BadSetting(f'There is no holiday calendar for "{code}". {remedy}')


@lru_cache(maxsize=4096)
def describe(day: date, country: str | None) -> Day:
    occasion, off = _holiday(day, calendar(country)) if country else ("", False)
    if not occasion and not (1, 2) < (day.month, day.day) < (12, 24):
        occasion = YEAR_END
    return Day(occasion, off, _edges(day))


def _holiday(day: date, holidays: HolidayBase) -> tuple[str, bool]:
    if day in holidays:
        return str(holidays[day]), True
    # A run often loads the day before, and people take that day off too.
    if day - _DAY in holidays:
        return f"the day after {holidays[day - _DAY]}", True
    before, after = (next((n for n in range(1, 8) if day + way * n in holidays), 9) for way in (-_DAY, _DAY))
    if before + after <= 7:
        return "between two holidays", True
    if after == 1:
        return f"the day before {holidays[day + _DAY]}", False
    if day.weekday() in holidays.weekend and min(before, after) <= 4:
        nearest = day - before * _DAY if before < after else day + after * _DAY
        return f"the weekend of {holidays[nearest]}", False
    return "", False


def _edges(day: date) -> frozenset[str]:
    first = day.replace(day=1)
    last = (first + 31 * _DAY).replace(day=1) - _DAY
    edges = {
        "first day": first,
        "last day": last,
        "first working day": first + _DAY * {5: 2, 6: 1}.get(first.weekday(), 0),
        "last working day": last - _DAY * {5: 1, 6: 2}.get(last.weekday(), 0),
    }
    return frozenset(name for name, edge in edges.items() if edge == day)
