"""What a tool says of a consumer, before that has a name here."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from dw_core.lineage.graph import ALL_COLUMNS


@dataclass
class Reads:
    """The tables and columns that something uses, as far as they have been gathered."""

    columns: dict[str, set[str]] = field(default_factory=dict)
    """By the tool's name for a table."""
    gaps: list[str] = field(default_factory=list)
    """Why it may read more tables than these."""

    def add(self, table: str, columns: Iterable[str] = (ALL_COLUMNS,)) -> None:
        self.columns.setdefault(table, set()).update(columns)

    def update(self, other: Reads) -> None:
        for table, columns in other.columns.items():
            self.add(table, columns)
        self.gaps += [gap for gap in other.gaps if gap not in self.gaps]


@dataclass(frozen=True)
class Found:
    """Its texts are other people's."""

    id: str
    title: str
    kind: str
    reads: Reads
    owner: str | None = None
    url: str | None = None
    note: str | None = None
    """None if it could not be told this time."""
