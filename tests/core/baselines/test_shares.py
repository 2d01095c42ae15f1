"""Null rates and other shares."""

import random

import pytest

from dw_core.baselines import Baseline
from tests.support.series import DAY, MONDAY, daily, status, statuses


@pytest.mark.parametrize("settings", [{}, {"kind": "share", "min_change": 0.01}])
def test_a_full_column_may_gain_a_few_nulls_but_not_many(settings):
    assert statuses(daily([0] * 20), 0.001, 0.015, 0.063, **settings) == ["ok", "warn", "break"]


@pytest.mark.parametrize("runs", [7, 30])
@pytest.mark.parametrize(("usual", "faulty"), [(0.997, 0.937), (0.003, 0.063)])
def test_six_points_are_clear_near_either_end(usual, faulty, runs):
    chance = random.Random(3)
    history = daily(usual + chance.uniform(-0.001, 0.001) for _ in range(runs))
    assert statuses(history, usual, faulty, rows=2000) == ["ok", "break"]


def test_one_null_in_a_small_table_is_no_clear_move():
    history = daily([0] * 20)
    assert status(history, 1 / 40, kind="share", rows=40) == "ok"
    assert status(history, 12 / 40, kind="share", rows=40) == "break"
    assert status(history, 1 / 40, kind="share", rows=40_000) == "break"


def test_a_column_that_was_always_noisy_gets_a_wide_band():
    noisy = [0.01, 0.004, 0.06, 0.02, 0.003, 0.09, 0.015, 0.005, 0.04, 0.008] * 3
    assert statuses(daily(noisy), 0.08, 0.95, kind="share") == ["ok", "break"]


def test_spikes_that_keep_coming_are_no_fault_however_calm_the_runs_between():
    spiky = [0.05 if day % 8 == 3 else 0 for day in range(56)]
    assert status(daily(spiky), 0.05, kind="share") != "break"


@pytest.mark.parametrize("usual", [0, 1])
def test_the_band_of_a_share_stays_between_0_and_1(usual):
    verdict = Baseline.fit(daily([usual] * 10), kind="share").judge(MONDAY + 10 * DAY, usual)
    assert (verdict.status, verdict.expected) == ("ok", usual)
    assert 0 <= verdict.low < verdict.high <= 1


def test_a_ratio_that_looked_like_a_share_may_pass_1():
    assert status(daily([0.995, 0.999, 0.997] * 4), 1.002) == "ok"


def test_a_count_of_zeros_is_not_taken_for_a_share():
    assert statuses(daily([0] * 10), 1, 50, kind="count") == ["ok", "break"]
