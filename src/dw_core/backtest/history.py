"""What checks would have measured in the past, wherever that was found out."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from dw_core.checks.inputs import Profile
from dw_core.checks.results import Window
from dw_core.config.periods import Months, average
from dw_core.errors import DwError

MOST_VALUES = 1_000_000


@dataclass(frozen=True)
class Period:
    """What one past check would have measured."""

    start: datetime
    """What people call the period by. In a file of past checks, the time of the check."""
    at: datetime
    """The logical time of its check."""
    profile: Profile
    window: Window | None = None
    recorded: Mapping[tuple[str, str | None], float] = field(default_factory=dict)
    """Values that no check measures, by name and segment."""
    counted: bool = True
    """False where the row count is not known."""


@dataclass(frozen=True)
class History:
    """A table's past periods, from its own rows or from a file."""

    periods: tuple[Period, ...]
    """Oldest first, and at least one."""
    length: timedelta
    zone: ZoneInfo
    source: str
    """The time column or the file."""
    cumulative: bool = False
    """Whether each period's values were added up from all the rows until its end."""
    notes: tuple[str, ...] = ()
    unfit: str | None = None
    """Why baselines must not learn from it, if that is known without measuring."""

    @property
    def unit(self) -> str:
        """What to call a period in a sentence."""
        units = {timedelta(hours=1): "hour", timedelta(days=1): "day", timedelta(weeks=1): "week"}
        for months, name in ((1, "month"), (3, "quarter"), (12, "year")):
            units[average(Months(months))] = name
        return units.get(self.length, "period")

    def name(self, start: datetime) -> str:
        """What to call the period that begins at `start`."""
        return name_of(start, self.length, self.zone)


def name_of(moment: datetime, length: timedelta, zone: ZoneInfo) -> str:
    """The local date, with the time of day if periods are shorter than a day."""
    local = moment.astimezone(zone)
    if length >= timedelta(days=1):
        return f"{local:%Y-%m-%d}"
    return f"{local:%Y-%m-%d %H:%M}"


def require_room(values: int) -> None:
    """Raise DwError if a history of so many values is too large to replay."""
    if values > MOST_VALUES:
        raise DwError(
            f"That history has over {MOST_VALUES:,} values, which is more than a backtest takes. "
            "Take fewer periods with --from, or fewer columns or segments."
        )
