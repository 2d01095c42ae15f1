"""Judging one value of a series: by the user's limits, and by its baseline."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from typing import Literal

from dw_core.baselines import Baseline
from dw_core.checks.inputs import CheckInput, Number, SeriesHistory
from dw_core.checks.results import Outcome, Result, Series
from dw_core.config.tables import Watch, split_margin

_OUTCOMES = {"learning": Outcome.LEARNING, "ok": Outcome.PASS, "warn": Outcome.WARN, "break": Outcome.FAIL}


@dataclass(frozen=True)
class Judge:
    at: datetime
    history: Mapping[Series, SeriesHistory]
    holidays: str | None = None
    timezone: str = "UTC"

    def __call__(self, result: Result, watch: Watch, kind: Literal["count", "share"] | None = None) -> Result:
        return outside_limits(result, watch) or self.by_baseline(result, watch, kind)

    def by_baseline(
        self,
        result: Result,
        watch: Watch,
        kind: Literal["count", "share"] | None = None,
        rows: int | None = None,
    ) -> Result:
        """For a value inside its limits. For a share, `rows` is how many it was taken over."""
        assert result.value is not None
        if not watch.baseline:
            return replace(result, outcome=Outcome.PASS, low=watch.min, high=watch.max)
        past = self.history.get(result.series) or SeriesHistory()
        if past.accepted_now is not None and math.isclose(past.accepted_now, result.value, rel_tol=0.01):
            return replace(result, outcome=Outcome.PASS, detail="accepted as normal")
        amount, share = split_margin(watch.min_change)
        if kind == "share":  # 5% of a rate is read as five points.
            amount, share = amount + share, 0.0
        verdict = Baseline.fit(
            past.points,
            self.holidays,
            timezone=self.timezone,
            kind=kind,
            accepted=past.accepted,
            direction=watch.direction,
            sensitivity=watch.sensitivity or "normal",
            min_change=amount,
            min_relative_change=share,
        ).judge(self.at, result.value, rows=rows)
        if verdict.status == "learning" and (watch.min is not None or watch.max is not None):
            detail = f"the limit set; the baseline is {verdict.basis}"
            return replace(result, outcome=Outcome.PASS, low=watch.min, high=watch.max, detail=detail)
        return replace(
            result,
            outcome=_OUTCOMES[verdict.status],
            expected=verdict.expected,
            low=max((edge for edge in (verdict.low, watch.min) if edge is not None), default=None),
            high=min((edge for edge in (verdict.high, watch.max) if edge is not None), default=None),
            detail=verdict.basis,
        )


def judge_of(facts: CheckInput) -> Judge:
    return Judge(facts.at, facts.history, facts.holidays, facts.timezone)


def outside_limits(result: Result, watch: Watch) -> Result | None:
    """The failure, if there is one. Neither history nor an accepted incident moves a limit."""
    assert result.value is not None
    too_low = watch.min is not None and result.value < watch.min
    if too_low or (watch.max is not None and result.value > watch.max):
        return replace(result, outcome=Outcome.FAIL, low=watch.min, high=watch.max, detail="the limit set")
    return None


def with_value(result: Result, value: Number) -> Result:
    """Keeps the digits that a float would lose."""
    exact = None if Decimal(repr(float(value))) == Decimal(str(value)) else str(value)
    return replace(result, value=float(value), exact=exact)


def softened(result: Result, *severities: str | None) -> Result:
    """The first severity that is set decides."""
    if result.outcome is Outcome.FAIL and next(filter(None, severities), None) == "warn":
        return replace(result, outcome=Outcome.WARN)
    return result


def digest(*parts: str | None) -> str:
    """Stands for the SQL that defines a series, whatever its layout. Empty if there is none."""
    words = [(part or "").split() for part in parts]
    return hashlib.sha256(repr(words).encode()).hexdigest()[:12] if any(words) else ""
