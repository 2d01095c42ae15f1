"""Judge a value against the median of comparable earlier points."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median
from typing import Literal
from zoneinfo import ZoneInfo

from dw_core.baselines.verdict import Status, Verdict

LOOKBACK = timedelta(days=98)
MIN_HISTORY = 7
_WIDTH = {"low": 9.0, "normal": 6.0, "high": 4.0}


@dataclass(frozen=True)
class Baseline:
    _points: list[tuple[datetime, float]]
    _zone: ZoneInfo
    _kind: str | None
    _direction: str
    _width: float
    _min_change: float
    _min_relative_change: float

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
        points = sorted(p for p in history if math.isfinite(p[1]))
        zone = ZoneInfo(timezone)
        return cls(points, zone, kind, direction, _WIDTH[sensitivity], min_change, min_relative_change)

    def judge(self, at: datetime, value: float, *, rows: int | None = None) -> Verdict:
        past = [p for p in self._points if p[0] < at][-90:]
        if len(past) < MIN_HISTORY:
            return Verdict("learning", None, None, None, f"learning, {len(past)} of {MIN_HISTORY}")
        day = at.astimezone(self._zone).weekday()
        peers = [v for t, v in past if t.astimezone(self._zone).weekday() == day][-6:]
        basis = f"the last {len(peers)} {at.astimezone(self._zone):%A}s"
        if len(peers) < 3:
            peers = [v for _, v in past[-14:]]
            basis = f"the last {len(peers)} runs"
        expected = median(peers)
        spread = sum(abs(v - expected) for v in peers) / len(peers)
        floor = 0.025 if self._kind == "share" else 0.2 * abs(expected)
        reach = max(self._width * spread, floor, self._min_change, self._min_relative_change * abs(expected))
        low = None if self._direction == "up" else expected - reach
        high = None if self._direction == "down" else expected + reach
        status: Status = "ok"
        if (
            not math.isfinite(value)
            or (low is not None and value < low)
            or (high is not None and value > high)
        ):
            status = "break"
        return Verdict(status, expected, low, high, basis)
