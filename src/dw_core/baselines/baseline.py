"""The front door: take a history and the user's settings, and judge one value."""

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
from dw_core.baselines.growth import Growth, only_grows
from dw_core.baselines.history import FEWEST_POINTS, window
from dw_core.baselines.level import Level
from dw_core.baselines.scales import Kind, Scale, scale_of
from dw_core.baselines.timeline import Timeline, timeline
from dw_core.baselines.verdict import Rules, Verdict

# Beyond this, sums and squares would overflow. NaN and the infinities fail the same test.
_LARGEST = 1e100


@dataclass(frozen=True)
class _Fitted:
    line: Timeline
    scale: Scale
    model: Level | Growth

    def bands(self, stamp: float, width: float, rows: float | None) -> list[Band]:
        if isinstance(self.model, Growth):
            return self.model.bands(stamp, width)
        return self.model.bands(self.line.moment(stamp), width, rows)


@dataclass(frozen=True, eq=False)
class Baseline:
    """What one series has been, ready to judge what it is now. Make one with `Baseline.fit`."""

    _points: list[tuple[datetime, float]] = field(repr=False)
    _country: str | None
    _zone: ZoneInfo
    _kind: Kind | None
    _accepted: frozenset[float]
    _rules: Rules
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
        """Learn from `(aware datetime, value)` pairs in any order, from which failed points are left out.

        `holidays` is a code such as "US" or "US-NY". Days and hours are taken in `timezone`. `accepted`
        lists the times in `history` that a person accepted as the new normal. Only moves in `direction`
        count, and none smaller than `min_change` or than `min_relative_change` of the expected value.
        Raises ValueError for a setting that makes no sense.
        """
        if kind not in (None, "count", "share"):
            raise BadSetting(f'kind is {kind!r}. Use "count" or "share", or leave it out.')
        if holidays:
            calendar(holidays)
        points = [point for point in history if abs(float(point[1])) < _LARGEST]
        for at, _ in points:
            if at.tzinfo is None:
                raise _naive(at)
        points.sort(key=itemgetter(0))
        rules = Rules(direction, sensitivity, min_change, min_relative_change)
        return cls(points, holidays or None, _zone(timezone), kind, frozenset(map(_stamp, accepted)), rules)

    def judge(self, at: datetime, value: float, *, rows: int | None = None) -> Verdict:
        """Compare `value` with the points before `at`. For a share, `rows` is how many it was taken over."""
        stamp = _stamp(at)
        end = bisect_left(self._points, stamp, key=lambda point: point[0].timestamp())
        fitted = self._fitted.get(end)
        if fitted is None:
            past = window(self._points, end, self._accepted)
            if len(past.values) < FEWEST_POINTS:
                return self._rules.while_learning(value, len(past.values))
            line, scale = timeline(past.stamps, self._zone, self._country), scale_of(past.values, self._kind)
            model: Level | Growth
            if scale.in_ratios and only_grows(past, line.pace):
                model = Growth(line, past, counted=scale.kind == "count")
            else:
                model = Level(line, past.values, scale, past.accepted)
            fitted = _Fitted(line, scale, model)
            self._fitted.clear()
            self._fitted[end] = fitted
        bands = fitted.bands(stamp, self._rules.width, rows if rows and rows > 0 else None)
        return self._rules.verdict(float(value), bands, fitted.scale)


def _stamp(at: datetime) -> float:
    if at.tzinfo is None:
        raise _naive(at)
    return at.timestamp()


def _naive(at: datetime) -> BadSetting:
    return BadSetting(f"The time {at} has no zone. Give it one, such as tzinfo=datetime.timezone.utc.")


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise BadSetting(f'There is no time zone "{name}". Use a name such as "Europe/Berlin".') from None
