"""Holidays and the ends of months."""

from datetime import datetime, timezone

import pytest

from dw_core.baselines import Baseline
from tests.support.series import DAY, MONDAY, daily, jitter, status, weeks


def on(month, day):
    return datetime(2026, month, day, 6, tzinfo=timezone.utc)


def weeks_before(at):
    return weeks(8, at - 56 * DAY)


MEMORIAL_DAY = on(5, 25)


def test_a_holiday_may_be_as_quiet_as_a_weekend_or_as_busy_as_ever():
    baseline = Baseline.fit(weeks_before(MEMORIAL_DAY), "US")
    seen = [baseline.judge(MEMORIAL_DAY, value).status for value in (150, 1000, 0, 3000)]
    assert seen == ["ok", "ok", "break", "break"]
    assert "Memorial Day" in baseline.judge(MEMORIAL_DAY, 150).basis


@pytest.mark.parametrize("country", [None, "JP"])
def test_another_countrys_holiday_is_no_excuse(country):
    assert status(weeks_before(MEMORIAL_DAY), 150, holidays=country) == "break"


def test_a_region_has_its_own_holidays():
    history = weeks_before(on(6, 4))  # Corpus Christi
    assert [status(history, 150, holidays=code) for code in ("DE-BY", "de-by", "DE")] == ["ok", "ok", "break"]


def test_the_run_after_a_holiday_may_be_loading_it():
    assert status(weeks_before(MEMORIAL_DAY + DAY), 150, holidays="US") == "ok"


def test_a_quiet_holiday_does_not_excuse_the_next_monday():
    history = [(at, 150 if at == MEMORIAL_DAY else value) for at, value in weeks_before(on(6, 1))]
    assert status(history, 150, holidays="US") == "break"


def test_an_accepted_holiday_excuses_the_next_one():
    history = [(at, 0 if at == MEMORIAL_DAY else value) for at, value in weeks_before(on(6, 19))]
    assert status(history, 0, holidays="US", accepted=[MEMORIAL_DAY]) == "ok"


def test_a_holiday_is_no_excuse_for_nulls():
    assert status(daily([0.003] * 30, MEMORIAL_DAY - 30 * DAY), 0.04, holidays="US") == "break"


def test_without_a_calendar_the_turn_of_the_year_gets_a_little_room():
    assert status(weeks_before(on(12, 29)), 780) == "warn"
    assert status(weeks_before(on(12, 29)), 150) == "break"
    assert status(weeks_before(on(12, 15)), 780) == "break"


def spiking(until, busy):
    times = [MONDAY + day * DAY for day in range((until - MONDAY).days)]
    return daily(jitter(3000 if busy(at) else 1000 for at in times))


def last_of_month(at):
    return (at + DAY).day == 1


def test_one_month_end_is_enough_to_allow_the_next():
    assert status(spiking(on(4, 30), last_of_month), 3000, accepted=[on(3, 31)]) == "ok"
    assert status(spiking(on(4, 22), last_of_month), 3000, accepted=[on(3, 31)]) == "break"


def test_after_two_month_ends_the_spike_is_expected_and_its_absence_warns():
    baseline = Baseline.fit(spiking(on(5, 31), last_of_month))
    assert [baseline.judge(on(5, 31), v).status for v in (3000, 1000, 9000)] == ["ok", "warn", "break"]
    assert baseline.judge(on(5, 31), 3000).expected == pytest.approx(3000, rel=0.05)


def test_a_month_may_close_on_its_last_working_day():
    closings = {on(3, 31), on(4, 30)}
    assert status(spiking(on(5, 29), closings.__contains__), 3000) == "ok"


def test_any_day_of_the_month_is_learned_after_two_months():
    assert status(spiking(on(4, 15), lambda at: at.day == 15), 3000) == "break"
    assert status(spiking(on(5, 15), lambda at: at.day == 15), 3000) == "ok"
