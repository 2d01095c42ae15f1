"""What a small source or seed held at a good build: counts, rounded means and keyed checksums.

These are stored as JSON, the tuples by position: a new field goes at the end, with a default.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

MOST_CONTENTS = 15


class ColumnContents(NamedTuple):
    """One column, over all rows."""

    checksum: str
    filled: int
    distinct: int | None = None
    labels: str = ""
    """A checksum of its distinct values. Empty for times and fractions."""
    blanks: int = 0
    zeros: int = 0
    negatives: int = 0
    mean: float | None = None
    """Only of an amount, to four digits."""
    deviation: float | None = None


@dataclass(frozen=True)
class Contents:
    """One table at one time."""

    rows: int
    checksum: str
    """Of whole rows, so it also changes when values only move between them. Empty if it was not measured."""
    columns: dict[str, ColumnContents] = field(default_factory=dict)
    repeats: int = 0
    """The rows beyond the first of each set of identical ones."""
    rewritten: tuple[str, ...] | None = None
    """The columns that changed in the rows of the contents before. None if those rows were not found."""
    order: str | None = None
    """The column by which those rows come before the ones that were added."""
    record: int = 0
