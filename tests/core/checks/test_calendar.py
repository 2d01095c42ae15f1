"""Months, delays and days off."""

from datetime import date, datetime, timedelta

import pytest

from dw_core import Window
from dw_core.checks.windows import window_to_check
from dw_core.config.tables import TableSettings
from dw_core.config.values import parse_duration
from tests.support.judging import Judged

WEEKDAYS = ["mon", "tue", "wed", "thu", "fri"]
DAY = timedelta(days=1)


def utc(text):
    return datetime.fromisoformat(f"{text}+00:00" if " " in text else f"{text} 00:00+00:00")


def window(text):
    return Window(*map(utc, text.split(" to ")))


@pytest.mark.parametrize(
    ("length", "delay", "zone", "at", "expected"),
    [
        ("1d", "1d", "UTC", "2026-05-05 06:00", "2026-05-03 to 2026-05-04"),
        ("1d", "6h", "UTC", "2026-05-05 05:59", "2026-05-03 to 2026-05-04"),
        ("1d", "6h", "UTC", "2026-05-05 06:00", "2026-05-04 to 2026-05-05"),
        ("1d", "1d", "Europe/Oslo", "2026-03-29 22:00", "2026-03-27 23:00 to 2026-03-28 23:00"),
        ("1h", "90m", "UTC", "2026-05-05 06:00", "2026-05-05 03:00 to 2026-05-05 04:00"),
        ("1 month", None, "UTC", "2024-03-31 12:00", "2024-02-01 to 2024-03-01"),
        ("1 month", "5d", "UTC", "2026-01-05 12:00", "2025-11-01 to 2025-12-01"),
        ("1 month", "1 month", "UTC", "2026-03-31 12:00", "2026-01-01 to 2026-02-01"),
        ("1 month", None, "Europe/Oslo", "2026-03-31 22:00", "2026-02-28 23:00 to 2026-03-31 22:00"),
        ("1 quarter", None, "UTC", "2026-05-05", "2026-01-01 to 2026-04-01"),
        ("1 year", None, "UTC", "2024-02-29", "2023-01-01 to 2024-01-01"),
    ],
)
def test_the_default_window_is_the_last_whole_period_that_is_due(length, delay, zone, at, expected):
    settings = TableSettings(window={"column": "t", "length": length, "delay": delay})
    read_again = TableSettings(**settings.model_dump(exclude_unset=True))
    assert window_to_check(read_again, None, utc(at), zone) == window(expected)


@pytest.mark.parametrize(
    ("length", "delay", "given", "expected"),
    [
        ("1d", "1d", "2026-05-04 to 2026-05-05", "2026-05-03 to 2026-05-04"),
        ("1d", "2h", "2026-05-04 to 2026-05-05", "2026-05-03 to 2026-05-04"),
        ("1d", "1d", "2026-04-05 to 2026-05-05", "2026-04-04 to 2026-05-04"),
        ("1d", "2h", "2026-05-05 05:00 to 2026-05-05 06:00", "2026-05-05 03:00 to 2026-05-05 04:00"),
        ("1d", "1d", "2026-03-28 23:00 to 2026-03-29 22:00", "2026-03-27 23:00 to 2026-03-28 23:00"),
        ("1 month", "1d", "2026-03-01 to 2026-04-01", "2026-02-01 to 2026-03-01"),
    ],
)
def test_a_run_s_window_is_moved_back_until_it_is_due_and_only_once(length, delay, given, expected):
    settings = TableSettings(window={"column": "t", "length": length, "delay": delay})
    at = window(given).end
    assert window_to_check(settings, window(given), at, "Europe/Oslo") == window(expected)
    assert window_to_check(settings, window(expected), at, "Europe/Oslo") == window(expected)


@pytest.mark.parametrize("text", ["1M", "3 M", "1M 2d"])
def test_a_capital_m_is_ambiguous(text):
    with pytest.raises(ValueError, match="ambiguous"):
        parse_duration(text)
    with pytest.raises(ValueError, match="ambiguous"):
        TableSettings(window={"column": "t", "length": text})


def test_minutes_that_cannot_be_months_are_read_and_months_are_no_duration():
    assert {parse_duration(text) for text in ("90m", "90 MIN", "1H 30M")} == {timedelta(minutes=90)}
    with pytest.raises(ValueError, match="31d"):
        parse_duration("1 month")


