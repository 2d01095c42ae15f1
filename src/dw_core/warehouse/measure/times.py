"""A column that holds times: as dates or timestamps, as numbers, or as text."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

from sqlglot import exp

from dw_core.checks.results import Window
from dw_core.errors import QueryError
from dw_core.warehouse.base import Family, Relation, Warehouse
from dw_core.warehouse.measure import time_text

_DAY = timedelta(days=1)
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_MICROSECONDS_IN = {"epoch_seconds": 1_000_000, "epoch_millis": 1000}


@dataclass(frozen=True)
class TimeColumn(ABC):
    """How to compare a column with times, and read times from it. Make one with `TimeColumn.of`."""

    column: exp.Column
    """The column as it is stored."""
    family: Family
    zone: ZoneInfo
    """The zone of values that carry none."""
    _comparable: exp.Expr

    @staticmethod
    def of(
        warehouse: Warehouse, relation: Relation, name: str, format: str | None, zone: ZoneInfo
    ) -> TimeColumn:
        """The column or pseudo-column that a user means by `name`. Raises QueryError if it holds no times.

        `format` says how numbers stand for times. A column of dates or timestamps does not use it.
        """
        column, family = _find(warehouse, relation, name)
        if family.temporal:
            return TimeColumn.temporal(column, family, zone)

        is_text = family is Family.TEXT
        if not is_text and not family.numeric:
            raise QueryError(f"{column.name} holds neither dates nor timestamps. Name a column that does.")
        if format == "yyyymmdd":
            days = time_text.compact_date(column) if is_text else column
            return _CompactDates(column, family, zone, days)
        if format:
            number = time_text.number(column) if is_text else column
            return _EpochTimes(column, family, zone, number, _MICROSECONDS_IN[format])
        if is_text:
            return _IsoText(column, family, zone, time_text.instant(column, zone.key, warehouse.engine))
        raise QueryError(
            f"{column.name} holds neither dates nor timestamps, but numbers. If they stand for times, "
            "set `format` beside `column` to epoch_seconds, epoch_millis or yyyymmdd."
        )

    @staticmethod
    def temporal(column: exp.Column, family: Family, zone: ZoneInfo) -> TimeColumn:
        """A column of the engine's own dates or timestamps."""
        if family is Family.DATE:
            return _Dates(column, family, zone, column)
        if family is Family.TIMESTAMP:
            return _WallTimes(column, family, zone, column)
        return _Instants(column, family, zone, column)

    @property
    def expression(self) -> exp.Expr:
        """What to compare, order and take MIN and MAX of. It is NULL for text that is no time."""
        return self._comparable.copy()

    @property
    def has_dates(self) -> bool:
        """Whether it holds whole days. ISO text may, but its type does not tell: see `is_date`."""
        return False

    @abstractmethod
    def constant(self, moment: datetime) -> exp.Expr:
        """An aware datetime, to compare `expression` with. For whole days, it is the day that it falls on."""

    def read(self, value: object) -> datetime | None:
        """A fetched value of `expression` as a time in UTC, or None if it is no usable time.

        A whole day is read as its start.
        """
        try:
            moment = self._parse(value)
            if moment is None:
                return None
            if not isinstance(moment, datetime):
                moment = datetime.combine(moment, time())
            if moment.tzinfo is None:
                moment = moment.replace(tzinfo=self.zone)
            moment = moment.astimezone(timezone.utc)
        except (ValueError, ArithmeticError):
            return None
        # Drivers give the ends of the calendar for infinity, and tables use them for "never".
        return moment if date.min.year < moment.year < date.max.year else None

    def is_date(self) -> exp.Expr | None:
        """The condition that a row holds a date with no time of day, if that differs from row to row."""
        return None

    @property
    def readable(self) -> exp.Expr:
        """`expression`, but also NULL for a number that is no time, such as 20260231."""
        return self.expression

    def after(self, moment: datetime) -> exp.Expr:
        """The condition that a row's time is later than `moment`."""
        return self.readable > self.constant(moment)

    def is_time(self) -> exp.Expr:
        """The condition that a row holds a time that can be read."""
        return self.readable.is_(exp.null()).not_()

    def edges(self, window: Window) -> tuple[exp.Expr, exp.Expr]:
        """The window's start and end, as constants. A column of whole days gets at least one."""
        if self.has_dates:
            window = self._whole_days(window)
        return self.constant(window.start), self.constant(window.end)

    def within(self, window: Window) -> exp.Expr:
        """The condition for a window. Where it can, it compares the bare column, so that indexes are used."""
        first, last = self.edges(window)
        return exp.and_(self.expression >= first, self.expression < last)

    def _parse(self, value: object) -> date | None:
        return value if isinstance(value, date) else None

    def _day_of(self, moment: datetime) -> date:
        return moment.astimezone(self.zone).date()

    def _whole_days(self, window: Window) -> Window:
        """The days from the start's up to the end's, and at least one."""
        first = self._day_of(window.start)
        last = max(self._day_of(window.end), first + _DAY)
        return Window(datetime.combine(first, time(), self.zone), datetime.combine(last, time(), self.zone))


