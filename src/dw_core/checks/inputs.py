"""What the rules judge: measurements from the warehouse, and what earlier runs taught."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from dw_core.checks.results import Series, Window
from dw_core.config.tables import ColumnSettings, TableSettings

Number = int | float | Decimal
Key = tuple[str, ...]


@dataclass(frozen=True)
class Column:
    """A column's name and type, as the warehouse's catalogue spells them."""

    name: str
    type: str


@dataclass(frozen=True)
class NotMeasured:
    """Stands in for a measurement that could not be taken."""

    message: str


@dataclass(frozen=True)
class MetricValues:
    """What a user's SQL returned for each segment, or under None if it has no segments."""

    values: Mapping[str | None, Number | None]
    counts: bool = False
    """Whether the values count rows, which tells the baseline what kind of series they are."""


@dataclass(frozen=True)
class OtherTimes:
    """What the freshness column holds, besides the times up to the one at which its age is taken."""

    since: date | None = None
    """The latest of the later times that are not in the future."""
    future: int = 0
    """How many rows are in the future."""
    far_future: int = 0
    """How many of those are further ahead than a wrong time zone would put them."""
    unreadable: int = 0
    """How many values are neither NULL nor a time."""


@dataclass(frozen=True)
class Profile:
    """Everything that was measured of a table in one run.

    Columns go by the catalogue's spelling, unless they were not found there.
    """

    columns: tuple[Column, ...]
    """Every column that the settings do not ignore."""
    rows: int
    null_rates: Mapping[str, float | NotMeasured] = field(default_factory=dict)
    rules: Mapping[str, ColumnSettings] = field(default_factory=dict)
    """The settings of each column that has some."""
    surplus: Mapping[Key, int | NotMeasured] = field(default_factory=dict)
    """The surplus rows of each declared key."""
    candidates: Mapping[str, int] = field(default_factory=dict)
    """The surplus rows of each column that is only named like a key."""
    breaches: Mapping[tuple[str, str], int | NotMeasured] = field(default_factory=dict)
    """The rows that break a rule, by check and column."""
    newest: date | NotMeasured | None = None
    """The latest value of the freshness column, up to the time at which its age is taken."""
    metrics: Mapping[str, MetricValues | NotMeasured] = field(default_factory=dict)
    reconciled: Mapping[str, tuple[MetricValues | NotMeasured, MetricValues | NotMeasured]] = field(
        default_factory=dict
    )
    """For each reconciliation, the table's own values and those of its `against` query."""
    other_times: OtherTimes = OtherTimes()
    more: Mapping[Hashable, Any] = field(default_factory=dict)
    """The values of the further aggregates that the caller had the same pass compute."""
    empty_as_null: frozenset[str] = frozenset()
    """The arrays whose null rate counts the empty ones."""


@dataclass(frozen=True)
class LearnedShape:
    """What is taken as normal for a table's shape."""

    schema: tuple[Column, ...] = ()
    keys: tuple[str, ...] = ()
    """Columns that nobody declared, seen to be unique."""
    not_keys: tuple[str, ...] = ()
    """Columns named like keys, seen to repeat. They are not counted again."""
    arrivals: tuple[tuple[str, datetime], ...] = ()
    """New columns that are not yet in `schema`, and when each was first seen."""


@dataclass
class SeriesHistory:
    """A series before the time being judged, without the points that failed."""

    points: list[tuple[datetime, float]] = field(default_factory=list)
    accepted: list[datetime] = field(default_factory=list)
    """The times of the points that a person accepted as the new normal."""
    accepted_now: float | None = None
    """The value that a person accepted for the very time being judged."""
    left_out: tuple[datetime, float] | None = None
    """The last point, if that was a planned change which is not to be learned from."""


@dataclass(frozen=True)
class CheckInput:
    """All that a rule may use to judge one table at one logical time."""

    table: str
    at: datetime
    settings: TableSettings
    profile: Profile
    learned: LearnedShape = LearnedShape()
    history: Mapping[Series, SeriesHistory] = field(default_factory=dict)
    holidays: str | None = None
    timezone: str = "UTC"
    window: Window | None = None
    now: datetime | None = None
    """The time on the clock, which in a backfill is later than `at`."""
    period: Window | None = None
    """In a backtest of a table that is checked whole, when its latest rows arrived."""
