"""What a failed check gives a search to follow."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from dw_core.checks.results import Outcome, Result
from dw_core.config.tables import Query, Reconciliation, TableSettings
from dw_core.diagnosis.rules.segments import Shift, shift_of
from dw_core.incidents.records import Failure

_ADDS_UP = re.compile(r"(count|sum)\s*\((?!\s*distinct)[^()]*(\([^()]*\)[^()]*)*\)", re.IGNORECASE)
_ROW_COUNT = re.compile(r"count\s*\(\s*[*1]\s*\)", re.IGNORECASE)


@dataclass(frozen=True)
class Repeats:
    table: str
    key: tuple[str, ...]


@dataclass(frozen=True)
class Nulls:
    table: str
    column: str
    usual: float = 0.0


@dataclass(frozen=True)
class Share:
    """A metric between 0 and 1, which may be the share of some column that is filled, or NULL."""

    table: str
    name: str
    value: float
    usual: float


@dataclass(frozen=True)
class Reshaped:
    table: str
    detail: str


@dataclass(frozen=True)
class Late:
    table: str
    column: str | None
    overdue: timedelta


@dataclass(frozen=True)
class Moved:
    table: str
    column: str
    shift: Shift


@dataclass(frozen=True)
class Volume:
    table: str
    value: float
    expected: float
    in_rows: bool
    """False for a sum, which is taken to move in step with the rows."""
    whole_table: bool
    measured: bool = True
    """False if `expected` is only a limit, as no earlier value is known."""
    expr: str | None = None
    own_filter: bool = False
    against: str | None = None
    """For a reconciliation: the query that gave `expected`."""

    def change(self, rows: int) -> float:
        if self.in_rows or not self.value or not rows:
            return self.value - self.expected
        return rows * (1 - self.expected / self.value)


@dataclass(frozen=True)
class Unfollowed:
    table: str
    label: str


Symptom = Repeats | Nulls | Share | Reshaped | Late | Moved | Volume | Unfollowed
ORDER = (Repeats, Nulls, Share, Reshaped, Late, Moved, Volume, Unfollowed)
"""The more exact first: what they find often explains the rest."""


def symptoms_of(failure: Failure, settings: TableSettings) -> list[Symptom]:
    whole = not settings.filter and not (settings.window and failure.window)
    found: list[Symptom] = []
    for result in (r for r in failure.results if not _only_fewer_rows(failure, r)):
        found += _symptoms(failure, result, settings, whole) or [Unfollowed(failure.table, result.key)]
    return list(dict.fromkeys(found))


def _only_fewer_rows(failure: Failure, result: Result) -> bool:
    """A null rate also rises when the rows with values are lost, and the usual NULLs stay."""
    rows = next((r for r in failure.results if r.check == "row_count"), None)
    if result.check != "null_rate" or rows is None or not rows.value or not result.value:
        return False
    return result.value * rows.value <= 1.15 * (_usual(failure, result) or 0) * (_usual(failure, rows) or 0)


def _symptoms(failure: Failure, result: Result, settings: TableSettings, whole: bool) -> list[Symptom]:
    table, check, column = failure.table, result.test or result.check, result.column
    usual = _usual(failure, result)
    if check == "unique" and column:
        is_declared = ", ".join(settings.key) == column
        return [Repeats(table, settings.key if is_declared else tuple(column.split(", ")))]
    if check == "not_null" and column:
        return [Nulls(table, column)]
    if check == "schema":
        return [Reshaped(table, result.detail)]
    if check == "freshness":
        return [Late(table, column, timedelta(seconds=max(0, (result.value or 0) - (result.high or 0))))]
    if result.value is None:
        return []
    if check == "null_rate" and column and result.value > (usual or 0):
        return [Nulls(table, column, usual or 0.0)]
    if check == "row_count" and (expected := usual or result.low or result.high) and expected != result.value:
        return [Volume(table, result.value, expected, True, whole, usual is not None)]
    if check not in ("metric", "reconcile"):
        return []
    metric = (settings.metrics if check == "metric" else settings.reconcile).get(result.name or "")
    return list(_metric(failure, result, metric, usual, whole))


def _metric(
    failure: Failure, result: Result, metric: Query | None, usual: float | None, whole: bool
) -> Iterator[Symptom]:
    table = failure.table
    assert result.value is not None
    if metric and metric.expr and _ADDS_UP.fullmatch(metric.expr):
        value = result.value
        segments = [r for r in (*failure.results, *failure.context) if r.key == result.key]
        if metric.by and (shift := shift_of(segments)):
            yield Moved(table, metric.by, shift)
            return
        if metric.by:
            value = sum(r.value or 0 for r in segments)
            usual = value - sum(
                (r.value or 0) - r.expected
                for r in segments
                if r.outcome is Outcome.FAIL and r.expected is not None
            )
        if usual is not None and usual != value:
            in_rows, whole = bool(_ROW_COUNT.fullmatch(metric.expr)), whole and not metric.filter
            against = metric.against if isinstance(metric, Reconciliation) else None
            yield Volume(table, value, usual, in_rows, whole, True, metric.expr, bool(metric.filter), against)
    elif result.check == "metric" and result.segment is None and 0 <= result.value <= 100:
        limit = next((bound for bound in (usual, result.low, result.high) if bound is not None), result.value)
        unit = 100 if max(result.value, limit) > 1 else 1
        yield Share(table, result.name or "", result.value / unit, limit / unit)


def _usual(failure: Failure, result: Result) -> float | None:
    if result.expected is not None:
        return result.expected
    points = (point for trail in failure.trails if trail.label == result.label for point in trail.points)
    return next((point.value for point in reversed(list(points)) if point.outcome is not Outcome.FAIL), None)
