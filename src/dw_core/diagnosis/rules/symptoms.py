"""Turning failed checks into symptoms: the kinds of fault that a search can follow upstream."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from dw_core.checks.results import Outcome, Result
from dw_core.config.tables import Query, Reconciliation, TableSettings
from dw_core.diagnosis.rules.segments import SegmentShift, shift_between
from dw_core.incidents.records import Failure

_COUNT_OR_SUM = re.compile(r"(count|sum)\s*\((?!\s*distinct)[^()]*(\([^()]*\)[^()]*)*\)", re.IGNORECASE)
_ROW_COUNT = re.compile(r"count\s*\(\s*[*1]\s*\)", re.IGNORECASE)
_USUAL_NULLS_MARGIN = 1.15
"""Up to this many times the usual number of NULLs is still taken for the usual number."""


@dataclass(frozen=True)
class RepeatedKey:
    """A key is not unique."""

    table: str
    key: tuple[str, ...]


@dataclass(frozen=True)
class ExtraNulls:
    """A column has more NULLs than it should."""

    table: str
    column: str
    usual_share: float = 0.0
    """The share of the column that is NULL on a good day."""


@dataclass(frozen=True)
class ShareChange:
    """A metric between 0 and 1 has moved. It may be the share of some column that is filled, or NULL."""

    table: str
    metric: str
    value: float
    usual: float


@dataclass(frozen=True)
class SchemaChange:
    """A column is gone, or has another type."""

    table: str
    detail: str
    """The check's own account, which leaves out the columns that the user ignores."""


@dataclass(frozen=True)
class LateData:
    """The newest row is too old."""

    table: str
    column: str | None
    """The time column. None if dbt reported the delay."""
    overdue: timedelta
    """How much newer the newest row had to be."""


@dataclass(frozen=True)
class SegmentMove:
    """Rows have changed their value of `column`, while the total held."""

    table: str
    column: str
    shift: SegmentShift


@dataclass(frozen=True)
class VolumeChange:
    """A count or a sum is too high or too low."""

    table: str
    value: float
    expected: float
    counts_rows: bool
    """False for a sum, which is taken to rise and fall with the rows."""
    is_whole_table: bool
    """False if a window or a filter picked the rows."""
    has_earlier_value: bool = True
    """False if `expected` is only a configured limit."""
    expr: str | None = None
    """The metric's SQL. None for the table's row count."""
    has_own_filter: bool = False
    """Whether the metric has a filter besides the table's."""
    against: str | None = None
    """For a reconciliation: the query that gave `expected`."""

    def change_in_rows(self, rows: int) -> float:
        """How many rows too many a table of `rows` rows has. Negative if it has too few."""
        if self.counts_rows or not self.value or not rows:
            return self.value - self.expected
        return rows * (1 - self.expected / self.value)


@dataclass(frozen=True)
class OtherFailure:
    """A failed check whose rows cannot be counted upstream. Its cause is sought among the changes."""

    table: str
    check: str


Symptom = (
    RepeatedKey
    | ExtraNulls
    | ShareChange
    | SchemaChange
    | LateData
    | SegmentMove
    | VolumeChange
    | OtherFailure
)
SEARCH_ORDER = (
    RepeatedKey,
    ExtraNulls,
    ShareChange,
    SchemaChange,
    LateData,
    SegmentMove,
    VolumeChange,
    OtherFailure,
)
"""The more exact first: what they find often explains the rest."""


def symptoms_of(failure: Failure, settings: TableSettings) -> dict[Symptom, Result]:
    """The distinct symptoms in a failure, each with its first result. A metric's segments give one."""
    symptoms: dict[Symptom, Result] = {}
    for result in failure.results:
        if _is_due_to_lost_rows(failure, result):
            continue
        symptom = _symptom_of(failure, result, settings) or OtherFailure(failure.table, result.key)
        symptoms.setdefault(symptom, result)
    return symptoms


def _is_due_to_lost_rows(failure: Failure, result: Result) -> bool:
    """Whether a null rate rose only because rows with values were lost, while the usual NULLs stayed."""
    if result.check != "null_rate" or not result.value:
        return False
    row_count = next((other for other in failure.results if other.check == "row_count"), None)
    if row_count is None or not row_count.value:
        return False
    usual_rate = usual_value(failure, result) or 0
    usual_rows = usual_value(failure, row_count) or 0
    return result.value * row_count.value <= _USUAL_NULLS_MARGIN * usual_rate * usual_rows


