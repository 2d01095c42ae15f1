"""When a series was measured: how often, and each run's place in the day, the week and the calendar.

All the series of a table share their times, so this is worked out once and cached.
"""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import pairwise
from zoneinfo import ZoneInfo

from dw_core.baselines.days import CalendarDay, calendar_day

HOUR = 3600.0
DAY = 24 * HOUR
WEEK = 7 * DAY
_FINEST_SLOT = 300.0
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass(frozen=True)
class RunTime:
    """One time, as a POSIX timestamp, on the local clock, and in the calendar."""

    timestamp: float
    local: datetime
    day: CalendarDay

    @property
    def weekend(self) -> bool:
        return self.local.weekday() >= 5


@dataclass(frozen=True)
class Cycle:
    """A period that may repeat, cut into slots: the weekdays, the times of day, or both."""

    length: float
    # A slot's width, and the time of day at the middle of one.
    width: float
    phase: float

    @property
    def per_day(self) -> int:
        """The number of slots in a day."""
        return round(DAY / self.width)

    def slot(self, local: datetime) -> int:
        """The number of the slot that a local time falls in."""
        per_day = self.per_day
        part = round((_time_of_day(local) - self.phase) / self.width) % per_day
        return part + per_day * local.weekday() if self.length == WEEK else part

    def name(self, local: datetime, count: int) -> str:
        """Name the last `count` runs in a time's slot, such as "the last 6 Tuesdays at 09:00"."""
        days = _WEEKDAYS[local.weekday()] if self.length == WEEK else "day"
        time = f" at {local:%H:%M}" if self.width < DAY else ""
        return f"the last {count} {days}s{time}" if count > 1 else f"the last {days}{time}"


@dataclass(frozen=True)
class Placement:
    """The runs of a timeline, placed in one cycle."""

    cycle: Cycle
    # By run, its slot.
    slots: list[int]
    # Pairs of ordinary runs in the same slot: one from an earlier cycle, then the next.
    repeats: list[tuple[int, int]]
    # By slot, its latest ordinary run.
    latest: dict[int, int]


@dataclass(frozen=True)
class Timeline:
    """The times of a series' runs, and what follows from those alone."""

    zone: ZoneInfo
    country: str | None
    timestamps: tuple[float, ...]
    times: list[RunTime]
    # The usual time between runs, in seconds.
    interval: float
    # The time from the first run to the last, in seconds.
    span: float
    # The cycles that runs this far apart could show, the most detailed first.
    placements: list[Placement]
    # The runs on and around holidays, which say little about other days.
    special: frozenset[int]
    # Which of weekdays (False) and weekends (True) have had a run.
    parts_of_week: frozenset[bool]

    def same_in_month(self, at: RunTime) -> list[int]:
        """The runs of earlier months on the same day, or the same edge of the month, as `at`."""
        if self.interval > 2 * DAY:
            return []
        edges, day = at.day.edges, at.local.day
        if edges:
            same_day = [run for run, time in enumerate(self.times) if time.day.edges & edges]
        else:
            same_day = [run for run, time in enumerate(self.times) if time.local.day == day]

        placement = self.placements[0]
        per_day = placement.cycle.per_day
        part_of_day = placement.cycle.slot(at.local) % per_day
        runs = []
        for run in same_day:
            time = self.times[run]
            in_earlier_month = at.timestamp - time.timestamp > 3 * WEEK
            if in_earlier_month and placement.slots[run] % per_day == part_of_day and not time.day.off:
                runs.append(run)
        return runs

    def time_at(self, timestamp: float) -> RunTime:
        """A POSIX time in this timeline's zone and calendar."""
        return _run_time(timestamp, self.zone, self.country)


@lru_cache(maxsize=32)
def timeline_of(timestamps: tuple[float, ...], zone: ZoneInfo, country: str | None) -> Timeline:
    """Build the timeline of at least two distinct POSIX times, in order."""
    times = [_run_time(timestamp, zone, country) for timestamp in timestamps]
    gaps = sorted(later - earlier for earlier, later in pairwise(timestamps))
    interval = gaps[(len(gaps) - 1) // 2]
    special = frozenset(run for run, time in enumerate(times) if time.day.occasion)
    if 2 * len(special) > len(timestamps):
        special = frozenset()  # too little would be left to learn from
    placements = [_place(cycle, times, special) for cycle in _cycles(interval, times[-1].local)]
    parts_of_week = frozenset(time.weekend for time in times)
    span = timestamps[-1] - timestamps[0]
    return Timeline(zone, country, timestamps, times, interval, span, placements, special, parts_of_week)


@lru_cache(maxsize=4096)
def _run_time(timestamp: float, zone: ZoneInfo, country: str | None) -> RunTime:
    local = datetime.fromtimestamp(timestamp, zone)
    return RunTime(timestamp, local, calendar_day(local.date(), country))


def _time_of_day(local: datetime) -> float:
    return local.hour * HOUR + local.minute * 60 + local.second


def _cycles(interval: float, latest: datetime) -> list[Cycle]:
    """The cycles that runs `interval` seconds apart could show, the most detailed first."""
    if interval > 5 * DAY:
        return []
    per_day = round(DAY / max(interval, _FINEST_SLOT))
    weekdays = Cycle(WEEK, DAY, 0.0)
    if per_day <= 1:
        return [weekdays]
    # Slots centred on the runs keep a late start or a change of clocks from moving a run to the next slot.
    width, phase = DAY / per_day, _time_of_day(latest)
    return [Cycle(WEEK, width, phase), Cycle(DAY, width, phase), weekdays]


def _place(cycle: Cycle, times: list[RunTime], special: frozenset[int]) -> Placement:
    """Give each run its slot, and pair it with the last run in that slot of an earlier cycle."""
    slots = [cycle.slot(time.local) for time in times]
    latest: dict[int, int] = {}
    repeats = []
    for run, slot in enumerate(slots):
        if run in special:
            continue
        earlier = latest.get(slot)
        if earlier is not None and times[run].timestamp - times[earlier].timestamp > cycle.length / 2:
            repeats.append((earlier, run))
        latest[slot] = run
    return Placement(cycle, slots, repeats, latest)
