"""What is measured of a table's rows, and stored. None of it is a value from a row.

These are stored as JSON, the tuples by position: a new field goes at the end, with a default.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum
from typing import NamedTuple

from dw_core.checks.results import Window


class ColumnProfile(NamedTuple):
    """Counts among the sampled rows. Which of them are measured depends on the column's role."""

    filled: int
    zeros: int = 0
    negatives: int = 0
    not_numbers: int = 0
    """NaN and the infinities."""
    level: float | None = None
    """The mean logarithm of the other values' sizes. Unlike a plain mean, an outlier hardly moves it."""
    spread: float | None = None
    """The standard deviation of those logarithms."""
    commonest: int = 0
    """The rows that have the commonest value. 0 where that was not counted."""
    blanks: int = 0
    distinct: int = 0
    masked: int = 0
    """Values such as *** that a masking policy leaves."""
    labels: dict[str, int] | None = None
    """The rows of each common label, by its keyed digest. None for a column that has no labels."""

    @property
    def nonzero(self) -> int:
        """How many values the level was taken over."""
        return self.filled - self.zeros - self.not_numbers


class SegmentAmount(NamedTuple):
    """One amount, in the rows that have one label."""

    nonzero: int
    level: float | None


@dataclass(frozen=True)
class RowsProfile:
    """About one day's new rows, one window's, or all of a table's."""

    start: datetime | None
    """None for all of a table."""
    end: datetime
    rows: int
    """Exact. The columns' counts are among the `sampled` rows."""
    sampled: int = 0
    columns: dict[str, ColumnProfile] = field(default_factory=dict)
    segments: dict[str, dict[str, dict[str, SegmentAmount]]] = field(default_factory=dict)
    """By the column that makes the segments, then a label's digest, then the amount's column."""
    label_names: dict[str, str] = field(default_factory=dict)
    """By digest. Empty without `show_labels`."""
    repeated: int | None = None
    """The sampled rows that are like another in all but their keys. None where that was not measured."""


@dataclass(frozen=True)
class Totals:
    """The exact count of some rows, and the sums of their amounts."""

    rows: int
    sums: dict[str, float] = field(default_factory=dict)

    def rounded(self, names: Collection[str]) -> Totals:
        """The sums of `names` to four digits, so that no row's value can be worked out from two of them."""
        sums = {name: float(f"{total:.4g}") for name, total in self.sums.items() if name in names}
        return Totals(self.rows, sums)

    def without(self, part: Totals) -> Totals:
        """The totals of the rows that are not in `part`, for the amounts that both have."""
        return self.plus(Totals(-part.rows, {name: -total for name, total in part.sums.items()}))

    def plus(self, other: Totals) -> Totals:
        """The totals of both sets of rows, for the amounts that both have."""
        sums = {name: total + other.sums[name] for name, total in self.sums.items() if name in other.sums}
        return Totals(self.rows + other.rows, sums)


@dataclass(frozen=True)
class OldRowsChange:
    """How the rows that an earlier check saw have changed since, as shares of what they were."""

    lost: float
    """Negative when rows arrived late."""
    restated: dict[str, float] = field(default_factory=dict)
    """For each amount, the move of its mean."""


@dataclass(frozen=True)
class TableSize:
    """How many rows a table that is checked by window had."""

    rows: int
    counted_at: datetime
    """By the clock."""
    until: datetime | None = None
    """The rows before this time were counted. None for all, as a catalogue counts them."""


@dataclass(frozen=True)
class Load:
    """What one check measured."""

    time_column: str | None = None
    """The column by which new rows were found."""
    new: tuple[RowsProfile, ...] = ()
    """The new rows, about a day to a profile, oldest first."""
    whole: RowsProfile | None = None
    """All rows: of a table that is replaced, or whose loads are too small to tell much."""
    until: datetime | None = None
    """In a table that grows, the time from which rows are new to the next check."""
    totals: Totals | None = None
    """Of the rows before `until`."""
    oldest: datetime | None = None
    """The day of the oldest row."""
    old_change: OldRowsChange | None = None
    wrong_period: Window | None = None
    """The rows on which `values` failed. They are judged again for as long as their incident is open."""
    wrong_whole: bool = False
    """Whether it failed on all rows."""
    size: TableSize | None = None
    """Only with a window. The latest count, which may be an earlier check's."""


class LoadStatus(str, Enum):
    """Whether a stored load is learned from."""

    PASSED = "passed"
    FAILED = "failed"
    ACCEPTED = "accepted"
    REBUILT = "rebuilt"
    """It is no check's, but the table's past as its rows showed it later."""


class StoredLoad(NamedTuple):
    """A load, the logical time of its check, and what became of it."""

    at: datetime
    status: LoadStatus
    load: Load
