"""Whether a table grows or is replaced, and which column says that a row is new."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from dw_core.values.columns import words_of

MOST_CANDIDATES = 3
SHORTEST_PAST = timedelta(hours=60)
"""A table whose rows span less may be one load that straddles midnight."""
STALE_AFTER = timedelta(days=35)
DATED_SHARE = 0.9

_LOAD_STAMP = frozenset(
    ("loaded", "load", "inserted", "ingested", "ingestion", "extracted", "received", "etl")
)
_CREATION = frozenset(("created", "creation", "create", "inserted"))
_UPDATE = frozenset(
    ("updated", "update", "modified", "changed", "last", "synced", "edited", "refreshed", "dbt")
)


@dataclass(frozen=True)
class Layout:
    """How a table's new rows are told from its old ones."""

    column: str | None
    """The time column by which it grows. None if all its rows count as new."""
    reason: str
    unfit: tuple[str, ...] = ()
    """Columns that were chosen once, and turned out not to tell which rows are new."""

    def __str__(self) -> str:
        if self.column is None:
            return f"all rows count as new, as {self.reason}"
        return f"new rows are found by {self.column}, as {self.reason}"


class TimeSpan(NamedTuple):
    """What one time column holds, leaving out the future."""

    rows: int
    oldest: datetime | None = None
    end: datetime | None = None
    """Just after the newest row."""
    whole_days: bool = False
    """Whether it holds dates, or times that are all at midnight."""


def candidates(time_columns: Sequence[str], hints: Mapping[str, str], unfit: Sequence[str]) -> list[str]:
    """The columns that may say when a row arrived, likeliest first. `hints` has those that dbt names."""

    def rank(name: str) -> int:
        words = words_of(name)
        if not _UPDATE.isdisjoint(words):
            return 5 - (name in hints)
        if name in hints:
            return 0
        if not _LOAD_STAMP.isdisjoint(words):
            return 1
        return 3 if _CREATION.isdisjoint(words) else 2

    in_order = dict.fromkeys((*hints, *time_columns))
    usable = [name for name in in_order if name in time_columns and name not in unfit]
    return sorted(usable, key=rank)[:MOST_CANDIDATES]


def choose_layout(
    spans: Mapping[str, TimeSpan], rows: int, hints: Mapping[str, str], at: datetime, unfit: tuple[str, ...]
) -> Layout:
    """Take the first of the candidates in `spans` by which the table has a past, if it is not one load."""
    fit = []
    for name, span in spans.items():
        if span.oldest is None or span.end is None or span.rows < DATED_SHARE * rows:
            continue
        if span.end - span.oldest >= SHORTEST_PAST:
            if name in hints or at - span.end < STALE_AFTER:
                fit.append(name)
        elif not is_stamp(name):  # A rebuild stamps all rows alike, also in a table that grows.
            return Layout(None, f"all have the same day or two in {name}", unfit)

    if fit:
        only = (
            "it is the only time that fits" if len(fit) == 1 else "it is the likeliest of the table's times"
        )
        return Layout(fit[0], hints.get(fit[0], only), unfit)
    if spans or unfit:
        return Layout(None, "no time column tells the new ones from the old", unfit)
    return Layout(None, "the table has no time column", unfit)


def is_stamp(name: str) -> bool:
    """Whether a column is named like the time at which a loader or a build wrote the row."""
    words = words_of(name)
    return not (_LOAD_STAMP.isdisjoint(words) and _UPDATE.isdisjoint(words))


def is_load_stamp(name: str) -> bool:
    """As `is_stamp`, but not for a name like `updated_at`, which the application may have set."""
    words = words_of(name)
    return "synced" in words or not _LOAD_STAMP.isdisjoint(words)
