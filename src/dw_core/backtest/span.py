"""Cutting the past into the periods that live checks would have had."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from itertools import pairwise
from zoneinfo import ZoneInfo

from dw_core.checks.results import Window
from dw_core.checks.windows import window_to_check
from dw_core.config.tables import TableSettings, TimeWindow
from dw_core.errors import DwError

DAY = timedelta(days=1)
MOST_PERIODS = 5000


@dataclass(frozen=True)
class Span:
    """The time to replay, and the length of its periods. `end` is taken as the present."""

    start: datetime | None
    end: datetime
    length: timedelta
    zone: ZoneInfo

    def __post_init__(self) -> None:
        if self.length < timedelta(minutes=1) or not _fits_days(self.length):
            raise DwError(
                "A backtest needs periods that divide a day, or whole days. Give --every, such as 1h or 7d."
            )
        if self.start and self.start >= self.end:
            raise DwError("--from is not before --to, which is now by default. Give an earlier time.")

    def floor(self, moment: datetime) -> datetime:
        """The end of the last whole period before `moment`."""
        settings = TableSettings(window=TimeWindow(column="-", length=self.length))
        window = window_to_check(settings, None, moment, self.zone.key)
        assert window is not None
        return window.end

    def after(self, edge: datetime, periods: int = 1) -> datetime:
        """The edge so many periods later. Those of over an hour follow the local clock when it changes."""
        clock = self.zone if self.length > timedelta(hours=1) else timezone.utc
        return (edge.astimezone(clock) + periods * self.length).astimezone(timezone.utc)

    def windows(self) -> list[Window]:
        """The whole periods, oldest first. By default, more than a baseline needs."""
        last = self.floor(self.end)
        if self.start:
            count = (last - self.start) // self.length + 1
        elif self.length >= DAY:
            count = max(180 * DAY // self.length, 30)
        else:
            count = min(28 * DAY // self.length, 1000)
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


def _fits_days(length: timedelta) -> bool:
    """Whether the length divides a day, or is a number of whole days."""
    return not DAY % length or not length % DAY
