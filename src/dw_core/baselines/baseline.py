"""The public `Baseline`: takes a history and the user's settings, and judges one value."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from operator import itemgetter
from typing import Literal
from zoneinfo import ZoneInfo

from dw_core.baselines.band import Band
from dw_core.baselines.days import calendar
from dw_core.baselines.errors import BadSetting
from dw_core.baselines.growth import GrowthModel, only_grows
from dw_core.baselines.history import FEWEST_POINTS, RecentHistory, recent_history
from dw_core.baselines.level import LevelModel
from dw_core.baselines.scales import Kind, Scale, scale_of
from dw_core.baselines.timeline import Timeline, timeline_of
from dw_core.baselines.verdict import Settings, Verdict

# Beyond this, sums and squares would overflow. NaN and the infinities fail the same test.
_LARGEST = 1e100
_PERIODS_TO_SHOW_A_TOTAL = 30


@dataclass(frozen=True)
class _Fitted:
    """The model learned from the points before one time."""

    timeline: Timeline
    scale: Scale
    model: LevelModel | GrowthModel

    def bands(self, timestamp: float, width: float, rows: float | None) -> list[Band]:
        if isinstance(self.model, GrowthModel):
            return self.model.bands(timestamp, width)
        return self.model.bands(self.timeline.time_at(timestamp), width, rows)


@dataclass(frozen=True, eq=False)
class Baseline:
    """What one series has been, ready to judge what it is now. Make one with `Baseline.fit`."""

    _points: list[tuple[datetime, float]] = field(repr=False)
    _country: str | None
    _zone: ZoneInfo
    _kind: Kind | None
    _accepted: frozenset[float]
    _settings: Settings
    # The latest model, under the number of points before the time it was made for.
    _fitted: dict[int, _Fitted] = field(default_factory=dict, repr=False)

    @classmethod
    def fit(
        cls,
        history: Iterable[tuple[datetime, float]],
        holidays: str | None = None,
        *,
        timezone: str = "UTC",
        kind: Literal["count", "share"] | None = None,
        accepted: Iterable[datetime] = (),
        direction: Literal["both", "up", "down"] = "both",
        sensitivity: Literal["low", "normal", "high"] = "normal",
        min_change: float = 0.0,
        min_relative_change: float = 0.0,
    ) -> Baseline:
        """Make a baseline from a series' history.

        Args:
            history: `(aware datetime, value)` pairs in any order. Leave out the points that failed.
            holidays: The country or region whose public holidays are unusual, such as "US" or "US-NY".
            timezone: The zone in which weekdays, hours and holidays are taken.
            kind: "count" or "share". Left out, it is inferred from the values.
            accepted: The times in `history` that a person accepted as the new normal.
            direction: With "up" or "down", only moves that way count.
            sensitivity: "low" widens the band, and "high" narrows it.
            min_change: A move from the expected value of up to this much never counts.
            min_relative_change: The same, as a share of the expected value.

        Returns:
            A baseline that can judge a value at any time.

        Raises:
            ValueError: A setting makes no sense, or a time has no zone.
        """
        if kind not in (None, "count", "share"):
            raise BadSetting(f'kind is {kind!r}. Use "count" or "share", or leave it out.')
        if holidays:
            calendar(holidays)  # Refuses an unknown code now, even if the series is still learning.
        points = [point for point in history if abs(float(point[1])) < _LARGEST]
        for at, _ in points:
            if at.tzinfo is None:
                raise _missing_zone_error(at)
        points.sort(key=itemgetter(0))
        settings = Settings(direction, sensitivity, min_change, min_relative_change)
        zone = _zone(timezone)
        accepted_timestamps = frozenset(map(_timestamp, accepted))
        return cls(points, holidays or None, zone, kind, accepted_timestamps, settings)

    def judge(
        self,
        at: datetime,
        value: float,
        *,
        rows: int | None = None,
        left_out: tuple[datetime, float] | None = None,
    ) -> Verdict:
        """Compare a value with what the points before its time predict.

        Args:
            at: The value's time, as an aware datetime.
            value: The value to judge.
            rows: For a share, how many rows it was taken over. Few rows widen the band.
            left_out: A point since the history's last that was right, and is not to be learned from.
                A total that only grows may go on from there.

        Returns:
            The status, with the expected value and the bounds.

        Raises:
            ValueError: `at` has no zone.
        """
        timestamp = _timestamp(at)
        earlier_points = bisect_left(self._points, timestamp, key=lambda point: point[0].timestamp())
        fitted = self._fitted.get(earlier_points)
        if fitted is None:
            past = recent_history(self._points, earlier_points, self._accepted)
            if len(past.values) < FEWEST_POINTS:
                return self._settings.while_learning(value, len(past.values))
            fitted = self._fit_model(past)
            self._fitted.clear()
            self._fitted[earlier_points] = fitted
        known_rows = rows if rows and rows > 0 else None
        bands = fitted.bands(timestamp, self._settings.width, known_rows)
        if left_out and isinstance(fitted.model, GrowthModel):
            start, total = _timestamp(left_out[0]), left_out[1]
            bands = fitted.model.bands_from(start, total, timestamp, self._settings.width) + bands
        return self._settings.verdict(float(value), bands, fitted.scale)

    def _fit_model(self, past: RecentHistory) -> _Fitted:
        """Model a total that only grows by its growth, and any other series by its level."""
        timeline = timeline_of(past.timestamps, self._zone, self._country)
        scale = scale_of(past.values, self._kind)
        if scale.in_ratios and self._is_total(past, timeline):
            return _Fitted(timeline, scale, GrowthModel(timeline, past, counted=scale.kind == "count"))
        return _Fitted(timeline, scale, LevelModel(timeline, past.values, scale, past.accepted))

    def _is_total(self, past: RecentHistory, timeline: Timeline) -> bool:
        return only_grows(past, timeline.interval)


class PeriodBaseline(Baseline):
    """For values that each count one period's rows. These may rise for a week by chance, or by the calendar.

    Only a long rise shows that each period holds a total, as daily snapshots of a table do.
    """

    def _is_total(self, past: RecentHistory, timeline: Timeline) -> bool:
        return len(past.values) > _PERIODS_TO_SHOW_A_TOTAL and super()._is_total(past, timeline)


def _timestamp(at: datetime) -> float:
    if at.tzinfo is None:
        raise _missing_zone_error(at)
    return at.timestamp()


def _missing_zone_error(at: datetime) -> BadSetting:
    return BadSetting(f"The time {at} has no zone. Give it one, such as tzinfo=datetime.timezone.utc.")


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise BadSetting(f'There is no time zone "{name}". Use a name such as "Europe/Berlin".') from None
