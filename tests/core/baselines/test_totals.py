"""Totals that only grow."""

import random
from datetime import timedelta
from itertools import accumulate

import pytest

from dw_core.baselines import Baseline
from tests.support.series import DAY, HOUR, MONDAY, daily, jitter, statuses, weeks

STEADY = daily(1_000_000 + 1000 * day for day in range(30))


def after(history, gap, *added, **settings):
    at, total = history[-1]
    baseline = Baseline.fit(history, **settings)
    return [baseline.judge(at + gap, total + amount).status for amount in added]


def totals(loads):
    times, amounts = zip(*loads, strict=True)
    return [(at, 50_000 + total) for at, total in zip(times, accumulate(amounts), strict=True)]


def test_usual_growth_passes_and_a_stall_breaks():
    assert after(STEADY, DAY, 1000, 0) == ["ok", "break"]


def test_half_a_load_a_double_load_and_deleted_rows_break():
    assert after(STEADY, DAY, 500, 2000, -5000) == ["break"] * 3


def test_the_verdict_speaks_of_the_total():
    verdict = Baseline.fit(STEADY).judge(MONDAY + 30 * DAY, 1_030_000)
    assert 1_029_000 < verdict.low < verdict.expected == 1_030_000 < verdict.high < 1_032_000
    assert verdict.basis == "the last total plus the growth of the last 29 runs"


def test_growth_adds_up_across_a_gap():
    assert after(STEADY, 4 * DAY, 4000, 1000, 0) == ["ok", "break", "break"]
    assert after(STEADY, 400 * DAY, 400_000, 0) == ["ok", "break"]


def test_gaps_in_the_history_are_not_learned_as_large_loads():
    gappy = [point for day, point in enumerate(STEADY) if day % 4 != 2]
    assert after(gappy, DAY, 1000, 2000) == ["ok", "break"]


def test_growth_follows_the_week_even_across_a_gap():
    until_friday = totals(weeks(6)[:-2])
    assert after(until_friday, DAY, 150, 1000) == ["ok", "break"]
    assert after(until_friday, 3 * DAY, 1300, 3000, 300) == ["ok", "break", "break"]


@pytest.mark.parametrize("on_monday", [1000, 3000])
def test_no_load_is_due_on_days_without_runs(on_monday):
    loads = [(at, on_monday if at.weekday() == 0 else 1000) for at, _ in weeks(6) if at.weekday() < 5]
    assert after(totals(loads), 3 * DAY, on_monday, 0, 2 * on_monday) == ["ok", "break", "break"]


@pytest.mark.parametrize("gap", [timedelta(seconds=30), 12 * HOUR])
def test_a_run_between_two_loads_may_see_the_next_one_or_not(gap):
    assert after(STEADY, gap, 0, 1000, 5000, -5000) == ["ok", "ok", "break", "break"]


def test_irregular_runs_of_a_steady_stream_expect_growth_by_the_hour():
    hours = list(accumulate(random.Random(1).choices([3, 7, 16, 29, 50], k=30)))
    history = [(MONDAY + hour * HOUR, 50_000 + 100 * hour) for hour in hours]
    assert after(history, 40 * HOUR, 4000, 500) == ["ok", "break"]


def test_irregular_runs_that_each_add_a_load_expect_one_load():
    seconds = accumulate(random.Random(1).choices([3, 7, 16, 29, 50], k=30))
    history = totals((MONDAY + timedelta(seconds=second), 1000) for second in seconds)
    assert after(history, timedelta(seconds=40), 1000, 0) == ["ok", "break"]


def test_monthly_loads_are_one_each_however_long_the_month():
    history = totals((MONDAY.replace(2025, month), load) for month, load in enumerate(jitter([900] * 12), 1))
    assert after(history, 31 * DAY, 900, 0) == ["ok", "break"]


def test_a_table_that_gains_a_few_rows_may_gain_none_or_lose_one():
    history = totals(daily(random.Random(2).choices(range(5), k=32)))
    assert "break" not in after(history, DAY, 0, 5, -1)
    assert after(history, DAY, -1000, 50_000) == ["break", "break"]


def test_a_table_that_seldom_changes_is_judged_on_its_size():
    assert statuses(daily([5000] * 10 + [5004] * 10 + [5010] * 5), 5010, 5060, 2500) == ["ok", "ok", "break"]


def test_after_an_accepted_backfill_growth_goes_on_or_the_backfill_is_undone():
    history = [*STEADY, (MONDAY + 30 * DAY, 1_530_000)]
    seen = after(history, DAY, 1000, -499_000, 0, accepted=[MONDAY + 30 * DAY])
    assert seen == ["ok", "ok", "break"]


def test_after_an_accepted_purge_growth_goes_on_from_there():
    history = [*STEADY, (MONDAY + 30 * DAY, 400_000)]
    assert after(history, DAY, 1000, 0, accepted=[MONDAY + 30 * DAY]) == ["ok", "break"]


def test_faster_growth_can_be_accepted():
    history = [*STEADY, (MONDAY + 31 * DAY, 1_035_000)]
    for _ in range(12):
        assert after(history, DAY, 3000, 0, accepted=[MONDAY + 31 * DAY]) == ["ok", "break"]
        history.append((history[-1][0] + DAY, history[-1][1] + 3000))
