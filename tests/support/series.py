"""Made-up histories for the baseline tests."""

import random
from datetime import datetime, timedelta, timezone

from dw_core.baselines import Baseline

DAY, HOUR = timedelta(days=1), timedelta(hours=1)
MONDAY = datetime(2026, 3, 2, 6, tzinfo=timezone.utc)


def daily(values, start=MONDAY):
    return [(start + day * DAY, value) for day, value in enumerate(values)]


def jitter(values, spread=0.02):
    chance = random.Random(0)
    return [round(value * chance.uniform(1 - spread, 1 + spread)) for value in values]


def office(at):
    return 1000 if at.weekday() < 5 else 150


def weeks(count, start=MONDAY):
    return daily(jitter(office(start + day * DAY) for day in range(7 * count)), start)


def status(history, value, *, rows=None, **settings):
    """The status of `value` a day after the last point."""
    return Baseline.fit(history, **settings).judge(history[-1][0] + DAY, value, rows=rows).status


def statuses(history, *values, **settings):
    return [status(history, value, **settings) for value in values]
