"""What the rules judge: measurements from the warehouse, and what earlier runs taught."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal

from dw_core.checks.results import Series
from dw_core.config.tables import TableSettings

Number = int | float | Decimal
Key = tuple[str, ...]


@dataclass(frozen=True)
class Column:
    name: str
    type: str


@dataclass(frozen=True)
class Problem:
    """Stands in for a measurement that could not be taken."""

    message: str


@dataclass(frozen=True)
class Profile:
    columns: tuple[Column, ...]
    rows: int
    nulls: Mapping[str, int]
    surplus: Mapping[Key, int | Problem]
    newest: date | Problem | None
    metrics: Mapping[str, Mapping[str | None, Number | None] | Problem]


@dataclass(frozen=True)
class Learned:
    """What is taken as normal for a table's shape."""

    schema: tuple[Column, ...] = ()
    keys: tuple[str, ...] = ()
    """Columns that nobody declared, seen to be unique."""
    not_keys: tuple[str, ...] = ()
    """Columns named like keys, seen to repeat. They are not counted again."""


@dataclass
class Past:
    """A series before the time being judged, without the points that failed."""

    points: list[tuple[datetime, float]] = field(default_factory=list)
    accepted: list[datetime] = field(default_factory=list)
    accepted_now: float | None = None
    """The value that a person accepted for the very time being judged."""


@dataclass(frozen=True)
class Facts:
    table: str
    at: datetime
    settings: TableSettings
    declared_keys: tuple[Key, ...]
    profile: Profile
    learned: Learned
    history: Mapping[Series, Past]
    holidays: str | None = None
    timezone: str = "UTC"
