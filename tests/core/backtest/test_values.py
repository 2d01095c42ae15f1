"""Replaying `new_rows` and `values`, and keeping their profiles for live checks."""

import json
from datetime import timedelta

import pytest

from dw_core.workflows.operating.backtest import forget
from tests.core.backtest.test_table import DAILY, ON_THE_20TH, TO, held, run

ORDERS = (
    "select d.range * 1000 + n.range as order_id, ['north', 'south'][n.range % 2 + 1] as region,"
    " 10.0 + (n.range * 7 + d.range) % 30 as amount,"
    " timestamp '2026-02-05' + to_days(d.range::int) + to_minutes(n.range * 7) as made_at"
    " from range({}, {}) d, range(205) n where n.range < 195 + d.range * 7 % 11"
)
IN_CENTS = "update orders set amount = amount * 100 where "
EITHER_WAY = pytest.mark.parametrize("settings", [{}, DAILY], ids=["whole", "window"])


@pytest.fixture
def shop(shop):
    """Twenty-five days up to the clock. Live checks do not read the past, as on a billed warehouse."""
    shop.sql(f"create or replace table orders as {ORDERS.format(0, 25)}")
    shop.configure(table={"learn_past": False})
    return shop


def load_a_day(shop):
    shop.sql(f"insert into orders {ORDERS.format(25, 26)}")
    shop.wait(days=1)


def checked(shop):
    return {result.check: result for result in shop.check().results}


@EITHER_WAY
def test_one_day_in_cents_is_held_in_each_kind_of_report(shop, settings):
    shop.configure(table=settings)
    shop.sql(IN_CENTS + ON_THE_20TH)
    found = json.loads(shop.dw("backtest", "orders", "--json", *TO).out)
    (hold,) = found["holds"]
    (reason,) = hold["results"]
    assert (hold["first"][:10], hold["periods"], reason["column"]) == ("2026-02-20", 1, "amount")
    checks = [series["check"] for series in found["series"]]
    assert [checks.count(name) for name in ("new_rows", "values", "old_rows")] == [1, 1, 0]

    shown = shop.dw("backtest", "orders", "--html", "report.html", *TO).out
    assert reason["detail"] in " ".join(shown.split())
    assert reason["detail"][:20] in (shop.folder / "report.html").read_text()
    assert ("`old_rows` cannot be replayed" in shown) == (not settings)


@pytest.mark.parametrize(("mode", "outcomes"), [("warn", {"warn"}), ("off", set())])
def test_values_can_be_made_to_warn_or_be_left_out(shop, mode, outcomes):
    shop.configure(table={"values": mode})
    shop.sql(IN_CENTS + ON_THE_20TH)
    found = run(shop, keep=True)
    assert not held(found)
    assert {
        result.outcome for result in found.replay.checks[15].results if result.check == "values"
    } == outcomes
    assert bool(found.keeping.profiles) == bool(outcomes)


def test_a_lasting_change_is_accepted_and_only_what_follows_it_is_kept(shop):
    shop.sql(IN_CENTS + "made_at >= '2026-02-17'")
    found = run(shop, keep=True)
    assert held(found) == [("2026-02-17 to 2026-02-19", ["values"])]
    assert found.replay.holds[0].accepted
    assert found.keeping.profiles == 10


@EITHER_WAY
@pytest.mark.parametrize(("fault", "outcome"), [("false", "pass"), ("made_at >= '2026-03-02'", "fail")])
def test_live_checks_learn_from_the_kept_profiles_and_go_on_after_them(shop, settings, fault, outcome):
    shop.configure(table=settings)
    shop.sql(IN_CENTS + ON_THE_20TH)
    assert run(shop, keep=True).keeping.profiles == 24
    load_a_day(shop)
    shop.sql(IN_CENTS + fault)
    results = checked(shop)
    assert (results["values"].outcome, results["new_rows"].value) == (outcome, 205)
    old_rows = [result.outcome for result in results.values() if result.check == "old_rows"]
    assert old_rows == ([] if settings else ["pass"])


def test_forgetting_deletes_the_kept_profiles(shop):
    run(shop, keep=True)
    forget(shop.project, "orders")
    assert checked(shop)["values"].outcome == "learning"


def test_kept_profiles_stop_short_of_a_live_check(shop):
    shop.check()
    assert run(shop, keep=True).keeping.profiles == 23
    load_a_day(shop)
    assert checked(shop)["values"].outcome == "pass"


def test_of_several_time_columns_it_takes_that_of_live_checks(shop):
    shop.sql(
        "create or replace table orders as select null::date as paid_on, *, made_at as sent_at from orders"
    )
    assert run(shop).history.source == "made_at"
    other = run(shop, keep=True, time_column="sent_at")
    assert (other.keeping.profiles, any("`new_rows: sent_at`" in note for note in other.notes)) == (0, True)
    shop.configure(table={"new_rows": "sent_at"})
    assert run(shop, keep=True).keeping.profiles == 25


def test_hours_go_by_a_timestamp_where_live_checks_go_by_a_date(shop):
    shop.sql(
        "create or replace table orders as select made_at::date as loaded_on, made_at as created_at"
        " from orders"
    )
    assert run(shop).history.source == "loaded_on"
    hourly = run(shop, every=timedelta(hours=1), start=shop.now - timedelta(days=2))
    assert hourly.history.source == "created_at"
