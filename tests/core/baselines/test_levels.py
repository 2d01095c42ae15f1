"""Series that move around a level: flat, seasonal, trending, small, noisy or irregular."""

import math
import random
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

from dw_core.baselines import Baseline
from tests.support.series import DAY, HOUR, MONDAY, daily, jitter, office, status, statuses, weeks


def test_a_flat_series_allows_a_small_move_and_breaks_on_a_large_one():
    assert statuses(daily([500] * 20), 500, 501, 550, 100) == ["ok", "ok", "warn", "break"]


def test_a_flat_series_expects_exactly_its_value():
    assert Baseline.fit(daily([500] * 20)).judge(MONDAY + 20 * DAY, 500).expected == 500


def test_a_value_is_no_part_of_its_own_baseline():
    history = daily([100, 101, 99, 100, 102, 98, 100, 1000, 1000, 1000])
    assert Baseline.fit(history).judge(MONDAY + 7 * DAY, 1000).status == "break"


def test_a_fault_that_lasts_keeps_breaking_while_it_is_left_out_of_training():
    history = daily(jitter([1000] * 20))
    seen = []
    for day, value in enumerate([300] * 5 + [1005, 990, 1010, 300], start=20):
        seen.append(Baseline.fit(history).judge(MONDAY + day * DAY, value).status)
        if seen[-1] != "break":
            history.append((MONDAY + day * DAY, value))
    assert seen == ["break"] * 5 + ["ok"] * 3 + ["break"]


def test_one_wild_point_in_the_history_does_not_blind_it():
    values = jitter([1000] * 30)
    values[10] = 1_000_000
    assert statuses(daily(values), 1000, 500) == ["ok", "break"]


def test_a_quiet_day_passes_on_a_saturday_and_breaks_on_a_tuesday():
    baseline = Baseline.fit(weeks(6))
    saturday, tuesday = (baseline.judge(MONDAY + day * DAY, 150) for day in (47, 43))
    assert (saturday.status, tuesday.status) == ("ok", "break")
    assert tuesday.expected == pytest.approx(1000, rel=0.05)
    assert tuesday.basis == "the last 6 Tuesdays, scaled to the recent level"
    assert baseline.judge(MONDAY + 47 * DAY, 1000).status == "break"


def test_the_second_weekend_passes_before_the_week_is_learned():
    history = weeks(2)[:12]
    assert status(history, 150) == "ok"


def test_weekdays_are_taken_in_the_configured_zone():
    tokyo = ZoneInfo("Asia/Tokyo")
    noons = [MONDAY.replace(hour=12, tzinfo=tokyo) + day * DAY for day in range(42)]
    history = [(at, office(at)) for at in noons]
    saturday_in_tokyo = (MONDAY + 46 * DAY).replace(hour=22)  # still Friday in UTC
    assert Baseline.fit(history, timezone="Asia/Tokyo").judge(saturday_in_tokyo, 150).status == "ok"
    assert Baseline.fit(history).judge(saturday_in_tokyo, 150).status == "break"


def by_hour(at):
    return 1000 if 9 <= at.hour < 17 else 100


@pytest.mark.parametrize("days", [3, 21])
def test_hours_of_the_day_are_learned(days):
    times = [MONDAY.replace(hour=0) + hour * HOUR for hour in range(24 * days)]
    baseline = Baseline.fit(zip(times, jitter(map(by_hour, times)), strict=True))
    night, noon = times[-1] + 3 * HOUR, times[-1] + 13 * HOUR
    assert [baseline.judge(at, 100).status for at in (night, noon)] == ["ok", "break"]
    assert "at 12:00" in baseline.judge(noon, 100).basis


def test_an_hourly_pattern_follows_the_clocks_when_they_change():
    zone = ZoneInfo("America/New_York")
    times = [MONDAY - 20 * DAY + hour * HOUR for hour in range(24 * 29)]  # the change is on 8 March
    history = [(at, by_hour(at.astimezone(zone))) for at in times]
    baseline = Baseline.fit(history, timezone=zone.key)
    assert {baseline.judge(at, value).status for at, value in history[-96::4] + history[-95::4]} == {"ok"}


