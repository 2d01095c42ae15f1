"""A column of dates or times, as people and spreadsheets write them. Day and month are never guessed."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, timezone
from zoneinfo import ZoneInfo

from dateutil import parser  # type: ignore[import-untyped]

from dw_core.backtest.csv_errors import BadCell

ORDERS = ("dmy", "mdy", "ymd")
_IN_DIGITS = re.compile(r"(?<![\d:./-])(\d{1,4})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d{1,2})(?![\d:])\.?")
_UNIX = re.compile(r"(1\d{9})(\d{3})?")
_HAS_MONTH_NAME_OR_YEAR_FIRST = re.compile(r"[A-Za-z]{3}|(?<!\d)(19|20)\d\d([-/.]\d|\d{4})")
_LONGEST = 60

_DateByOrder = dict[str, date]


def read_times(cells: Mapping[int, str], order: str | None, zone: ZoneInfo) -> dict[int, datetime]:
    """Each cell's time in UTC, by line. A time with no zone is in `zone`.

    Without `order`, the column's own dates must allow only one reading.
    """
    readings = {}
    for line, text in cells.items():
        dates = _readings(text, order)
        if dates is not None:
            readings[line] = dates
    orders = _possible_orders(cells, readings, order)
    times = {}
    for line, text in cells.items():
        plain_text = text
        if line in readings:
            day = _only_date(line, text, readings[line], orders)
            plain_text = _IN_DIGITS.sub(day.isoformat(), text, count=1)
        moment = _parse(plain_text)
        if moment is None:
            raise BadCell(
                line, text, "is not a date or time. Write it as 2026-05-04 or 2026-05-04 06:00+02:00."
            )
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=zone)
        times[line] = moment.astimezone(timezone.utc)
    return times


def is_time(text: str) -> bool:
    """Whether the text looks like a date or time. So does a number that could be a Unix time."""
    return bool(_IN_DIGITS.search(text) or _parse(text))


def _possible_orders(
    cells: Mapping[int, str], readings: Mapping[int, _DateByOrder], order: str | None
) -> set[str]:
    """The orders of day, month and year in which every cell is a date. Raises BadCell if there is none."""
    possible = set(ORDERS)
    deciding_line = 0
    for line, dates in readings.items():
        if not dates:
            in_order = f" in the order {order}" if order else ""
            raise BadCell(line, cells[line], f"is no date{in_order}. Correct it.")
        remaining = possible.intersection(dates)
        if not remaining:
            other = f'"{cells[deciding_line]}" on line {deciding_line}'
            raise BadCell(
                line, cells[line], f"has another order of day and month than {other}. Write them all alike."
            )
        if remaining != possible:
            possible, deciding_line = remaining, line
    return possible


def _only_date(line: int, text: str, dates: _DateByOrder, orders: set[str]) -> date:
    """The date that the cell is in all the possible orders. Raises BadCell if they disagree."""
    candidates = {order: day for order, day in dates.items() if order in orders}
    days = set(candidates.values())
    if len(days) > 1:
        options = [f"{day.day} {day:%B %Y} (--date-order {order})" for order, day in candidates.items()]
        raise BadCell(line, text, f"could be {' or '.join(options)}. Say which.")
    return days.pop()


def _readings(text: str, order: str | None) -> _DateByOrder | None:
    """The date that digits alone make in each order. None if the text leaves no doubt."""
    found = _IN_DIGITS.search(text)
    if not found:
        return None
    first, separator, second, third = found.groups()
    if len(first) > 2:
        return None
    orders: tuple[str, ...] = ("dmy", "mdy")
    if order:
        orders = (order,)
    elif separator == "-":  # A short year comes first only with hyphens.
        orders = ORDERS
    dates = {}
    for candidate in orders:
        parts = dict(zip(candidate, (first, second, third), strict=True))
        with suppress(ValueError):
            dates[candidate] = date(_full_year(parts["y"]), int(parts["m"]), int(parts["d"]))
    return dates


def _full_year(digits: str) -> int:
    year = int(digits)
    if len(digits) > 2:
        return year
    if year < 70:
        return 2000 + year
    return 1900 + year


def _parse(text: str) -> datetime | None:
    """The time that the text gives beyond doubt, or None."""
    if unix := _UNIX.fullmatch(text):
        return datetime.fromtimestamp(int(unix[1]), timezone.utc)
    # Without a month's name or a year in front, dateutil would guess.
    if len(text) > _LONGEST or not _HAS_MONTH_NAME_OR_YEAR_FIRST.search(text):
        return None
    # It also turns the sign of UTC+2 round.
    text = re.sub(r"(UTC|GMT) ?(?=[+-]\d)", "", text)
    with suppress(ValueError, OverflowError, Warning), warnings.catch_warnings():
        warnings.simplefilter("error")  # A zone such as EST, which it would drop.
        # The default's year shows when the text has none.
        moment: datetime = parser.parse(text, default=datetime(4, 1, 1))  # noqa: DTZ001
        moment.utcoffset()  # Raises for an offset of a day or more.
        if 1900 < moment.year < 3000 and re.search(r"\D|\d{8}", text):
            return moment
    return None
