"""What a check found."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timezone
from enum import Enum
from typing import Any, NamedTuple

from dw_core.errors import DwError

OWN_CHECKS = "checks"
"""The source of results that dw-gate measures itself, and so can measure again."""
RECORDED = "recorded"
"""The definition of a series whose values are computed elsewhere."""
DBT_BUILD = "dbt_build"
"""The check, and the source, of results that say what dbt did not build."""
DBT_SKIPPED = "dbt skipped it"
"""Starts the detail of such a result, for a table that is not itself at fault."""
VALUE_CHECKS = ("new_rows", "values", "old_rows")
"""The checks that give one result for a whole table. Its `column` and `name` say what was most unusual."""
CHECK_KINDS = (
    *("row_count", "null_rate", "unique", "schema", "freshness", "metric", "reconcile", "dbt_test"),
    *("accepted_values", "range", "references", *VALUE_CHECKS),
)
"""Every kind of check that can fail."""


class Outcome(str, Enum):
    """How a check ended, from the worst to the mildest. Each member equals its text, such as "fail".

    Attributes:
        FAIL: The data is clearly wrong.
        ERROR: The check could not run.
        WARN: A doubtful move, or a failure whose severity is `warn`.
        LEARNING: The series has too little history for a baseline.
        PASS: The data is as expected.
        SKIPPED: There was nothing to judge.
    """

    FAIL = "fail"
    ERROR = "error"
    WARN = "warn"
    LEARNING = "learning"
    PASS = "pass"
    SKIPPED = "skipped"

    def __str__(self) -> str:
        return self.value


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    """The worst of the outcomes, or `SKIPPED` if there are none."""
    seen = set(outcomes)
    for outcome in Outcome:
        if outcome in seen:
            return outcome
    return Outcome.SKIPPED


def in_utc(moment: datetime) -> datetime:
    """The same instant in UTC, as a plain datetime even if it was one of pendulum's."""
    utc = moment.astimezone(timezone.utc)
    return datetime.combine(utc.date(), utc.time(), timezone.utc)


@dataclass(frozen=True)
class Window:
    """The rows from `start`, up to but not including `end`. Both are converted to UTC.

    Args:
        start: The first instant, as an aware datetime.
        end: The instant after the last, as an aware datetime.

    Raises:
        DwError: A time has no zone, or `end` is not after `start`.
    """

    start: datetime
    end: datetime

    def __post_init__(self) -> None:
        for side in ("start", "end"):
            moment = getattr(self, side)
            if moment.utcoffset() is None:
                raise DwError(f"The window's {side}, {moment}, has no time zone. Pass an aware datetime.")
            object.__setattr__(self, side, in_utc(moment))  # Its text names a hold, so it has one spelling.
        if self.start >= self.end:
            raise DwError(f"The window {self} is empty. Give it an end after its start.")

    def __str__(self) -> str:
        return f"{self.start.isoformat()} to {self.end.isoformat()}"


class Series(NamedTuple):
    """Names one sequence of values in a table's history, such as a column's null rate."""

    check: str
    subject: str = ""
    """The column, or the metric's name."""
    segment: str | None = None
    definition: str = ""
    """A digest of the SQL and filter, so that editing either starts a new history."""

    @property
    def source(self) -> str:
        """The source of the runs that hold this series.

        A recorded series arrives on its own, so it is a source by itself, whose latest run is its proof.
        """
        if self.definition != RECORDED:
            return OWN_CHECKS
        return _with_segment(f"{RECORDED} {self.subject}", self.segment)


def _with_segment(name: str, segment: str | None) -> str:
    return name if segment is None else f"{name} [{segment}]"


@dataclass(frozen=True)
class Result:
    """What one check found, for one column, metric or segment of a table.

    Attributes:
        check: The kind of check, such as `row_count`, `null_rate` or `metric`.
        outcome: How it ended.
        value: What was measured, or None if nothing was.
        column: The column that was checked, or the columns of a key.
        name: The metric, reconciliation, recorded value or dbt test, or the kind of a wrong value.
        segment: The segment's label, if the values are grouped.
        expected: The value that the baseline forecast, or that a reconciliation's source has.
        low: The lowest value that would not fail, or None if there is no such bound.
        high: The highest value that would not fail, or None if there is no such bound.
        detail: A phrase on where the bounds came from, or on what went wrong.
        exact: The warehouse's own digits, where a float would lose some.
        definition: A digest of the SQL and filter behind the value. Editing either starts a new history.
        test: Which of dbt's generic tests this is, such as `unique`.
        query: For a check of values that did not pass, SQL that shows the rows.
    """

    check: str
    outcome: Outcome
    value: float | None = None
    column: str | None = None
    name: str | None = None
    segment: str | None = None
    expected: float | None = None
    low: float | None = None
    high: float | None = None
    detail: str = ""
    exact: str | None = None
    definition: str = ""
    test: str | None = None
    query: str | None = None

    @property
    def key(self) -> str:
        """Which check this is, the same for every segment and every run."""
        if self.check in VALUE_CHECKS:
            return self.check
        subject = self.name or self.column
        return f"{self.check} {subject}" if subject else self.check

    @property
    def label(self) -> str:
        """The key with the segment, such as `metric revenue [EMEA]`."""
        return _with_segment(self.key, self.segment)

    @property
    def series(self) -> Series:
        """The series in whose history the value belongs."""
        return Series(self.check, self.name or self.column or "", self.segment, self.definition)

    def to_json(self) -> dict[str, Any]:
        """The result as `--json` prints it.

        Returns:
            Every field but `definition`. One that is None is left out, except that `value` is always there.
        """
        fields = {
            "check": self.check,
            "outcome": self.outcome.value,
            "value": self.value,
            "column": self.column,
            "name": self.name,
            "segment": self.segment,
            "expected": self.expected,
            "low": self.low,
            "high": self.high,
            "detail": self.detail,
            "exact": self.exact,
            "test": self.test,
            "query": self.query,
        }
        present: dict[str, Any] = {key: value for key, value in fields.items() if value is not None}
        present.setdefault("value", None)
        return present


@dataclass(frozen=True)
class Run:
    """One source's results for one table at one logical time."""

    table: str
    at: datetime
    checked_at: datetime
    results: tuple[Result, ...]
    source: str = OWN_CHECKS
    window: Window | None = None
    settings: dict[str, Any] | None = None
    """Settings that the caller gave in place of the config's, kept so that verification can repeat them."""

    @property
    def outcome(self) -> Outcome:
        """The worst outcome among the results."""
        return worst(result.outcome for result in self.results)

    def having(self, outcome: Outcome) -> tuple[Result, ...]:
        """The results that ended with `outcome`."""
        return tuple(result for result in self.results if result.outcome is outcome)
