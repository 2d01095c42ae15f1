"""The rule on the age of a table's newest row."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from dw_core.checks.inputs import CheckInput, NotMeasured, OtherTimes
from dw_core.checks.load_days import load_seconds, may_be_empty
from dw_core.checks.results import Outcome, Result, Window
from dw_core.checks.series import softened
from dw_core.config.tables import Freshness
from dw_core.words import count

CLOCK_SKEW = timedelta(minutes=5)
"""How far a warehouse's clock may be ahead of ours before its rows are in the future."""


@dataclass(frozen=True)
class Cutoffs:
    """The times by which one check sorts the freshness column's values."""

    at: datetime
    """When the age is taken."""
    now: datetime
    timezone: str
    """The project's."""

    @classmethod
    def of(cls, at: datetime, window: Window | None, now: datetime | None, timezone: str) -> Cutoffs:
        """The age is taken at the logical time or, in a window, at the earlier of its end and now.

        An old window's rows are as fresh as they can be if they reach its end.
        """
        now = max(at, now or at)
        return cls(min(window.end, now) if window else at, now, timezone)

    @property
    def future(self) -> datetime:
        """No row can truly be newer than this."""
        return self.now + CLOCK_SKEW


def freshness(inputs: CheckInput) -> Iterator[Result]:
    """Judge the age of the newest row that is not in the future, if the table's settings ask for it."""
    settings = inputs.settings.freshness
    if settings:
        result = _with_odd_rows(_judge_age(inputs, settings), inputs.profile.other_times)
        yield softened(result, settings.severity, inputs.settings.severity)


def _judge_age(inputs: CheckInput, settings: Freshness) -> Result:
    """Compare the newest row's age, in seconds, with `max_age`."""
    newest, others = inputs.profile.newest, inputs.profile.other_times
    if isinstance(newest, NotMeasured):
        return Result("freshness", Outcome.ERROR, column=settings.column, detail=newest.message)
    cutoffs = Cutoffs.of(inputs.at, inputs.window, inputs.now, inputs.timezone)
    if newest is None:
        result = _judge_without_time(inputs, settings)
    else:
        result = _judge_at(inputs, settings, newest, cutoffs.at)
    if others.since and result.outcome is not Outcome.PASS:
        return _allow_later_rows(result, inputs, settings, others.since, cutoffs)
    return result


def _judge_at(inputs: CheckInput, settings: Freshness, newest: date, at: datetime) -> Result:
    """Judge the age that a row has at one time. Days off do not count."""
    max_age = settings.max_age.total_seconds()
    arrived = _as_instant(newest, ZoneInfo(settings.timezone or inputs.timezone), at)
    elapsed = at.timestamp() - arrived.timestamp()
    if elapsed < 0:
        detail = "the newest row is in the future; check the column's timezone"
        return Result("freshness", Outcome.WARN, elapsed, settings.column, high=max_age, detail=detail)
    age = load_seconds(inputs.settings, arrived, at, ZoneInfo(inputs.timezone))
    outcome = Outcome.FAIL if age > max_age else Outcome.PASS
    detail = "not counting days off" if elapsed - age >= 1 else ""
    return Result("freshness", outcome, age, settings.column, high=max_age, detail=detail)


def _judge_without_time(inputs: CheckInput, settings: Freshness) -> Result:
    """Judge a column that has no time up to the one at which the age is taken."""
    others = inputs.profile.other_times
    result = Result("freshness", Outcome.FAIL, column=settings.column, detail="no row has a time")
    if others.future > others.far_future:  # So near that a wrong zone explains it.
        return replace(result, outcome=Outcome.WARN, detail="")
    if others.future:
        return replace(result, detail="no row has a time in the past")
    if not inputs.profile.rows and may_be_empty(inputs):
        return replace(result, outcome=Outcome.SKIPPED)
    return result


def _allow_later_rows(
    result: Result, inputs: CheckInput, settings: Freshness, since: date, cutoffs: Cutoffs
) -> Result:
    """Count the rows that came after the age was taken: from a late run, a backfill or a repair."""
    max_age = settings.max_age.total_seconds()
    present = _judge_at(inputs, settings, since, cutoffs.now)
    if inputs.window or present.outcome is not Outcome.FAIL:
        return Result("freshness", Outcome.PASS, 0.0, settings.column, high=max_age)

    arrived = _as_instant(since, ZoneInfo(settings.timezone or inputs.timezone), cutoffs.at)
    ahead = arrived.timestamp() - cutoffs.at.timestamp()
    if ahead <= max_age or result.value is None:
        detail = "the newest row is after the logical time; check that, and the column's timezone"
        return Result("freshness", Outcome.WARN, -ahead, settings.column, high=max_age, detail=detail)
    return result


def _with_odd_rows(result: Result, others: OtherTimes) -> Result:
    """Mention the rows that were left out. Any in the future turn a pass into a warning."""
    details = [result.detail] if result.detail else []
    outcome = result.outcome
    if others.future:
        suspects = "values" if others.far_future else "timezone"
        details.append(f"{count(others.future, 'row')} in the future; check the column's {suspects}")
        if outcome is Outcome.PASS:
            outcome = Outcome.WARN
    if others.unreadable:
        details.append(f"{count(others.unreadable, 'value')} could not be read as a time")
    return replace(result, outcome=outcome, detail="; ".join(details))


def _as_instant(newest: date, zone: ZoneInfo, at: datetime) -> datetime:
    """The newest row's time, with a zone. A date covers its whole day, so it gives the time nearest `at`."""
    if isinstance(newest, datetime):
        return newest if newest.tzinfo else newest.replace(tzinfo=zone)
    midnight = datetime.combine(newest, time(), zone)
    if midnight > at:
        return midnight
    return min(midnight + timedelta(days=1), at)
