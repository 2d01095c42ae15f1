"""Settings, bad input, and what holds for every verdict."""

import math
import random
import subprocess
import sys
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dw_core.baselines import Baseline, Verdict
from dw_core.baselines.history import LOOKBACK
from dw_core.errors import DwError
from tests.support.series import DAY, MONDAY, daily, jitter, status, statuses, weeks

FLAT = daily([1000] * 20)


@pytest.mark.parametrize("points", [0, 2, 6])
def test_too_little_history_is_learning_and_says_how_far_it_is(points):
    verdict = Baseline.fit(FLAT[:points]).judge(MONDAY + 30 * DAY, 5)
    assert verdict == Verdict("learning", None, None, None, f"learning, {points} of 7")


def test_a_backfill_is_judged_on_the_points_before_it():
    assert Baseline.fit(FLAT).judge(MONDAY + 3 * DAY, 5).basis == "learning, 3 of 7"


def test_a_time_given_twice_counts_once():
    assert Baseline.fit(FLAT[:3] * 4).judge(MONDAY + 9 * DAY, 5).basis == "learning, 3 of 7"


def test_only_moves_in_the_chosen_direction_count():
    assert statuses(FLAT, 2000, 500, direction="down") == ["ok", "break"]
    assert statuses(FLAT, 2000, 500, direction="up") == ["break", "ok"]
    assert Baseline.fit(FLAT, direction="down").judge(MONDAY + 20 * DAY, 1000).high is None


def test_sensitivity_scales_the_band():
    assert [status(FLAT, 1100, sensitivity=s) for s in ("low", "normal", "high")] == ["ok", "warn", "break"]


@pytest.mark.parametrize("least", [{"min_change": 500}, {"min_relative_change": 0.5}])
def test_a_move_under_the_minimum_neither_warns_nor_breaks(least):
    assert statuses(FLAT, 510, 1490, 490, **least) == ["ok", "ok", "break"]


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf])
def test_what_is_not_a_number_breaks_and_is_never_learned(value):
    assert [status(history, value, direction="down") for history in (FLAT, FLAT[:2])] == ["break", "break"]
    assert statuses(daily([1000, value] * 10), 1000, 100) == ["ok", "break"]


@pytest.mark.parametrize(
    ("setting", "remedy"),
    [
        ({"holidays": "Atlantis"}, 'country code such as "US"'),
        ({"holidays": "US-ZZ"}, "NY"),
        ({"timezone": "Mars/Olympus"}, "Europe/Berlin"),
        ({"timezone": ""}, "Europe/Berlin"),
        ({"kind": "total"}, '"count" or "share"'),
        ({"direction": "left"}, '"up" or "down"'),
        ({"sensitivity": "max"}, '"normal" or "high"'),
        ({"min_change": -1}, "0 or more"),
        ({"min_relative_change": math.nan}, "0 or more"),
        ({"accepted": [datetime(2026, 3, 2)]}, "has no zone"),
    ],
)
def test_a_bad_setting_is_refused_with_the_remedy(setting, remedy):
    with pytest.raises(ValueError, match=remedy) as raised:
        Baseline.fit([], **setting)
    assert isinstance(raised.value, DwError)


def test_a_time_without_a_zone_is_refused():
    with pytest.raises(ValueError, match="has no zone"):
        Baseline.fit([*FLAT, (datetime(2026, 3, 2), 1)])
    with pytest.raises(ValueError, match="has no zone"):
        Baseline.fit(FLAT).judge(datetime(2026, 4, 2), 1)


def test_the_order_of_the_history_does_not_matter():
    history, at = weeks(6), MONDAY + 42 * DAY
    shuffled = random.Random(0).sample(history, len(history))
    assert Baseline.fit(shuffled).judge(at, 900) == Baseline.fit(history).judge(at, 900)


def test_history_older_than_the_lookback_does_not_matter():
    history, at = daily(jitter([5] * 300 + [1000] * 100)), MONDAY + 400 * DAY
    recent = [point for point in history if point[0] >= at - LOOKBACK]
    assert Baseline.fit(history).judge(at, 900) == Baseline.fit(recent).judge(at, 900)


def test_holidays_are_imported_only_when_asked_for():
    code = "import sys, dw_core.baselines as b; b.Baseline.fit([]); sys.exit('holidays' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@st.composite
def histories(draw):
    numbers = draw(st.sampled_from([st.floats(0, 1), st.integers(0, 50), st.floats(0, 1e9), st.floats()]))
    values = draw(st.lists(numbers, min_size=7, max_size=40))
    if draw(st.booleans()):
        values.sort()
    gaps = draw(st.lists(st.sampled_from([1e-6, 1, 3600, 86400, 86400 * 31]), min_size=1, max_size=4))
    at, history = draw(st.sampled_from([MONDAY, MONDAY.replace(month=12, day=20)])), []
    for n, value in enumerate(values):
        history.append((at, value))
        at += timedelta(seconds=gaps[n % len(gaps)])
    accepted = [time for time, _ in draw(st.lists(st.sampled_from(history), max_size=8))]
    return history, accepted, at + draw(st.sampled_from([0, 1, 500])) * DAY, draw(numbers)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(histories(), st.sampled_from([None, "count", "share"]), st.sampled_from([None, "US"]))
def test_any_history_gives_a_finite_band_that_agrees_with_the_status(case, kind, country):
    history, accepted, at, value = case
    verdict = Baseline.fit(history, country, kind=kind, accepted=accepted).judge(at, value, rows=100)
    assert verdict.basis
    if verdict.expected is not None:
        assert -math.inf < verdict.low <= verdict.expected <= verdict.high < math.inf
        assert (verdict.status != "break") == (verdict.low <= value <= verdict.high)
