"""Times in columns upstream, for which no `format` is set. How they are kept is told from a value's size."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal

from dateutil.parser import isoparse  # type: ignore[import-untyped]
from sqlglot import exp

# Eight digits are a date, nine to eleven are seconds since 1970, and more are milliseconds.
_LEAST_COMPACT_DATE = 10**7
_LEAST_SECONDS = 10**8
_LEAST_MILLISECONDS = 10**11
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def read_time(value: object) -> datetime | None:
    """Read a value as a time, in UTC unless it has a zone. None if it is no time."""
    number = _number(value)
    with suppress(ValueError, OverflowError):
        if number is not None:
            return _from_number(number)
        if isinstance(value, str):
            value = isoparse(re.sub(r" ?UTC$", "Z", value).replace(" +", "+").replace(" -", "-"))
    if isinstance(value, datetime):
        return value if value.tzinfo else value.replace(tzinfo=timezone.utc)
    if isinstance(value, date):
        return datetime.combine(value, time(), timezone.utc)
    return None


def constant_like(value: object, moment: datetime) -> exp.Expr | None:
    """A time in UTC as a constant, in the same form as `value`. None if that is no form of time."""
    number = _number(value)
    if number is not None:
        return exp.Literal(this=_digits_like(number, moment), is_string=isinstance(value, str))
    if isinstance(value, datetime):
        return exp.Literal.string(str(moment.replace(tzinfo=value.tzinfo)))
    if isinstance(value, date):
        return exp.Literal.string(str(moment.date()))
    if isinstance(value, str):
        return exp.Literal.string(moment.isoformat())
    return None


def _number(value: object) -> float | None:
    is_digits = isinstance(value, str) and re.fullmatch(r"[0-9]+(\.[0-9]+)?", value)
    if is_digits or type(value) in (int, float, Decimal):
        return float(str(value))
    return None


def _from_number(number: float) -> datetime | None:
    if number < _LEAST_COMPACT_DATE:
        return None
    if number < _LEAST_SECONDS:
        return datetime.strptime(str(int(number)), "%Y%m%d").replace(tzinfo=timezone.utc)
    if number < _LEAST_MILLISECONDS:
        return _EPOCH + timedelta(seconds=number)
    return _EPOCH + timedelta(milliseconds=number)


def _digits_like(number: float, moment: datetime) -> str:
    if number < _LEAST_SECONDS:
        return f"{moment:%Y%m%d}"
    seconds = int(moment.timestamp())
    return str(seconds if number < _LEAST_MILLISECONDS else seconds * 1000)
