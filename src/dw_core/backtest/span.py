"""Cutting the past into the periods that live checks would have had."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from itertools import pairwise
from zoneinfo import ZoneInfo

from dw_core.checks.results import Window
from dw_core.checks.windows import last_period, shifted
from dw_core.config.periods import Length, Months, average
from dw_core.errors import DwError

DAY = timedelta(days=1)
MOST_PERIODS = 5000
_LONGEST = 100 * 366 * DAY


@dataclass(frozen=True)
class Span:
    """The time to replay, and the length of its periods. `end` is taken as the present."""

    start: datetime | None
    end: datetime
    length: Length
    zone: ZoneInfo
    delay: Length = timedelta(0)
    """How long after its end a period is checked."""

    def __post_init__(self) -> None:
        if not _fits_days(self.length):
            raise DwError(
                "A backtest needs periods that divide a day, or whole days. Give --every, such as 1h or 7d."
            )
        if self.start and self.start >= self.end:
            raise DwError("--from is not before --to, which is now by default. Give an earlier time.")

    @property
    def average_length(self) -> timedelta:
        """The length of a period, or for months their average."""
        return average(self.length)

    @property
    def last_edge(self) -> datetime:
        """The end of the last period that a check would have read by now."""
        return self.floor(shifted(self.end, -1 * self.delay, self.zone))

    def floor(self, moment: datetime) -> datetime:
        """The end of the last whole period before `moment`."""
        return last_period(self.length, moment, self.zone).end

    def after(self, edge: datetime, periods: int = 1) -> datetime:
        """The edge so many periods later. Those of over an hour follow the local clock when it changes."""
        clock = self.zone if self.average_length > timedelta(hours=1) else timezone.utc
        return (edge.astimezone(clock) + periods * self.length).astimezone(timezone.utc)

    def checked_at(self, window: Window) -> datetime:
        """The logical time of a period's check."""
        return shifted(window.end, self.delay, self.zone)

    def windows(self) -> list[Window]:
        """The whole periods, oldest first. By default, more than a baseline needs."""
        last, length = self.last_edge, self.average_length
        if self.start:
            count = (last - self.start) // length + 1
        elif length >= DAY:
            count = min(max(180 * DAY // length, 30), _LONGEST // length)
        else:
            count = min(28 * DAY // length, 1000)
        if count > MOST_PERIODS + 1:
            raise DwError(
                f"That is {count - 1:,} periods, and a backtest takes {MOST_PERIODS:,}. Give a later --from."
            )
        edges = sorted({self.after(last, -back) for back in range(count + 1)})
        windows = [
            Window(start, end) for start, end in pairwise(edges) if not self.start or start >= self.start
        ]
        if not windows:
            raise DwError("No whole period lies between --from and --to. Give an earlier --from.")
        return windows


def _fits_days(length: Length) -> bool:
    """Whether the length divides a day and is a minute or more, or is a number of whole days or months."""
    if isinstance(length, Months):
        return length.count > 0
    return length >= timedelta(minutes=1) and (not DAY % length or not length % DAY)
