"""What a baseline learns when a person accepts a value."""

import pytest

from dw_core.baselines import Baseline
from tests.support.series import DAY, MONDAY, daily, jitter, office, status, statuses, weeks

DAY_20 = [MONDAY + 20 * DAY]


def test_one_accepted_point_opens_the_new_level_and_leaves_the_old_one_open():
    history = daily([*jitter([1000] * 20), 300])
    assert statuses(history, 305, 1000, 600, 30, accepted=DAY_20) == ["ok", "ok", "break", "break"]
    assert (
        "accepted on 2026-03-22" in Baseline.fit(history, accepted=DAY_20).judge(DAY_20[0] + DAY, 305).basis
    )


def test_once_the_new_level_has_held_the_old_one_breaks():
    history = daily(jitter([1000] * 20 + [300] * 5))
    assert statuses(history, 300, 1000, accepted=DAY_20) == ["ok", "break"]


def test_once_a_one_off_has_passed_it_breaks_again():
    history = daily(jitter([1000] * 20 + [300] + [1000] * 4))
    assert statuses(history, 1000, 300, accepted=DAY_20) == ["ok", "break"]


@pytest.mark.parametrize("factor", [0.3, 4])
@pytest.mark.parametrize("first", [42, 46, 47])
def test_the_week_keeps_its_shape_at_the_new_level(factor, first):
    times = [MONDAY + day * DAY for day in range(first + 30)]
    values = jitter(office(at) * (factor if day >= first else 1) for day, at in enumerate(times))
    baseline = Baseline.fit(zip(times, values, strict=True), accepted=[times[first]])
    for at, value in zip(times[first + 1 :], values[first + 1 :], strict=True):
        assert [baseline.judge(at, v).status for v in (value, value / 2)] == ["ok", "break"]


def test_a_change_to_one_weekday_needs_accepting_once():
    history = weeks(14)
    saturdays = range(47, 98, 7)
    for day in saturdays:
        history[day] = (history[day][0], 600)
    baseline = Baseline.fit(history, accepted=[history[47][0]])
    assert "break" not in {baseline.judge(at, value).status for at, value in history[48:]}


def test_a_null_rate_can_be_accepted():
    history = daily([0] * 20 + [0.3])
    assert statuses(history, 0.31, 0, 0.6, kind="share", accepted=DAY_20) == ["ok", "ok", "break"]


def test_a_segment_that_is_gone_for_good_can_be_accepted():
    history = weeks(6) + daily([0] * 20, MONDAY + 42 * DAY)
    baseline = Baseline.fit(history, accepted=[history[42][0]])
    assert {baseline.judge(at, 0).status for at, _ in history[43:]} == {"ok"}


def test_an_accepted_time_that_is_not_in_the_history_changes_nothing():
    assert status(daily([1000] * 20), 300, accepted=[MONDAY - DAY]) == "break"
