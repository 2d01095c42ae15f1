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


class Outcome(str, Enum):
    """From the worst to the mildest."""

    FAIL = "fail"
    ERROR = "error"
    WARN = "warn"
    LEARNING = "learning"
    PASS = "pass"
    SKIPPED = "skipped"

    def __str__(self) -> str:
        return self.value


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    seen = set(outcomes)
    return next((outcome for outcome in Outcome if outcome in seen), Outcome.SKIPPED)


def in_utc(moment: datetime) -> datetime:
    """A plain datetime, also from pendulum's."""
    utc = moment.astimezone(timezone.utc)
    return datetime.combine(utc.date(), utc.time(), timezone.utc)


@dataclass(frozen=True)
class Window:
    """The rows from `start`, up to but not including `end`."""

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
    """One line of history within a table."""

    check: str
    subject: str = ""
    """The column, or the metric's name."""
    segment: str | None = None
    definition: str = ""
    """A digest of the SQL and filter, so that editing either starts a new history."""

    @property
    def source(self) -> str:
        """A recorded series arrives on its own, so it is a source whose latest run is its proof."""
        if self.definition != RECORDED:
            return OWN_CHECKS
        return f"{RECORDED} {self.subject}" + ("" if self.segment is None else f" [{self.segment}]")


@dataclass(frozen=True)
class Result:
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
    """The warehouse's own digits, where a float would lose some."""
    definition: str = ""
    test: str | None = None
    """Which of dbt's generic tests this is, such as `unique`."""

    @property
    def key(self) -> str:
        """Which check this is, the same for every segment and every run."""
        return " ".join(filter(None, (self.check, self.name or self.column)))

    @property
    def label(self) -> str:
        return self.key if self.segment is None else f"{self.key} [{self.segment}]"

    @property
    def series(self) -> Series:
        return Series(self.check, self.name or self.column or "", self.segment, self.definition)

    def to_json(self) -> dict[str, Any]:
        fields = {k: v for k, v in vars(self).items() if v is not None and k != "definition"}
        return {**fields, "value": self.value, "outcome": self.outcome.value}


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
        return worst(result.outcome for result in self.results)

    def having(self, outcome: Outcome) -> tuple[Result, ...]:
        return tuple(result for result in self.results if result.outcome is outcome)