def test_zero_breaks_however_noisy_the_past_and_the_band_stays_above_it():
    verdict = Baseline.fit(daily([40, 900, 15, 700, 60, 850, 30])).judge(MONDAY + 7 * DAY, 0)
    assert verdict.status == "break"
    assert 0 < verdict.low < 15


def test_zero_passes_on_a_day_that_is_always_empty():
    history = [(at, value * (at.weekday() < 5)) for at, value in weeks(6)]
    assert [Baseline.fit(history).judge(MONDAY + day * DAY, 0).status for day in (47, 43)] == ["ok", "break"]


@pytest.mark.parametrize("rate", [1.04, 0.96])
def test_a_trend_is_followed_across_a_gap(rate):
    history = daily(jitter((10_000 * rate**day for day in range(40)), 0.03))
    verdict = Baseline.fit(history).judge(MONDAY + 46 * DAY, 10_000 * rate**46)
    assert verdict.status == "ok"
    assert verdict.expected == pytest.approx(10_000 * rate**46, rel=0.06)


def test_a_noisy_level_that_has_only_risen_so_far_may_dip():
    values = [1000 + 20 * day + noise for day, noise in enumerate([0, 7, -6, 3, 8, -8, 5, -4] * 5)]
    assert statuses(daily(values), values[-1] - 2, values[-1] / 2) == ["ok", "break"]


def test_small_counts_may_move_by_a_few():
    assert statuses(daily([2, 0, 1, 3, 0, 1, 2, 1, 0, 2] * 2), 0, 4, 60) == ["ok", "ok", "break"]
    assert status(daily([4] * 20), 6) != "break"


def test_a_steady_segment_that_vanishes_breaks():
    assert status(daily([12, 11, 13, 12, 12, 14, 11] * 2), 0) == "break"


def test_values_may_be_negative_or_of_either_sign():
    assert statuses(daily(jitter([-500] * 20)), -505, -100, 500) == ["ok", "break", "break"]
    assert statuses(daily([-40, 25, 10, -15, 35, -30, 5, 20] * 3), 0, -45, 900) == ["ok", "ok", "break"]


@pytest.mark.parametrize("gap", [timedelta(seconds=2), timedelta(hours=5), 7 * DAY, 30 * DAY, 365 * DAY])
def test_runs_may_be_seconds_or_years_apart(gap):
    chance = random.Random(1)
    times = [MONDAY + gap * (run + chance.random() / 2) for run in range(13)]
    baseline = Baseline.fit(zip(times, jitter([1000] * 12), strict=False))
    assert [baseline.judge(times[-1], value).status for value in (1010, 500)] == ["ok", "break"]


def test_retries_moments_apart_do_not_hide_the_week():
    history = [(at + timedelta(seconds=20 * retry), value) for at, value in weeks(5) for retry in range(3)]
    assert [Baseline.fit(history).judge(MONDAY + day * DAY, 150).status for day in (40, 36)] == [
        "ok",
        "break",
    ]


@pytest.mark.parametrize(
    "draw",
    [
        lambda chance, at: chance.gauss(1000, 100),
        lambda chance, at: round(office(at) * chance.gauss(1, 0.08)),
        lambda chance, at: round(1000 * math.exp(chance.gauss(0, 0.7))),
        lambda chance, at: sum(chance.random() < 0.05 for _ in range(100)),
        lambda chance, at: chance.uniform(0.05, 0.4),
    ],
    ids=["normal", "weekly", "skewed", "small counts", "noisy share"],
)
def test_healthy_noise_almost_never_breaks(draw):
    chance = random.Random(7)
    history = [(at, draw(chance, at)) for at, _ in daily([0] * 250)]
    baseline = Baseline.fit(history)
    assert sum(baseline.judge(at, value).status == "break" for at, value in history) <= 1
