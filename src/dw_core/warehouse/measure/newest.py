"""Measuring the freshness column: its newest time, apart from future rows and unreadable values."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from sqlglot import exp

from dw_core.checks.freshness import Cutoffs
from dw_core.checks.inputs import NotMeasured, OtherTimes
from dw_core.config.tables import Freshness
from dw_core.warehouse.base import Family
from dw_core.warehouse.measure.scope import Scope
from dw_core.warehouse.measure.times import TimeColumn

_WIDEST_ZONE_GAP = timedelta(hours=26)


class NewestTime:
    """The aggregates that freshness adds to the pass over a table, and how to read their values.

    Making one raises QueryError if the column holds no times.
    """

    def __init__(self, scope: Scope, settings: Freshness, cutoffs: Cutoffs) -> None:
        zone = ZoneInfo(settings.timezone or cutoffs.timezone)
        self._time = TimeColumn.of(scope.warehouse, scope.relation, settings.column, settings.format, zone)
        self._format = settings.format
        self._cutoffs = cutoffs

    def aggregates(self) -> dict[Hashable, exp.Expr]:
        """What to compute, each under a label such as ("freshness", "newest")."""
        time, at, future = self._time, self._cutoffs.at, self._cutoffs.future
        by_then = exp.not_(time.after(at))
        since = exp.and_(time.after(at), exp.not_(time.after(future)))
        wanted = {
            "newest": self._latest(by_then),
            "since": self._latest(since),
            "filled": exp.Count(this=time.column.copy()),
            "readable": _rows_where(time.is_time()),
            "after": _rows_where(time.after(at)),
            "future": _rows_where(time.after(future)),
            "far_future": _rows_where(time.after(future + _WIDEST_ZONE_GAP)),
        }
        is_date = time.is_date()
        if is_date is not None:
            wanted["newest_date"] = self._latest(exp.and_(is_date, by_then))
        return {("freshness", name): aggregate for name, aggregate in wanted.items()}

    def read(self, values: Mapping[Hashable, Any]) -> tuple[date | NotMeasured | None, OtherTimes]:
        """The newest time up to the cutoff, and what else the column holds."""
        found = {}
        for label, value in values.items():
            if isinstance(label, tuple) and label[0] == "freshness":
                if isinstance(value, NotMeasured):
                    return value, OtherTimes()
                found[label[1]] = value
        if found["filled"] and not found["readable"]:
            return NotMeasured(self._no_times()), OtherTimes()

        newest = since = None
        if found["readable"] > found["after"]:
            is_date = self._time.has_dates or found.get("newest_date") == found["newest"]
            newest = self._day_or_time(found["newest"], is_date=is_date)
        if found["after"] > found["future"]:
            since = self._day_or_time(found["since"], is_date=self._time.has_dates)
        unreadable = found["filled"] - found["readable"]
        return newest, OtherTimes(since, found["future"], found["far_future"], unreadable)

    def _latest(self, condition: exp.Expr) -> exp.Expr:
        return exp.Max(this=exp.case().when(condition, self._time.readable))

    def _day_or_time(self, value: object, *, is_date: bool) -> date | None:
        moment: datetime | None = self._time.read(value)
        if moment and is_date:
            return moment.astimezone(self._time.zone).date()
        return moment

    def _no_times(self) -> str:
        name = self._time.column.name
        if self._time.family is Family.TEXT and not self._format:
            return (
                f"{name} holds neither dates nor timestamps, and none of its text is a time such as "
                "2026-05-04T06:00:00Z. Name another column, or set `format` to epoch_seconds, epoch_millis "
                "or yyyymmdd."
            )
        return f"No value in {name} can be read as {self._format}. Correct `format`, or name another column."


def _rows_where(condition: exp.Expr) -> exp.Expr:
    return exp.Count(this=exp.case().when(condition, exp.Literal.number(1)))
