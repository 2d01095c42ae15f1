"""SQL that reads times from text, and gives NULL for text that is none.

Engines differ in what their casts accept, and not all have one that cannot fail. So a pattern decides what
is a time, and only text in one plain form is ever cast.
"""

from __future__ import annotations

from sqlglot import exp

from dw_core.warehouse.engines.base import Traits

_YEAR = "[1-9][0-9]{3}"
_LEAP_YEAR = "([1-9][0-9](0[48]|[2468][048]|[13579][26])|([2468][048]|[13579][26])00)"
_DAY_OF_ANY_YEAR = "((0[1-9]|1[0-2])~(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])~(29|30)|(0[13578]|1[02])~31)"
_ANY_DATE = f"({_YEAR}~{_DAY_OF_ANY_YEAR}|{_LEAP_YEAR}~02~29)"
"""The days that the calendar has. `~` stands for the separator."""
_DATE = _ANY_DATE.replace("~", "-")
_COMPACT_DATE = _ANY_DATE.replace("~", "")
_TIME = "[Tt ]([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9]([.,][0-9]+)?)?"
_OFFSET = " ?([Zz]|UTC|[+-](0[0-9]|1[0-4])(:?[0-5][0-9])?)"
_NUMBER = "-?[0-9]{1,18}([.][0-9]{1,18})?"


def as_text(value: exp.Expr) -> exp.Expr:
    """The value as plain text, which an enum or a UUID is not."""
    return exp.cast(value, "text")


def number(column: exp.Column) -> exp.Expr:
    """Digits as a number."""
    text = as_text(column)
    return exp.cast(exp.case().when(_matches(text, _NUMBER), text), "double")


def is_compact_date(value: exp.Expr) -> exp.Expr:
    """The condition that a value is a date such as 20260504."""
    return _matches(as_text(value), _COMPACT_DATE)


def compact_date(column: exp.Column) -> exp.Expr:
    """The text itself, where it is a date such as 20260504."""
    return exp.case().when(is_compact_date(column), as_text(column))


def is_iso(column: exp.Column) -> exp.Expr:
    """The condition that text is a date or a time that `instant` reads."""
    return _matches(as_text(column), f"{_DATE}({_TIME}({_OFFSET})?)?")


def is_date(column: exp.Column) -> exp.Expr:
    """The condition that ISO text has no time of day."""
    return exp.Length(this=as_text(column)).eq(len("2026-05-04"))


def instant(column: exp.Column, zone: str, engine: Traits) -> exp.Expr:
    """ISO 8601 text as a timestamp with a zone, to the second. Text with no offset is read in `zone`."""
    text = as_text(column)
    wall_time = _wall_time(column)
    with_offset = exp.case().when(_matches(text, _DATE + _TIME + _OFFSET), _joined(wall_time, _offset(text)))
    without_offset = exp.case().when(_matches(text, f"{_DATE}({_TIME})?"), wall_time)
    in_zone = engine.instant_in_zone(without_offset, zone)
    return exp.Coalesce(this=exp.cast(with_offset, "timestamptz"), expressions=[in_zone])


def _wall_time(column: exp.Column) -> exp.Expr:
    """The date and time in ISO text, written as 2026-05-04 06:00:00."""
    text = as_text(column)
    has_seconds = _part(text, 17, 1).eq(exp.Literal.string(":"))
    time_of_day = exp.case().when(is_date(column), exp.Literal.string("00:00:00"))
    time_of_day = time_of_day.when(has_seconds, _part(text, 12, 8))
    time_of_day = time_of_day.else_(_joined(_part(text, 12, 5), exp.Literal.string(":00")))
    return _joined(_part(text, 1, 10), exp.Literal.string(" "), time_of_day)


def _offset(text: exp.Expr) -> exp.Expr:
    """The offset that ends ISO text, written as +02:00."""
    colon = exp.Literal.string(":")
    with_colon, without_colon, hours_alone = _last(text, 6), _last(text, 5), _last(text, 3)
    written = exp.case().when(_is_signed(with_colon), with_colon)
    written = written.when(
        _is_signed(without_colon), _joined(_part(without_colon, 1, 3), colon, _last(text, 2))
    )
    written = written.when(_is_signed(hours_alone), _joined(hours_alone, exp.Literal.string(":00")))
    return written.else_(exp.Literal.string("+00:00"))


def _is_signed(text: exp.Expr) -> exp.Expr:
    return _part(text, 1, 1).isin("+", "-")


def _last(text: exp.Expr, length: int) -> exp.Expr:
    return exp.Right(this=text.copy(), expression=exp.Literal.number(length))


def _matches(text: exp.Expr, pattern: str) -> exp.Expr:
    return exp.RegexpLike(this=text.copy(), expression=exp.Literal.string(f"^{pattern}$"))


def _part(text: exp.Expr, start: int, length: int) -> exp.Expr:
    return exp.Substring(this=text.copy(), start=exp.Literal.number(start), length=exp.Literal.number(length))


def _joined(first: exp.Expr, *others: exp.Expr) -> exp.Expr:
    joined = first.copy()
    for other in others:
        joined = exp.DPipe(this=joined, expression=other.copy())
    return joined
