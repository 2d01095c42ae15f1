"""Lengths of time that may follow the calendar, such as `1 month`, beside plain durations."""

from __future__ import annotations

import re
from calendar import monthrange
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from dw_core.config.values import CALENDAR_UNITS, parse_duration

_AVERAGE_MONTH = timedelta(days=365.25 / 12)
_MOST_MONTHS = 1200


@dataclass(frozen=True)
class Months:
    """A number of calendar months. Like a timedelta, it can be multiplied, and added to a datetime."""

    count: int

    def __str__(self) -> str:
        return "1 month" if self.count == 1 else f"{self.count} months"

    def __bool__(self) -> bool:
        return bool(self.count)

    def __rmul__(self, times: int) -> Months:
        return Months(times * self.count)

    def __radd__(self, moment: datetime) -> datetime:
        """The same day and time of a later month, or its last day if it is too short."""
        year, month = divmod(moment.year * 12 + moment.month - 1 + self.count, 12)
        _, last_day = monthrange(year, month + 1)
        return moment.replace(year=year, month=month + 1, day=min(moment.day, last_day))


Length = timedelta | Months


def average(length: Length) -> timedelta:
    """A length as a fixed duration, for where it need not be exact."""
    return length.count * _AVERAGE_MONTH if isinstance(length, Months) else length


def parse_length(value: Any) -> Length:
    """Read a duration, or whole months, quarters or years. Raises ValueError for anything else."""
    if isinstance(value, Months):
        return value
    found = re.fullmatch(r"(\d{1,9})\s*([a-z]+)", str(value).strip().lower())
    if not found or found[2] not in CALENDAR_UNITS:
        return parse_duration(value)
    months = int(found[1]) * CALENDAR_UNITS[found[2]]
    if months > _MOST_MONTHS:
        raise ValueError(f'"{value}" is over a hundred years. Write a shorter duration')
    return Months(months)


def _dumped(length: Length) -> Any:
    """Months as text, so that dumped settings can be read again."""
    return str(length) if isinstance(length, Months) else length


CalendarLength = Annotated[
    Length, PlainValidator(parse_length, json_schema_input_type=str), PlainSerializer(_dumped)
]
