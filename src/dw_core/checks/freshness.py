"""The rule on the age of a table's newest row."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from dw_core.checks.inputs import CheckInput, NotMeasured
from dw_core.checks.results import Outcome, Result
from dw_core.checks.series import softened
from dw_core.config.tables import Freshness


def freshness(inputs: CheckInput) -> Iterator[Result]:
    """Judge the age of the newest row, if the table's settings ask for it."""
    settings = inputs.settings.freshness
    if settings:
        yield softened(_judge_age(inputs, settings), settings.severity, inputs.settings.severity)


def _judge_age(inputs: CheckInput, settings: Freshness) -> Result:
    """Compare the newest row's age, in seconds, with `max_age`."""
    newest, column = inputs.profile.newest, settings.column
    if isinstance(newest, NotMeasured):
        return Result("freshness", Outcome.ERROR, column=column, detail=newest.message)
    if newest is None:
        may_be_empty = inputs.settings.allow_empty and not inputs.profile.rows
        outcome = Outcome.SKIPPED if may_be_empty else Outcome.FAIL
        return Result("freshness", outcome, column=column, detail="no row has a time")

    at = _age_taken_at(inputs)
    zone = ZoneInfo(settings.timezone or inputs.timezone)
    age = at.timestamp() - _as_instant(newest, zone, at).timestamp()
    max_age = settings.max_age.total_seconds()
    if age < 0:
        detail = "the newest row is in the future; check the column's timezone"
        return Result("freshness", Outcome.WARN, age, column, high=max_age, detail=detail)
    outcome = Outcome.FAIL if age > max_age else Outcome.PASS
    return Result("freshness", outcome, age, column, high=max_age)


def _age_taken_at(inputs: CheckInput) -> datetime:
    """The logical time or, in a window, the earlier of its end and now.

    An old window's rows are as fresh as they can be if they reach its end.
    """
    if not inputs.window:
        return inputs.at
    now = max(inputs.at, inputs.now or inputs.at)
    return min(inputs.window.end, now)


def _as_instant(newest: date, zone: ZoneInfo, at: datetime) -> datetime:
    """The newest row's time, with a zone. A date covers its whole day, so it gives the time nearest `at`."""
    if isinstance(newest, datetime):
        return newest if newest.tzinfo else newest.replace(tzinfo=zone)
    midnight = datetime.combine(newest, time(), zone)
    if midnight > at:
        return midnight
    return min(midnight + timedelta(days=1), at)
