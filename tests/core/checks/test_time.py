"""Freshness and windows."""

from datetime import date, datetime, timedelta

import pytest

from dw_core import DwError, Window
from dw_core.checks.windows import window_to_check
from tests.support.judging import Judged


def utc(text):
    return datetime.fromisoformat(f"{text}+00:00")


def freshness(newest, at, max_age, *, zone=None, window=None, rows=10, **settings):
    table = Judged(freshness={"column": "t", "max_age": max_age, "timezone": zone}, **settings)
    table.at = utc(at)
    result = table.run(newest=newest, rows=rows, window=window)["freshness t"]
    return result.outcome, result.value and result.value / 3600


def test_a_date_covers_its_whole_day():
    assert freshness(date(2026, 5, 4), "2026-05-05 20:00", "24h") == ("pass", 20)
    assert freshness(date(2026, 5, 5), "2026-05-05 20:00", "1h") == ("pass", 0)


def test_a_local_timestamp_is_read_in_its_column_s_zone():
    nine = datetime(2026, 3, 2, 9)
    assert freshness(nine, "2026-03-02 08:00", "6h", zone="Asia/Tokyo") == ("fail", 8)
    assert freshness(nine, "2026-03-02 08:00", "6h") == ("warn", -1)


def test_no_newest_time_is_never_fresh():
    assert freshness(None, "2026-03-02 08:00", "6h", allow_empty=True) == ("fail", None)
    assert freshness(None, "2026-03-02 08:00", "6h", allow_empty=True, rows=0) == ("skipped", None)


def test_an_old_window_is_fresh_if_its_rows_reach_its_end():
    day = Window(utc("2026-01-01 00:00"), utc("2026-01-02 00:00"))
    assert freshness(utc("2026-01-01 23:00"), "2026-03-02 08:00", "6h", window=day) == ("pass", 1)
    assert freshness(utc("2026-01-01 10:00"), "2026-03-02 08:00", "6h", window=day) == ("fail", 14)


@pytest.mark.parametrize(
    ("window", "zone", "start", "end"),
    [
        ("t", "UTC", "2026-03-08 00:00", "2026-03-09 00:00"),
        ("t", "America/New_York", "2026-03-08 05:00", "2026-03-09 04:00"),
        ({"column": "t", "length": "1h"}, "UTC", "2026-03-09 13:00", "2026-03-09 14:00"),
        ({"column": "t", "length": "7d"}, "UTC", "2026-03-02 00:00", "2026-03-09 00:00"),
    ],
)
def test_the_default_window_is_the_last_whole_period(window, zone, start, end):
    found = window_to_check(Judged(window=window).settings, None, utc("2026-03-09 14:20"), zone)
    assert found == Window(utc(start), utc(end))


def test_a_table_with_no_window_column_is_checked_whole():
    day = Window(utc("2026-01-01 00:00"), utc("2026-01-02 00:00"))
    assert window_to_check(Judged().settings, day, day.end, "UTC") is None


@pytest.mark.parametrize(
    ("hours", "other", "shared"),
    [(24, 23, True), (24, 25, True), (28 * 24, 31 * 24, True), (24, 1, False), (24, 48, False)],
)
def test_row_counts_share_a_history_only_between_windows_of_like_length(hours, other, shared):
    table = Judged(window="t")
    first, second = (
        table.run(window=Window(table.at - timedelta(hours=n), table.at), null_rates={"id": 0.0})
        for n in (hours, other)
    )
    assert (first["row_count"].series == second["row_count"].series) is shared
    assert first["null_rate id"].series == second["null_rate id"].series


def test_a_window_needs_zones_and_a_length():
    with pytest.raises(DwError, match="no time zone"):
        Window(datetime(2026, 1, 1), utc("2026-01-02 00:00"))
    with pytest.raises(DwError, match="is empty"):
        Window(utc("2026-01-02 00:00"), utc("2026-01-02 00:00"))
