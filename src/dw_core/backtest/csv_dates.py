"""A column of dates or times, as people and spreadsheets write them. Day and month are never guessed."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, timezone
from zoneinfo import ZoneInfo

from dateutil import parser  # type: ignore[import-untyped]

from dw_core.backtest.csv_sheet import BadCell

ORDERS = ("dmy", "mdy", "ymd")
_IN_DIGITS = re.compile(r"(?<![\d:./-])(\d{1,4})([./-]) ?(\d{1,2})\2 ?(\d{4}|\d{1,2})(?![\d:])\.?")
_UNIX = re.compile(r"(1\d{9})(\d{3})?")
_LONGEST = 60


def read_times(cells: Mapping[int, str], order: str | None, zone: ZoneInfo) -> dict[int, datetime]:
    """By line. Without `order`, the column's own dates must allow only one reading."""
    possible, witness = set(ORDERS), 0
    unsure = {line: days for line, text in cells.items() if (days := _readings(text, order)) is not None}
    for line, days in unsure.items():
        if not days:
            raise BadCell(
                line, cells[line], f"is no date{f' in the order {order}' * bool(order)}. Correct it."
            )
        if not possible & days.keys():
            problem = f'has another order of day and month than "{cells[witness]}" on line {witness}.'
            raise BadCell(line, cells[line], f"{problem} Write them all alike.")
        if possible - days.keys():
            possible, witness = possible & days.keys(), line
    times = {}
    for line, text in cells.items():
        meant = {each: day for each, day in unsure.get(line, {}).items() if each in possible}
        if len(set(meant.values())) > 1:
            readings = " or ".join(f"{day.day} {day:%B %Y} (--date-order {o})" for o, day in meant.items())
            raise BadCell(line, text, f"could be {readings}. Say which.")
        plain = _IN_DIGITS.sub(str(next(iter(meant.values()))), text, count=1) if meant else text
        if (moment := _parse(plain)) is None:
            raise BadCell(
                line, text, "is not a date or time. Write it as 2026-05-04 or 2026-05-04 06:00+02:00."
            )
        times[line] = (moment if moment.tzinfo else moment.replace(tzinfo=zone)).astimezone(timezone.utc)
    return times


def is_time(text: str) -> bool:
    """A number that only could be a time, such as a count of seconds, is one too."""
    return bool(_IN_DIGITS.search(text) or _parse(text))


def _readings(text: str, order: str | None) -> dict[str, date] | None:
    """The date that digits alone make in each order. None if the text leaves no doubt."""
    found = _IN_DIGITS.search(text)
    if not found or len(found[1]) > 2:
        return None
    days = {}
    # A short year comes first only with hyphens.
    for each in (order,) if order else ORDERS if found[2] == "-" else ORDERS[:2]:
        part = dict(zip(each, found.group(1, 3, 4), strict=True))
        year = int(part["y"]) + (0 if len(part["y"]) > 2 else 2000 if int(part["y"]) < 70 else 1900)
        with suppress(ValueError):
            days[each] = date(year, int(part["m"]), int(part["d"]))
    return days


def _parse(text: str) -> datetime | None:
    if unix := _UNIX.fullmatch(text):
        return datetime.fromtimestamp(int(unix[1]), timezone.utc)
    # Without a month's name or a year in front, dateutil would guess. It also turns the sign of UTC+2 round.
    if len(text) > _LONGEST or not re.search(r"[A-Za-z]{3}|(?<!\d)(19|20)\d\d([-/.]\d|\d{4})", text):
        return None
    text = re.sub(r"(UTC|GMT) ?(?=[+-]\d)", "", text)
    with suppress(ValueError, OverflowError, Warning), warnings.catch_warnings():
        warnings.simplefilter("error")  # A zone such as EST, which it would drop.
        moment: datetime = parser.parse(text, default=datetime(4, 1, 1))  # noqa: DTZ001
        moment.utcoffset()
        return moment if 1900 < moment.year < 3000 and re.search(r"\D|\d{8}", text) else None
    return None
