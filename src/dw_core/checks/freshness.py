"""The rule on the age of a table's newest row."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from dw_core.checks.inputs import CheckInput, NotMeasured
from dw_core.checks.results import Outcome, Result
from dw_core.checks.series import softened
from dw_core.config.tables import Freshness


def freshness(facts: CheckInput) -> Iterator[Result]:
    if settings := facts.settings.freshness:
        yield softened(_judge(facts, settings), settings.severity, facts.settings.severity)


def _judge(facts: CheckInput, settings: Freshness) -> Result:
    newest, at = facts.profile.newest, facts.at
    if facts.window:  # An old window's rows are as fresh as they can be if they reach its end.
        at = min(facts.window.end, max(at, facts.now or at))
    column, limit = settings.column, settings.max_age.total_seconds()
    if isinstance(newest, NotMeasured):
        return Result("freshness", Outcome.ERROR, column=column, detail=newest.message)
    if newest is None:
        allowed = facts.settings.allow_empty and not facts.profile.rows
        outcome = Outcome.SKIPPED if allowed else Outcome.FAIL
        return Result("freshness", outcome, column=column, detail="no row has a time")
    zone = ZoneInfo(settings.timezone or facts.timezone)
    if isinstance(newest, datetime):
        moment = newest if newest.tzinfo else newest.replace(tzinfo=zone)
    else:  # A date covers its whole day.
        start = datetime.combine(newest, time(), zone)
        moment = start if start > at else min(start + timedelta(days=1), at)
    age = at.timestamp() - moment.timestamp()
    if age < 0:
        detail = "the newest row is in the future; check the column's timezone"
        return Result("freshness", Outcome.WARN, age, column, high=limit, detail=detail)
    return Result("freshness", Outcome.FAIL if age > limit else Outcome.PASS, age, column, high=limit)
