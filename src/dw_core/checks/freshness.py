"""The rule on the age of a table's newest row."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from dw_core.checks.facts import Facts, Problem
from dw_core.checks.results import Outcome, Result


def freshness(facts: Facts) -> Iterator[Result]:
    settings, newest = facts.settings.freshness, facts.profile.newest
    if settings is None:
        return
    column, limit = settings.column, settings.max_age.total_seconds()
    if isinstance(newest, Problem):
        yield Result("freshness", Outcome.ERROR, column=column, detail=newest.message)
        return
    if newest is None:
        allowed = facts.settings.allow_empty and not facts.profile.rows
        outcome = Outcome.SKIPPED if allowed else Outcome.FAIL
        yield Result("freshness", outcome, column=column, detail="no row has a time")
        return
    zone = ZoneInfo(settings.timezone or facts.timezone)
    if isinstance(newest, datetime):
        moment = newest if newest.tzinfo else newest.replace(tzinfo=zone)
    else:  # A date covers its whole day.
        start = datetime.combine(newest, time(), zone)
        moment = start if start > facts.at else min(start + timedelta(days=1), facts.at)
    age = facts.at.timestamp() - moment.timestamp()
    if age < 0:
        detail = "the newest row is in the future; check the column's timezone"
        yield Result("freshness", Outcome.WARN, age, column, high=limit, detail=detail)
    else:
        yield Result("freshness", Outcome.FAIL if age > limit else Outcome.PASS, age, column, high=limit)
