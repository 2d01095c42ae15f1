"""Judging one value of a series: by the user's limits, and by its baseline."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, Literal
from zoneinfo import ZoneInfo

from dw_core.checks.inputs import CheckInput, Number, SeriesHistory
from dw_core.checks.load_days import is_day_off
from dw_core.checks.results import Outcome, Result, Series
from dw_core.checks.windows import is_load_day, rows_lag, shifted
from dw_core.config.tables import TableSettings, Watch, split_margin

if TYPE_CHECKING:
    from dw_core.baselines import Baseline, Verdict

_OUTCOMES = {"learning": Outcome.LEARNING, "ok": Outcome.PASS, "warn": Outcome.WARN, "break": Outcome.FAIL}


@dataclass(frozen=True)
class Judge:
    """Judges values at one logical time, against the histories of one table's series."""

    at: datetime
    history: Mapping[Series, SeriesHistory]
    holidays: str | None = None
    timezone: str = "UTC"
    lag: timedelta = timedelta(0)
    """How far the rows lie behind `at`. Baselines take weekdays and holidays from the rows' own time."""
    day_off: TableSettings | None = None
    """The table's settings, if no load was due."""
    in_window: bool = False

    def __call__(self, result: Result, watch: Watch, kind: Literal["count", "share"] | None = None) -> Result:
        """Judge the value in `result` by the limits in `watch`, and then by its baseline."""
        return outside_limits(result, watch) or self.by_baseline(result, watch, kind)

    def by_baseline(
        self,
        result: Result,
        watch: Watch,
        kind: Literal["count", "share"] | None = None,
        rows: int | None = None,
    ) -> Result:
        """Judge a value that is inside its limits. For a share, `rows` is how many it was taken over."""
        assert result.value is not None
        if not watch.baseline:
            return replace(result, outcome=Outcome.PASS, low=watch.min, high=watch.max)
        past = self.history.get(result.series) or SeriesHistory()
        if past.accepted_now is not None and math.isclose(past.accepted_now, result.value, rel_tol=0.01):
            return replace(result, outcome=Outcome.PASS, detail="accepted as normal")

        verdict = self._baseline(past, watch, kind).judge(self._rows_time(self.at), result.value, rows=rows)
        if verdict.status in ("warn", "break") and self._is_quiet_day_off(result.value, verdict, past, kind):
            return replace(result, outcome=Outcome.PASS, detail="no load is due on a day off")
        if verdict.status == "learning" and (watch.min is not None or watch.max is not None):
            detail = f"the limit set; the baseline is {verdict.basis}"
            return replace(result, outcome=Outcome.PASS, low=watch.min, high=watch.max, detail=detail)
        low, high = _tightest_bounds(verdict, watch)
        outcome = _OUTCOMES[verdict.status]
        return replace(
            result, outcome=outcome, expected=verdict.expected, low=low, high=high, detail=verdict.basis
        )

    def _is_quiet_day_off(
        self, value: float, verdict: Verdict, past: SeriesHistory, kind: str | None
    ) -> bool:
        """Whether a day off explains the value: a window has little in it, or a whole table has not moved."""
        if self.day_off is None or kind == "share" or not past.points:
            return False
        if self.in_window:
            return verdict.expected is not None and abs(value) < abs(verdict.expected)
        last_at, last_value = past.points[-1]
        zone = ZoneInfo(self.timezone)
        last_day = self._rows_time(last_at).astimezone(zone).date()
        today = self._rows_time(self.at).astimezone(zone).date()
        days_since = [last_day + timedelta(days=number + 1) for number in range((today - last_day).days)]
        missed_a_load = any(is_load_day(self.day_off, day) for day in days_since)
        return math.isclose(value, last_value) and not missed_a_load

    def _rows_time(self, at: datetime) -> datetime:
        return _earlier_by_clock(at, self.lag, self.timezone) if self.lag else at

    def _baseline(
        self, past: SeriesHistory, watch: Watch, kind: Literal["count", "share"] | None
    ) -> Baseline:
        """Fit a series' baseline with the user's settings."""
        from dw_core.baselines.baseline import Baseline

        amount, share = split_margin(watch.min_change)
        if kind == "share":  # 5% of a rate is read as five points.
            amount, share = amount + share, 0.0
        points = past.points
        if self.lag:
            points = [(self._rows_time(at), value) for at, value in points]
        return Baseline.fit(
            points,
            self.holidays,
            timezone=self.timezone,
            kind=kind,
            accepted=map(self._rows_time, past.accepted),
            direction=watch.direction,
            sensitivity=watch.sensitivity or "normal",
            min_change=amount,
            min_relative_change=share,
        )


@lru_cache(maxsize=4096)
def _earlier_by_clock(at: datetime, lag: timedelta, timezone: str) -> datetime:
    """A time so much earlier. It is cached, as all the series of a table share their times."""
    return shifted(at, -lag, ZoneInfo(timezone))


def _tightest_bounds(verdict: Verdict, watch: Watch) -> tuple[float | None, float | None]:
    """The baseline's band, narrowed to the user's limits."""
    low, high = verdict.low, verdict.high
    if watch.min is not None and (low is None or watch.min > low):
        low = watch.min
    if watch.max is not None and (high is None or watch.max < high):
        high = watch.max
    return low, high


def judge_of(inputs: CheckInput) -> Judge:
    """The judge for a run's time, history and calendar."""
    return Judge(
        inputs.at,
        inputs.history,
        inputs.holidays,
        inputs.timezone,
        lag=rows_lag(inputs),
        day_off=inputs.settings if is_day_off(inputs) else None,
        in_window=inputs.window is not None,
    )


def outside_limits(result: Result, watch: Watch) -> Result | None:
    """The failure, if the value is outside `min` and `max`. No history or accepted incident moves those."""
    assert result.value is not None
    too_low = watch.min is not None and result.value < watch.min
    too_high = watch.max is not None and result.value > watch.max
    if too_low or too_high:
        return replace(result, outcome=Outcome.FAIL, low=watch.min, high=watch.max, detail="the limit set")
    return None


def with_value(result: Result, value: Number) -> Result:
    """Set a result's value, and keep in `exact` any digits that a float would lose."""
    fits_a_float = Decimal(repr(float(value))) == Decimal(str(value))
    exact = None if fits_a_float else str(value)
    return replace(result, value=float(value), exact=exact)


def not_a_number(value: Number | None) -> str:
    """The detail for a query that returned NULL, NaN or an infinity."""
    shown = "NULL" if value is None else value
    return f"returned {shown}, not a number"


def softened(result: Result, *severities: str | None) -> Result:
    """Turn a failure into a warning if the first severity that is set is `warn`. Give the nearest first."""
    if result.outcome is not Outcome.FAIL:
        return result
    for severity in severities:
        if severity == "warn":
            return replace(result, outcome=Outcome.WARN)
        if severity:
            break
    return result