class _Instants(TimeColumn):
    """Timestamps with a zone."""

    def constant(self, moment: datetime) -> exp.Expr:
        return exp.Literal.string(str(moment.astimezone(timezone.utc)))


class _WallTimes(TimeColumn):
    """Timestamps with no zone."""

    def constant(self, moment: datetime) -> exp.Expr:
        return exp.Literal.string(str(self._wall_time(moment)))

    def edges(self, window: Window) -> tuple[exp.Expr, exp.Expr]:
        start, end = self._wall_time(window.start), self._wall_time(window.end)
        # When clocks go back, a short window can end at or before the wall time at which it began.
        if end <= start:
            end = start + (window.end - window.start)
        return exp.Literal.string(str(start)), exp.Literal.string(str(end))

    def _wall_time(self, moment: datetime) -> datetime:
        return moment.astimezone(self.zone).replace(tzinfo=None)


class _Dates(TimeColumn):
    """The engine's own dates."""

    @property
    def has_dates(self) -> bool:
        return True

    def constant(self, moment: datetime) -> exp.Expr:
        return exp.Literal.string(str(self._day_of(moment)))


class _CompactDates(_Dates):
    """Dates such as 20260504, as numbers or text."""

    def constant(self, moment: datetime) -> exp.Expr:
        digits = str(self._day_of(moment)).replace("-", "")
        return exp.Literal(this=digits, is_string=self.family is Family.TEXT)

    @property
    def readable(self) -> exp.Expr:
        if self.family is Family.TEXT:
            return self.expression
        has_eight_digits = self.column.between(10_000_000, 99_999_999)
        whole_number = exp.case().when(has_eight_digits, exp.cast(self.column, "bigint"))
        return exp.case().when(time_text.is_compact_date(whole_number), self.expression)

    def within(self, window: Window) -> exp.Expr:
        first, last = self.edges(window)
        if self.family is not Family.TEXT:
            return super().within(window)
        text = time_text.as_text(self.column)
        return exp.and_(text >= first, text < last, time_text.is_compact_date(self.column))

    def _parse(self, value: object) -> date | None:
        if not isinstance(value, (int, float, Decimal, str)):
            return None
        number = int(value)
        return date(number // 10_000, number // 100 % 100, number % 100)


@dataclass(frozen=True)
class _EpochTimes(TimeColumn):
    """Seconds or milliseconds since 1970, as numbers or text."""

    unit_microseconds: int

    def constant(self, moment: datetime) -> exp.Expr:
        microseconds = (moment - _EPOCH) // timedelta(microseconds=1)
        units = Decimal(microseconds) / self.unit_microseconds
        if self.family is Family.INTEGER:  # A fraction would make the engine convert the column.
            return exp.Literal.number(math.ceil(units))
        return exp.Literal.number(f"{units:f}")

    def _parse(self, value: object) -> date | None:
        if not isinstance(value, (int, float, Decimal)):
            return None
        return _EPOCH + timedelta(microseconds=round(Decimal(value) * self.unit_microseconds))


class _IsoText(_Instants):
    """ISO 8601 text. Each row may have its own offset, or none, or be a date alone."""

    def is_date(self) -> exp.Expr:
        return time_text.is_date(self.column)

    def is_time(self) -> exp.Expr:
        return time_text.is_iso(self.column)

    def after(self, moment: datetime) -> exp.Expr:
        """Comparing the text first spares parsing most rows."""
        earliest = exp.Literal.string(str(moment.date() - 2 * _DAY))
        return exp.and_(time_text.as_text(self.column) >= earliest, super().after(moment))

    def within(self, window: Window) -> exp.Expr:
        # Such text sorts by its own date, which no offset puts further than a day from UTC's.
        text = time_text.as_text(self.column)
        earliest = exp.Literal.string(str(window.start.date() - 2 * _DAY))
        latest = exp.Literal.string(str(window.end.date() + 2 * _DAY))
        first, last = self.edges(window)
        first_day, last_day = self.edges(self._whole_days(window))
        start = exp.case().when(self.is_date(), first_day).else_(first)
        end = exp.case().when(self.is_date(), last_day).else_(last)
        return exp.and_(
            text >= earliest,
            text < latest,
            self.expression >= exp.cast(start, "timestamptz"),
            self.expression < exp.cast(end, "timestamptz"),
        )


def _find(warehouse: Warehouse, relation: Relation, name: str) -> tuple[exp.Column, Family]:
    """The column or pseudo-column with this name, and the family of its type."""
    if family := warehouse.engine.pseudo_columns.get(name.upper()):
        return exp.column(name.upper()), family
    found = relation.column(name)
    return exp.column(found.name, quoted=True), relation.family(found)