@pytest.mark.parametrize(
    ("newest", "at", "zone", "outcome", "hours"),
    [
        (utc("2026-05-01 18:00"), "2026-05-04 06:00", "UTC", "pass", 12),
        (utc("2026-05-01 18:00"), "2026-05-05 06:00", "UTC", "fail", 36),
        (utc("2026-04-30 18:00"), "2026-05-03 06:00", "UTC", "fail", 30),
        (utc("2026-03-27 17:00"), "2026-03-30 04:00", "Europe/Oslo", "pass", 12),
        (date(2026, 5, 1), "2026-05-04 06:00", "UTC", "pass", 6),
    ],
)
def test_a_table_does_not_age_on_days_off(newest, at, zone, outcome, hours):
    table = Judged(days=WEEKDAYS, freshness={"column": "t", "max_age": "24h"})
    table.at = utc(at)
    result = table.run(newest=newest, timezone=zone)["freshness t"]
    assert (result.outcome, result.value / 3600) == (outcome, hours)


@pytest.mark.parametrize(
    ("span", "outcomes"),
    [
        ("2026-05-03 to 2026-05-04", ("pass", "skipped")),
        ("2026-05-02 to 2026-05-04", ("pass", "skipped")),
        ("2026-05-03 06:00 to 2026-05-04 06:00", ("pass", "skipped")),
        ("2026-05-01 to 2026-05-02", ("fail", "fail")),
        ("2026-05-02 to 2026-05-05", ("fail", "fail")),
    ],
)
def test_a_window_may_be_empty_if_all_its_days_are_off(span, outcomes):
    table = Judged(days=WEEKDAYS, window="t", freshness={"column": "t", "max_age": "24h"})
    table.at = window(span).end
    results = table.run(rows=0, window=window(span))
    assert (results["row_count"].outcome, results["freshness t"].outcome) == outcomes


def grow(table, days, rows=10_000):
    """Load about 1,000 rows on each weekday, before its check. Returns the total and the outcomes."""
    outcomes = set()
    for number in range(days):
        if table.at.weekday() < 5:
            rows += 1000 + number * 37 % 50
        outcomes.add(table.outcome("row_count", rows=rows))
    return rows, outcomes


@pytest.mark.parametrize("first_day", range(7))
def test_a_total_may_stall_on_days_off(first_day):
    table = Judged(days=WEEKDAYS)
    table.at += first_day * DAY
    _, outcomes = grow(table, 45)
    assert "fail" not in outcomes


def test_a_day_off_excuses_neither_a_missed_load_nor_lost_rows():
    table = Judged(days=WEEKDAYS)
    rows, _ = grow(table, 32)
    assert [table.outcome("row_count", rows=rows) for _ in ("Friday", "Saturday")] == ["fail", "fail"]
    assert table.outcome("row_count", rows=0) == "fail"


def test_a_table_that_is_replaced_may_be_empty_on_a_day_off():
    table = Judged(days=WEEKDAYS)
    table.run(5)
    assert [table.outcome("row_count", rows=0) for _ in range(3)] == ["pass", "pass", "fail"]


def test_a_table_that_was_empty_on_friday_does_not_recover_on_saturday():
    table = Judged(days=WEEKDAYS)
    table.run(4)
    assert [table.outcome("row_count", rows=0) for _ in range(2)] == ["fail", "fail"]


@pytest.mark.parametrize(("rows", "outcome"), [(27_000, "pass"), (15_000, "fail")])
def test_a_month_that_was_checked_daily_leaves_room_for_the_next(rows, outcome):
    table = Judged(window={"column": "t", "length": "1 month"})
    table.run(30, rows=31_000, window=window("2026-02-01 to 2026-03-01"))
    for _ in range(5):
        assert table.outcome("row_count", rows=rows, window=window("2026-03-01 to 2026-04-01")) == outcome


@pytest.mark.parametrize("delay", [0, 2])
def test_a_window_s_rows_are_compared_with_the_day_that_they_belong_to(delay):
    table = Judged(window={"column": "t", "delay": f"{delay}d"})
    for number in range(43 + delay):
        day = window_to_check(table.settings, None, table.at, "UTC")
        rows = (300 if day.start.weekday() >= 5 else 1000) + number * 37 % 20
        result = table.run(rows=rows, window=day)["row_count"]
    assert day.start.weekday() == 6
    assert "Sundays" in result.detail
