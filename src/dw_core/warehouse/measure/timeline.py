"""A table's rows along one time column: how far they reach, and their totals in each period."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta, timezone
from typing import Any

from sqlglot import exp

from dw_core.checks.results import Window, in_utc
from dw_core.names import quote
from dw_core.values.layout import TimeSpan
from dw_core.values.profile import Totals
from dw_core.warehouse.base import Family
from dw_core.warehouse.measure.branches import period_number
from dw_core.warehouse.measure.scope import Scope, stored_column
from dw_core.warehouse.measure.times import TimeColumn

_DAY, _SECOND = timedelta(days=1), timedelta(seconds=1)
_HUGE_DECIMAL = re.compile(r"\(\s*([3-9]\d)\b")
_LONG_AGO = datetime(1900, 1, 1, tzinfo=timezone.utc)


@dataclass(frozen=True)
class Timeline:
    """The rows of `scope` by the column `name`."""

    scope: Scope
    name: str
    times: TimeColumn

    @property
    def column(self) -> exp.Expr:
        return self.times.expression

    def constant(self, moment: datetime) -> exp.Expr:
        """A time as the column can be compared with it."""
        return self.times.constant(moment)

    def within(self, start: datetime | None, end: datetime) -> Scope:
        """The rows from `start` up to `end`. With no start, also those that have no time."""
        before_end = self.column < self.constant(end)
        condition: exp.Expr
        if start is None:
            condition = exp.paren(exp.or_(before_end, self.column.is_(exp.null())))
        else:
            condition = exp.and_(self.column >= self.constant(start), before_end)
        return replace(self.scope, where=exp.and_(self.scope.where, condition))

    def period_number(self, periods: Sequence[Window]) -> exp.Expr:
        """For each row, the number of its period from 1, or 0 if it is older."""
        return period_number(self.column, [self.constant(period.start) for period in periods])

    def span_aggregates(self, latest: datetime) -> dict[Hashable, exp.Expr]:
        """The aggregates that `read_span` needs. Rows after `latest` are left out."""
        dated = exp.case().when(self.column <= self.constant(latest), self.column)
        return {
            ("dated", self.name): exp.Count(this=dated),
            ("oldest", self.name): exp.Min(this=self.column),
            ("newest", self.name): exp.Max(this=dated.copy()),
        }

    def read_span(self, found: Mapping[Hashable, Any]) -> TimeSpan:
        """How far the rows reach."""
        newest = self.times.read(found["newest", self.name])
        if newest is None or newest < _LONG_AGO or not found["dated", self.name]:
            return TimeSpan(0)
        # The oldest may be a stand-in such as 0001-01-01 or -infinity.
        oldest = max(self.times.read(found["oldest", self.name]) or _LONG_AGO, _LONG_AGO)
        first_day = oldest.astimezone(self.times.zone).replace(hour=0, minute=0, second=0, microsecond=0)
        end = newest.replace(microsecond=0) + _SECOND
        local_newest = newest.astimezone(self.times.zone)
        whole_days = self.times.has_dates or (oldest == first_day and local_newest.time() == time())
        if whole_days:
            end = local_newest + _DAY
        return TimeSpan(int(found["dated", self.name]), in_utc(first_day), in_utc(end), whole_days)

    def sum_aggregates(self, amounts: Sequence[str]) -> dict[Hashable, exp.Expr]:
        """The aggregates that `read_sums` needs."""
        return {("sum", name): exp.Sum(this=self._summable(name)) for name in amounts}

    def read_sums(self, rows: int, found: Mapping[Hashable, Any], amounts: Sequence[str]) -> Totals:
        """The totals of all the table's rows."""
        return _totals(rows, amounts, [found["sum", name] for name in amounts])

    def totals(self, periods: Sequence[Window], amounts: Sequence[str], *, with_older: bool) -> list[Totals]:
        """The totals of the older rows, if wanted, and then of each period, from one query."""
        rows = self.within(None if with_older else periods[0].start, periods[-1].end)
        return self._totals_from(rows, [period.start for period in periods], amounts)

    def rows_before(self, times: Sequence[datetime], *, timeout: float) -> list[int]:
        """How many rows lie before each of these times, from one query."""
        counts = []
        for number, moment in enumerate(times):
            earlier = exp.case().when(self.column < self.constant(moment), exp.Literal.number(1))
            counts.append(exp.alias_(exp.Count(this=earlier), f"m{number}"))
        (found,) = self.scope.warehouse.query(self.scope.select(*counts), timeout=timeout)
        return [int(rows) for rows in found]

    def totals_and_later(self, periods: Sequence[Window], amounts: Sequence[str]) -> list[Totals]:
        """The totals of each period, and last those of all later rows, from one query."""
        rows = replace(
            self.scope, where=exp.and_(self.scope.where, self.column >= self.constant(periods[0].start))
        )
        starts = [period.start for period in periods]
        return self._totals_from(rows, [*starts, periods[-1].end], amounts)[1:]

    def _totals_from(self, rows: Scope, starts: Sequence[datetime], amounts: Sequence[str]) -> list[Totals]:
        values = [period_number(self.column, list(map(self.constant, starts))), exp.Count(this=exp.Star())]
        values += [exp.Sum(this=self._summable(name)) for name in amounts]
        named = [exp.alias_(value, f"m{number}", copy=False) for number, value in enumerate(values)]
        query = rows.select(*named).group_by(exp.Literal.number(1), copy=False)
        found = [Totals(0, dict.fromkeys(amounts, 0.0))] * (len(starts) + 1)
        for number, count, *sums in self.scope.warehouse.query(query):
            found[int(number)] = _totals(count, amounts, sums)
        return found

    def _summable(self, name: str) -> exp.Expr:
        """As a double, which cannot overflow. Most decimals stay as they are, as casting is slow."""
        column = self.scope.relation.column(quote(name))
        if self.scope.relation.family(column) is Family.DECIMAL and not _HUGE_DECIMAL.search(column.type):
            return stored_column(name)
        return exp.cast(stored_column(name), exp.DataType.Type.DOUBLE)


def _totals(rows: Any, amounts: Sequence[str], sums: Sequence[Any]) -> Totals:
    """A sum that is NaN, or could not be taken, is left out."""
    usable = {}
    for name, total in zip(amounts, sums, strict=True):
        if total is None:
            usable[name] = 0.0
        elif hasattr(total, "__float__") and math.isfinite(total):
            usable[name] = float(total)
    return Totals(int(rows), usable)
