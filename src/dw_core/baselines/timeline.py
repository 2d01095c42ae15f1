"""When a series was measured: its pace, and each run's place in the day, the week and the calendar.

All the series of a table share their times, so this is worked out once and cached.
"""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import pairwise
from zoneinfo import ZoneInfo

from dw_core.baselines.days import Day, describe

HOUR = 3600.0
DAY = 24 * HOUR
WEEK = 7 * DAY
_FINEST_SLOT = 300.0
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass(frozen=True)
class Moment:
    stamp: float
    local: datetime
    day: Day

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
        return round(DAY / self.width)

    def slot(self, local: datetime) -> int:
        per_day = self.per_day
        part = round((_time_of_day(local) - self.phase) / self.width) % per_day
        return part + per_day * local.weekday() if self.length == WEEK else part

    def name(self, local: datetime, count: int) -> str:
        """Such as "the last 6 Tuesdays at 09:00"."""
        days = _WEEKDAYS[local.weekday()] if self.length == WEEK else "day"
        time = f" at {local:%H:%M}" if self.width < DAY else ""
        return f"the last {count} {days}s{time}" if count > 1 else f"the last {days}{time}"


@dataclass(frozen=True)
class Placing:
    """The runs of a timeline, placed in one cycle."""

    cycle: Cycle
    slots: list[int]
    # Each ordinary run, after its like in an earlier cycle.
    repeats: list[tuple[int, int]]
    # By slot, its latest ordinary run.
    latest: dict[int, int]


@dataclass(frozen=True)
class Timeline:
    zone: ZoneInfo
    country: str | None
    stamps: tuple[float, ...]
    moments: list[Moment]
    # The usual time between runs, in seconds.
    pace: float
    # The cycles that runs at this pace could show, the most detailed first.
    placings: list[Placing]
    # The runs on and around holidays, which say little about other days.
    special: frozenset[int]
    # Which of weekdays (False) and weekends (True) have had a run.
    parts_of_week: frozenset[bool]

    def same_in_month(self, at: Moment) -> list[int]:
        """The runs of earlier months on the same day, or the same edge of the month, as `at`."""
        if self.pace > 2 * DAY:
            return []
        edges, day, slot = at.day.edges, at.local.day, self.placings[0].cycle.slot(at.local)
        per_day, slots = self.placings[0].cycle.per_day, self.placings[0].slots
        return [
            i
            for i, moment in enumerate(self.moments)
            if (moment.day.edges & edges if edges else moment.local.day == day)
            and at.stamp - moment.stamp > 3 * WEEK
            and slots[i] % per_day == slot % per_day
            and not moment.day.off
        ]

    def moment(self, stamp: float) -> Moment:
        return _moment(stamp, self.zone, self.country)


@lru_cache(maxsize=32)
def timeline(stamps: tuple[float, ...], zone: ZoneInfo, country: str | None) -> Timeline:
    """`stamps` are at least two distinct POSIX times, in order."""
    moments = [_moment(stamp, zone, country) for stamp in stamps]
    gaps = sorted(later - earlier for earlier, later in pairwise(stamps))
    pace = gaps[(len(gaps) - 1) // 2]
    special = frozenset(i for i, moment in enumerate(moments) if moment.day.occasion)
    if 2 * len(special) > len(stamps):
        special = frozenset()  # too little would be left to learn from
    placings = [_place(cycle, moments, special) for cycle in _cycles(pace, moments[-1].local)]
    parts_of_week = frozenset(moment.weekend for moment in moments)
    return Timeline(zone, country, stamps, moments, pace, placings, special, parts_of_week)


@lru_cache(maxsize=4096)
def _moment(stamp: float, zone: ZoneInfo, country: str | None) -> Moment:
    local = datetime.fromtimestamp(stamp, zone)
    return Moment(stamp, local, describe(local.date(), country))


def _time_of_day(local: datetime) -> float:
    return local.hour * HOUR + local.minute * 60 + local.second


def _cycles(pace: float, latest: datetime) -> list[Cycle]:
    if pace > 5 * DAY:
        return []
    per_day = round(DAY / max(pace, _FINEST_SLOT))
    weekdays = Cycle(WEEK, DAY, 0.0)
    if per_day <= 1:
        return [weekdays]
    # Slots centred on the runs keep a late start or a change of clocks from moving a run to the next slot.
    width, phase = DAY / per_day, _time_of_day(latest)
    return [Cycle(WEEK, width, phase), Cycle(DAY, width, phase), weekdays]


def _place(cycle: Cycle, moments: list[Moment], special: frozenset[int]) -> Placing:
    slots = [cycle.slot(moment.local) for moment in moments]
    latest: dict[int, int] = {}
    repeats = []
    for i, slot in enumerate(slots):
        if i in special:
            continue
        earlier = latest.get(slot)
        if earlier is not None and moments[i].stamp - moments[earlier].stamp > cycle.length / 2:
            repeats.append((earlier, i))
        latest[slot] = i
    return Placing(cycle, slots, repeats, latest)
