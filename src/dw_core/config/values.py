"""Value types that accept what people really type: `1 day`, `10%`, one name where a list is expected."""

from __future__ import annotations

import re
from datetime import timedelta
from typing import Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from dw_core.errors import did_you_mean

_UNIT_SPELLINGS = {
    1: ("s", "sec", "secs", "second", "seconds"),
    60: ("m", "min", "mins", "minute", "minutes"),
    3600: ("h", "hr", "hrs", "hour", "hours"),
    86400: ("d", "day", "days"),
    604800: ("w", "week", "weeks"),
}
CALENDAR_UNITS = {
    **dict.fromkeys(("mo", "month", "months"), 1),
    **dict.fromkeys(("q", "quarter", "quarters"), 3),
    **dict.fromkeys(("y", "yr", "yrs", "year", "years"), 12),
}
"""How many months each unit has."""
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_WEEKDAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_AMOUNT = re.compile(r"(\d{1,9}(?:\.\d+)?)\s*([a-z]+)\s*")


class Section(BaseModel):
    """A part of the configuration. Unknown keys are errors; a key left empty takes its default."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty(cls, data: Any) -> Any:
        if data is None:
            return {}
        if not isinstance(data, dict):
            return data
        # An unknown key stays even when it is empty, so that it is reported.
        return {key: value for key, value in data.items() if value is not None or key not in cls.model_fields}


def parse_duration(value: Any) -> timedelta:
    """Read a duration such as `90m`, `2 days` or `1h 30m`. Raises ValueError for anything else."""
    if isinstance(value, timedelta):
        return value
    text = str(value).strip().lower()
    _refuse_months(str(value).strip())
    seconds = _total_seconds(text)
    if seconds is None:
        raise ValueError(f'"{value}" is not a duration. Write it with a unit, such as 90m, 24h or 2 days')
    if seconds > 100 * 365 * 86400:
        raise ValueError(f'"{value}" is over a hundred years. Write a shorter duration')
    return timedelta(seconds=seconds)


def _refuse_months(text: str) -> None:
    """Raise ValueError for a calendar unit, and for a capital M, which many tools read as months."""
    units = [unit for _, unit in _AMOUNT.findall(text.lower())]
    follows_hours = "h" in units  # As in 1H 30M, which can only be minutes.
    if (found := re.search(r"([\d.]+)\s*M(?![A-Za-z])", text)) and not follows_hours:
        amount = found[1]
        raise ValueError(
            f'"{text}" is ambiguous, as M may be minutes or months. Write {amount}m for minutes. '
            f"For months write days, such as 31d, or in a window {amount} month"
        )
    if any(unit in CALENDAR_UNITS for unit in units):
        raise ValueError(
            f'"{text}" is not a duration of fixed length. Write days, such as 31d. '
            "A window also takes whole months, quarters or years alone, such as 1 month"
        )


def _total_seconds(text: str) -> float | None:
    """The sum of the amounts in `text`, or None unless it is made of amounts with known units alone."""
    amounts = _AMOUNT.findall(text)
    if not amounts or _AMOUNT.sub("", text):
        return None
    parts = []
    for amount, unit in amounts:
        unit_seconds = _seconds_in(unit)
        if unit_seconds is None:
            return None
        parts.append(float(amount) * unit_seconds)
    return sum(parts)


def _seconds_in(unit: str) -> int | None:
    for seconds, spellings in _UNIT_SPELLINGS.items():
        if unit in spellings:
            return seconds
    return None


def _share(value: Any) -> float:
    """Read `10%` or `0.1` as a number between 0 and 1."""
    text = str(value).strip()
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = -1.0
    if not 0 <= share <= 1:
        raise ValueError(f'"{value}" is not a share. Write 10% or 0.1')
    return share


def _zone(name: str) -> str:
    """A time zone's name in its proper spelling, whatever its letter case."""
    try:
        return ZoneInfo(name).key
    except (ZoneInfoNotFoundError, ValueError, OSError):
        known = available_timezones()
    for zone in known:
        if zone.lower() == name.lower():
            return zone
    raise ValueError(f'"{name}" is not a time zone such as Europe/Oslo.{did_you_mean(name, known)}')


def _weekday(value: Any) -> Any:
    """Read `Monday`, `mon` or `tues` as the day's first three letters."""
    text = str(value).strip().lower()
    for name in _WEEKDAY_NAMES:
        if len(text) >= 3 and name.startswith(text):
            return name[:3]
    raise ValueError(f'"{value}" is not a day of the week. Write a list such as [mon, tue, wed, thu, fri]')


def listed(value: Any) -> Any:
    """Wrap a single value in a list, for a key that takes several."""
    if isinstance(value, str) and "," in value:
        raise ValueError('a list takes brackets. Write [a, b], or ["a, b"] for one value with a comma in it')
    return [value] if isinstance(value, (str, dict)) else value


def lowered(value: Any) -> Any:
    """Put text in lower case, for a key that takes one of a few words."""
    return value.strip().lower() if isinstance(value, str) else value


Text = Annotated[str, Field(min_length=1)]
Names = Annotated[tuple[Text, ...], BeforeValidator(listed, json_schema_input_type=str | list[str])]
Duration = Annotated[timedelta, BeforeValidator(parse_duration, json_schema_input_type=str)]
Share = Annotated[float, BeforeValidator(_share, json_schema_input_type=float | str)]
Zone = Annotated[Text, AfterValidator(_zone)]
Weekdays = Annotated[
    tuple[Annotated[str, BeforeValidator(_weekday)], ...],
    Field(min_length=1),
    BeforeValidator(listed, json_schema_input_type=str | list[str]),
]
