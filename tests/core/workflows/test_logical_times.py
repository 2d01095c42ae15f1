"""Checks for other times than the present: backfills, and times that lie ahead."""

import json
from datetime import datetime, timedelta, timezone

import pytest

import dw_core
from dw_core.runtime import submit
from tests.support.shop import DUPLICATES

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
MONDAY = datetime(2026, 3, 2, tzinfo=timezone.utc)
FAR = datetime(2062, 1, 1, tzinfo=timezone.utc)


def add_times(shop, **window):
    shop.build(
        "create or replace table orders as select range as order_id,"
        " timestamp '2026-01-01' + to_minutes(range * 20) as made_at from range(5000)"
    )
    shop.configure(table={"window": {"column": "made_at", **window}, "values": "off"})


def is_recent(shop):
    return shop.gate(checked_within=HOUR) == "clear"


def test_a_backfill_of_an_old_window_is_no_recent_check(shop):
    add_times(shop)
    assert shop.dw("check", "main.orders", "--from", "2026-01-05", "--to", "2026-01-06").status == 0
    assert shop.dw("gate", "main.orders", "--checked-within", "1h").status == 2


@pytest.mark.parametrize(
    ("settings", "days", "start", "length", "at", "counts"),
    [
        ({}, None, MONDAY - DAY, DAY, None, True),
        ({}, None, MONDAY - 2 * DAY, DAY, None, False),
        ({}, None, MONDAY - 9 * DAY, DAY, MONDAY + 6 * HOUR, False),
        ({"delay": "1d"}, None, MONDAY - 2 * DAY, DAY, None, True),
        ({}, ["mon", "tue", "wed", "thu", "fri"], MONDAY - 3 * DAY, DAY, None, True),
        ({"length": "1h"}, None, MONDAY + 4 * HOUR, HOUR, None, True),
        ({"length": "1h"}, None, MONDAY + HOUR, HOUR, None, False),
        ({"length": "1h"}, None, MONDAY - DAY, DAY, None, True),
    ],
)
def test_a_window_counts_as_recent_until_the_next_is_due(shop, settings, days, start, length, at, counts):
    add_times(shop, **settings)
    if days:
        shop.configure(table={"days": days})
    assert shop.check(window=dw_core.Window(start, start + length), at=at).incident is None
    assert is_recent(shop) is counts


def test_a_window_of_years_ago_that_is_checked_for_today_is_still_shown(shop):
    add_times(shop)
    shop.check(window=dw_core.Window(MONDAY - 900 * DAY, MONDAY - 899 * DAY), at=shop.now)
    (status,) = json.loads(shop.dw("status", "--json").out)["tables"]
    assert status["outcome"] == "fail"


@pytest.mark.parametrize(("behind", "counts"), [(6 * HOUR, True), (400 * DAY, False)])
def test_a_whole_table_counts_unless_it_is_judged_as_of_long_ago(shop, behind, counts):
    shop.check(at=shop.now - behind)
    assert is_recent(shop) is counts


@pytest.mark.parametrize("zero", [timedelta(0), 0])
def test_zero_is_a_limit(shop, zero):
    shop.check()
    shop.wait(seconds=1)
    assert shop.gate(checked_within=zero) == "unknown"
    assert shop.dw("gate", "main.orders", "--checked-within", "0s").status == 2


@pytest.mark.parametrize(
    "limit",
    [
        {"checked_since": datetime(2026, 3, 1)},
        {"checked_since": MONDAY.date()},
        {"checked_within": 3600},
        {"checked_within": -HOUR},
    ],
)
def test_a_limit_that_is_no_time_is_refused_by_name(shop, limit):
    with pytest.raises(dw_core.DwError, match=f"{next(iter(limit))} is"):
        shop.gate(**limit)


@pytest.mark.parametrize(
    "command",
    [
        ("check", "main.orders", "--at", "2062-01-01"),
        ("check", "main.*", "--from", "2062-01-01", "--to", "2062-01-02"),
        ("record", "main.orders", "match_rate", "1", "--at", "2062-01-01"),
    ],
)
def test_a_time_years_ahead_is_refused_and_leaves_no_trace(shop, command):
    shop.dw("check", "main.orders")
    before = shop.dw("status", "--json").out
    refused = shop.dw(*command)
    assert (refused.status, shop.dw("status", "--json").out) == (2, before)
    assert "is over a year ahead" in refused.err


@pytest.fixture(params=["weeks ahead", "years ahead, as the release allowed"])
def check_ahead(request, shop, monkeypatch):
    def run():
        if request.param == "weeks ahead":
            return shop.check(at=shop.now + 60 * DAY)
        with monkeypatch.context() as patch:
            patch.setattr(submit, "FURTHEST_AHEAD", 36500 * DAY, raising=False)
            return shop.check(at=FAR)

    return run


def test_after_a_run_in_the_future_a_table_still_learns_its_shape(shop, check_ahead):
    shop.run_days(1)
    check_ahead()
    shop.build("alter table orders drop amount")
    shop.decide(shop.check().incident, "accept")
    shop.wait(days=1)
    assert shop.check().incident is None

    shop.build("alter table orders drop amount", "alter table orders add note text default 'none'")
    shop.run_days(16)
    shop.build("alter table orders drop amount")
    assert shop.check().outcome == "fail"
    (status,) = json.loads(shop.dw("status", "--json").out)["tables"]
    assert status["outcome"] == "fail"


@pytest.mark.parametrize("checked_again", [False, True])
def test_a_failure_in_the_future_is_verified_in_the_present(shop, check_ahead, checked_again):
    shop.configure(table={"freshness": {"column": "made_at", "max_age": "3d"}})
    stamp = f"alter table orders add made_at timestamp default timestamp '{shop.now:%F}'"
    shop.build(stamp)
    shop.run_days(1)
    ahead = check_ahead()
    if checked_again:
        shop.build(stamp, DUPLICATES)
        shop.check()
        shop.build(stamp)
    shop.decide(ahead.incident)
    # A time only weeks ahead may be meant, so it stands until a check of the present has followed.
    is_proved = checked_again or ahead.at == FAR
    assert dw_core.verify(shop.project, ahead.incident).state == ("resolved" if is_proved else "open")