def _symptom_of(failure: Failure, result: Result, settings: TableSettings) -> Symptom | None:
    table, column = failure.table, result.column
    check = result.test or result.check
    if check == "unique" and result.definition:
        return None  # Unique among some rows only. The search, and its cleanup, would take in the others.
    if check == "unique" and column:
        if ", ".join(settings.key) == column:  # Not split, as a name may have a comma in it.
            return RepeatedKey(table, settings.key)
        return RepeatedKey(table, tuple(column.split(", ")))
    if check == "not_null" and column:
        return ExtraNulls(table, column)
    if check == "schema":
        return SchemaChange(table, result.detail)
    if check == "freshness":
        seconds_overdue = max(0, (result.value or 0) - (result.high or 0))
        return LateData(table, column, timedelta(seconds=seconds_overdue))
    if result.value is None:
        return None
    return _numeric_symptom(failure, result, result.value, settings)


def _numeric_symptom(
    failure: Failure, result: Result, value: float, settings: TableSettings
) -> Symptom | None:
    """The symptom of a check whose `value` is compared with its usual one, or with a limit."""
    check = result.test or result.check
    usual = usual_value(failure, result)
    is_whole_table = not settings.filter and not (settings.window and failure.window)
    is_null_share = check == "null_rate" or (check == "values" and result.name == "nulls")
    if is_null_share and result.column and value > (usual or 0):
        return ExtraNulls(failure.table, result.column, usual or 0.0)
    if check == "row_count":
        expected = usual or result.low or result.high
        if not expected or expected == value:
            return None
        return VolumeChange(
            failure.table,
            value,
            expected,
            counts_rows=True,
            is_whole_table=is_whole_table,
            has_earlier_value=usual is not None,
        )
    if check not in ("metric", "reconcile"):
        return None

    definitions = settings.metrics if check == "metric" else settings.reconcile
    metric = definitions.get(result.name or "")
    if metric and metric.expr and _COUNT_OR_SUM.fullmatch(metric.expr):
        return _total_symptom(failure, result, value, metric, is_whole_table)
    if result.check == "metric" and result.segment is None and 0 <= value <= 100:
        return _share_symptom(failure, result, value)
    return None


def _total_symptom(
    failure: Failure, result: Result, value: float, metric: Query, is_whole_table: bool
) -> Symptom | None:
    """The symptom of a metric or a reconciliation that is one `count` or `sum`."""
    expected = usual_value(failure, result)
    if metric.by:
        segments = [other for other in (*failure.results, *failure.context) if other.key == result.key]
        if shift := shift_between(segments):
            return SegmentMove(failure.table, metric.by, shift)
        value = sum(segment.value or 0 for segment in segments)
        expected = value - _change_in_failed(segments)
    if expected is None or expected == value:
        return None
    return VolumeChange(
        failure.table,
        value,
        expected,
        counts_rows=bool(_ROW_COUNT.fullmatch(metric.expr or "")),
        is_whole_table=is_whole_table and not metric.filter,
        expr=metric.expr,
        has_own_filter=bool(metric.filter),
        against=metric.against if isinstance(metric, Reconciliation) else None,
    )


def _change_in_failed(segments: Sequence[Result]) -> float:
    """How far the segments that failed are, together, above their expected values."""
    changes = []
    for segment in segments:
        if segment.outcome is Outcome.FAIL and segment.expected is not None:
            changes.append((segment.value or 0) - segment.expected)
    return sum(changes)


def _share_symptom(failure: Failure, result: Result, value: float) -> ShareChange:
    """Read a metric as a share, or as a percentage if it or its usual value is over 1."""
    references = (usual_value(failure, result), result.low, result.high, value)
    usual = next(reference for reference in references if reference is not None)
    unit = 100 if max(value, usual) > 1 else 1
    return ShareChange(failure.table, result.name or "", value / unit, usual / unit)


def usual_value(failure: Failure, result: Result) -> float | None:
    """What the check expected; or, with no baseline, the last value of its series that did not fail."""
    if result.expected is not None:
        return result.expected
    return last_good_value(failure, result)


def last_good_value(failure: Failure, result: Result) -> float | None:
    """The last value of a check's series that did not fail."""
    for series in reversed(failure.trails):
        if series.label == result.label:
            for point in reversed(series.points):
                if point.outcome is not Outcome.FAIL:
                    return point.value
    return None
