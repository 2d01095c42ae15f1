"""What a table was built from when its checks passed. It is stored, for a later diagnosis to compare with."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime

from dw_core.checks.inputs import Column
from dw_core.checks.results import OWN_CHECKS

MOST_COUNTS = 120

MOST_SHAPES = 5

MOST_VERSIONS = 5


@dataclass(frozen=True)
class GoodBuild:
    """The latest build of a table whose checks passed. Stored as JSON."""

    at: datetime
    """The logical time of the check."""
    checked_at: datetime
    versions: dict[str, str] = field(default_factory=dict)
    """Checksums of the models, seeds and macros that the table is built from, by unique id."""
    source: str = OWN_CHECKS
    """Whose checks passed."""
    record: int = 0
    """The `RECORD_NUMBER` at the time. Code and contents with a higher one are from later builds."""


@dataclass(frozen=True)
class Code:
    """One version of a dbt model, seed or macro, as a passing check saw it. Stored as JSON."""

    record: int
    seen_at: datetime
    """By the clock."""
    text: str = ""
    """As its author wrote it. Empty for a seed."""
    sql: str | None = None
    """A model's compiled SQL. None if that could not be had, or may hold a secret."""
    checksum: str = ""
    """dbt's own, of the file."""
    variables: str = ""
    """For a model that reads a variable, a digest of those in dbt_project.yml."""


@dataclass(frozen=True)
class SourceLog:
    """A source as passing checks downstream have seen it, oldest first. Stored as JSON."""

    counts: tuple[tuple[datetime, int], ...] = ()
    """Its row counts."""
    shapes: tuple[tuple[datetime, tuple[Column, ...]], ...] = ()
    """Its columns, each time that they changed."""
    seen_at: datetime | None = None
    tested_at: datetime | None = None
    """When its contents were last read for dbt's tests. Those keep other times, and so add no counts."""

    def with_observation(self, at: datetime, rows: int | None, columns: tuple[Column, ...]) -> SourceLog:
        """A copy with one more observation. `rows` is None, or `columns` empty, if it could not be read."""
        counts = self.counts
        if rows is not None:
            counts = (*counts, (at, rows))
        shapes = self.shapes
        if columns and (not shapes or shapes[-1][1] != columns):
            shapes = (*shapes, (at, columns))[-MOST_SHAPES:]
        return SourceLog(counts[-MOST_COUNTS:], shapes, at, self.tested_at)

    def until(self, at: datetime) -> SourceLog:
        """A copy without the entries after `at`.

        Those come from other tables' checks, which may have passed with the fault in place.
        """
        counts = tuple((seen, rows) for seen, rows in self.counts if seen <= at)
        shapes = tuple((seen, columns) for seen, columns in self.shapes if seen <= at)
        return SourceLog(counts, shapes, tested_at=self.tested_at)
