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
from dw_core.checks.load_days import is_quiet_day_off
from dw_core.checks.results import Outcome, Result, Series
from dw_core.checks.windows import is_first_look_at_month, rows_lag, shifted
from dw_core.config.tables import Watch, split_margin

if TYPE_CHECKING:
    from dw_core.baselines import Baseline, Verdict

_OUTCOMES = {"learning": Outcome.LEARNING, "ok": Outcome.PASS, "warn": Outcome.WARN, "break": Outcome.FAIL}
_USUAL_MONTHLY_MOVE = 0.25


@dataclass(frozen=True)
class Judge:
    """Judges values at one logical time, against the histories of one table's series."""

    at: datetime
    history: Mapping[Series, SeriesHistory]
    holidays: str | None = None
    timezone: str = "UTC"
    lag: timedelta = timedelta(0)
    """How far the rows lie behind `at`. Baselines take weekdays and holidays from the rows' own time."""
    inputs: CheckInput | None = None
    """The check that the values come from, if its days off and its window bear on them."""
    by_period: bool = False
    """Whether each value is of one period's rows, and so unlikely to be a running total."""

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

        left_out = past.left_out and (self._rows_time(past.left_out[0]), past.left_out[1])
        baseline = self._baseline(past, watch, kind)
        verdict = baseline.judge(self._rows_time(self.at), result.value, rows=rows, left_out=left_out)
        if kind != "share" and self._is_excused(result.value, verdict, past):
            return replace(result, outcome=Outcome.PASS, detail="no load is due on a day off")
        if verdict.status == "learning" and (watch.min is not None or watch.max is not None):
            detail = f"the limit set; the baseline is {verdict.basis}"
            return replace(result, outcome=Outcome.PASS, low=watch.min, high=watch.max, detail=detail)
        low, high = _tightest_bounds(verdict, watch)
        outcome = _OUTCOMES[verdict.status]
        return replace(
            result, outcome=outcome, expected=verdict.expected, low=low, high=high, detail=verdict.basis
        )

    def _is_excused(self, value: float, verdict: Verdict, past: SeriesHistory) -> bool:
        """Whether an unusual value is only that of a day off."""
        if self.inputs is None or verdict.status not in ("warn", "break"):
            return False
        return is_quiet_day_off(self.inputs, value, verdict.expected, past)

    def _rows_time(self, at: datetime) -> datetime:
        return _earlier_by_clock(at, self.lag, self.timezone) if self.lag else at

    def _baseline(
        self, past: SeriesHistory, watch: Watch, kind: Literal["count", "share"] | None
    ) -> Baseline:
        """Fit a series' baseline with the user's settings."""
        from dw_core.baselines.baseline import Baseline, PeriodBaseline

        amount, share = split_margin(watch.min_change)
        if kind == "share":  # 5% of a rate is read as five points.
            amount, share = amount + share, 0.0
        elif watch.min_change is None and self.inputs and is_first_look_at_month(self.inputs, past):
            share = _USUAL_MONTHLY_MOVE
        points = past.points
        if self.lag:
            points = [(self._rows_time(at), value) for at, value in points]
        baseline_type = PeriodBaseline if self.by_period else Baseline
        return baseline_type.fit(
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
    lag, by_period = rows_lag(inputs), inputs.window is not None
    return Judge(inputs.at, inputs.history, inputs.holidays, inputs.timezone, lag, inputs, by_period)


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
