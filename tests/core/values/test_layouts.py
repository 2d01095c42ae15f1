"""Tables as they really load: late, in place, by the hour, as a rolling window, or hardly at all."""

from datetime import timedelta

import pytest

import dw_core
from tests.support.orders import Orders, failures, result_of

CENTS = "update orders set amount = amount * 100 where NEW"


def found_by(orders):
    return " ".join(result.detail for result in orders.check().results)


@pytest.mark.parametrize(
    ("columns", "choice"),
    [
        ({"created_at": None}, "all rows count as new, as the table has no time column"),
        ({"born_on": "date '1980-01-01' + range::int", "due_on": "$day + 30"}, "found by created_at"),
        ({"updated_at": "$day::timestamp", "shipped_at": "null::timestamp"}, "found by created_at"),
        ({"_loaded_at": "$day::timestamp + interval 27 hour"}, "found by _loaded_at"),
        ({"_loaded_at": "timestamp '2026-05-04 03:00'"}, "found by created_at"),
        ({"created_at": None, "updated_at": "$day::timestamp"}, "found by updated_at"),
        ({"created_at": None, "ordered_on": "$day"}, "found by ordered_on"),
        ({"created_at": "($day::timestamp + interval 9 hour)::timestamptz"}, "found by created_at"),
    ],
)
def test_the_time_column_is_worked_out(tmp_path, columns, choice):
    assert choice in found_by(Orders(tmp_path, days=35, rows=30, **columns))


@pytest.mark.parametrize(
    ("setting", "choice"), [("all", "all rows count as new"), ("PAID_AT", "found by paid_at")]
)
def test_the_user_can_overrule_it(tmp_path, setting, choice):
    orders = Orders(tmp_path, rows=30, paid_at="$day::timestamp")
    assert "created_at" in found_by(orders)
    orders.configure(new_rows=setting)
    assert f"{choice}, as dw.yml says so" in found_by(orders)


@pytest.mark.parametrize(
    ("setting", "error"), [("craeted_at", 'Did you mean "created_at"'), ("amount", "times")]
)
def test_a_wrong_column_is_an_error_with_its_remedy(tmp_path, setting, error):
    orders = Orders(tmp_path, days=3)
    orders.configure(new_rows=setting)
    report = orders.check()
    assert (report.outcome, error in report.summary) == ("error", True)


def test_a_young_table_is_found_to_grow_once_it_has(tmp_path):
    orders = Orders(tmp_path, days=1)
    assert "all rows count as new" in found_by(orders)
    assert "found by created_at" in result_of(orders.run_days(9), "new_rows").detail
    orders.load(CENTS)
    assert failures(orders.check())[0].column == "amount"


def test_checking_twice_is_no_missing_load_but_a_day_without_one_is(tmp_path):
    orders = Orders(tmp_path)
    orders.run_days(3)
    for hours in (0, 1, 5, 9):
        orders.now += timedelta(hours=hours)
        assert failures(orders.check()) == []
    orders.run_days(1)
    orders.skip_day()
    assert "has 0 rows of 8 May" in failures(orders.check())[0].detail


def test_a_rebuild_that_adds_no_rows_is_judged_too(tmp_path):
    orders = Orders(tmp_path)
    orders.check()
    orders.now += timedelta(hours=4)
    orders.sql("update orders set email = '' where NEW")
    assert "email is blank" in failures(orders.check())[0].detail


def test_rows_that_mature_in_place_hold_nothing_and_a_fault_among_them_does(tmp_path):
    orders = Orders(
        tmp_path, status="'placed'", shipped_at="null::timestamp", carrier="null::text", paid="0.0::double"
    )
    ship = (
        "update orders set status = 'shipped', shipped_at = created_at + interval 20 hour, carrier = 'post',"
        " paid = amount where not NEW"
    )
    orders.sql(ship)
    assert failures(orders.check()) == []
    orders.run_days(10, ship)
    orders.load(ship, CENTS)
    assert [failure.column for failure in failures(orders.check())] == ["amount"]


def test_a_column_that_is_filled_in_a_day_later_holds_nothing(tmp_path):
    orders, rate = Orders(tmp_path, stars="null::int"), "update orders set stars = 1 + id % 5 where not NEW"
    orders.sql(rate)
    assert result_of(orders.check(), "values").outcome == "warn"
    assert result_of(orders.run_days(9, rate), "values").outcome == "pass"


def test_batches_that_are_stamped_at_about_the_same_time_each_night_hold_nothing(tmp_path):
    stamp = "$day::timestamp + interval 26 hour + to_minutes((hash($number) % 20)::int)"
    orders = Orders(tmp_path, loaded_at=stamp)
    for skipped in (0, 1, 3, 0, 2):
        for _ in range(skipped):
            orders.load()
        assert result_of(orders.run_days(1), "new_rows").outcome == "pass"


def test_a_load_that_comes_with_the_next_one_makes_up_for_itself(tmp_path):
    orders = Orders(tmp_path, loaded_at="$day::timestamp + interval 26 hour")
    orders.run_days(1)
    orders.load("update orders set loaded_at = loaded_at + interval 1 day where NEW")
    assert result_of(orders.run_days(1), "new_rows").outcome == "warn"


def test_times_that_are_all_at_midnight_are_days(tmp_path):
    orders = Orders(tmp_path, created_at="$day::timestamp")
    orders.load(CENTS)
    assert "rows of 4 May" in failures(orders.check())[0].detail


def test_rows_that_are_too_alike_to_sample_are_judged_all_the_same(tmp_path):
    orders = Orders(
        tmp_path, days=12, rows=9000, created_at="$day", customer_id=None, email=None, quantity=None
    )
    orders.sql("alter table orders drop id")
    orders.sql("update orders set amount = 0 where created_at = '2026-04-10'")
    orders.sql("update orders set amount = 0.5 where created_at = '2026-04-10' and region = 'east'")
    assert "amount" in result_of(orders.check(), "values").detail


def test_a_sum_of_huge_decimals_does_not_overflow(tmp_path):
    orders = Orders(tmp_path, days=12, rows=30, units=f"{'9' * 38}::decimal(38, 0)")
    assert result_of(orders.run_days(2), "values").outcome == "pass"


def test_late_rows_are_no_fault(tmp_path):
    orders = Orders(
        tmp_path,
        created_at="$day::timestamp + to_seconds(hash(range) % 86400) - to_days((range % 9 // 6 * 2)::int)",
    )
    assert result_of(orders.run_days(12), "old_rows").outcome == "pass"


def test_a_table_that_keeps_its_last_days_loses_no_rows(tmp_path):
    orders = Orders(tmp_path, days=14)
    expire = "delete from orders where created_at::date <= (select max(created_at)::date - 14 from orders)"
    assert result_of(orders.run_days(10, expire), "old_rows").outcome == "pass"


def test_a_table_whose_old_rows_are_replaced_is_then_judged_whole(tmp_path):
    orders = Orders(
        tmp_path,
        days=1,
        created_at="$day::timestamp - to_days((hash(range, $number) % 60 + range // 299 * 400)::int)",
    )
    orders.check()
    orders.run_days(8, "delete from orders where not NEW")
    orders.load("delete from orders where not NEW", CENTS)
    assert failures(orders.check())[0].column == "amount"


def test_a_dimension_that_hardly_grows_is_judged_whole_as_well(tmp_path):
    orders = Orders(tmp_path, days=200, rows=3)
    orders.run_days(8)
    orders.load("update orders set region = 'N' where region = 'north'")
    assert "in the table's" in failures(orders.check())[0].detail


def test_a_table_with_a_row_for_each_month_is_judged_whole(tmp_path):
    orders = Orders(tmp_path, days=44, rows=30, created_at=None, month="date_trunc('month', $day)::date")
    for _ in range(9):
        orders.skip_day()
        report = orders.check()
    assert result_of(report, "values").outcome == "pass"
    orders.skip_day()
    orders.sql("update orders set email = ''")
    assert "email is blank in 100% of the table's" in failures(orders.check())[0].detail


def test_an_edit_to_a_tiny_lookup_holds_nothing(tmp_path):
    orders = Orders(tmp_path, days=1, rows=6, created_at=None)
    for _ in range(9):
        orders.skip_day()
        orders.check()
    orders.sql("update orders set region = 'west', amount = amount * 2 where id = 1")
    assert failures(orders.check()) == []


def test_hourly_loads_with_a_quiet_night_hold_nothing(tmp_path):
    region = "case when hour(created_at) < 6 then 'east' else ['north', 'south', 'east'][range % 3 + 1] end"
    orders = Orders(tmp_path, days=24, rows=1000, region=region)
    orders.sql("alter table orders rename to everything", "create table orders as from everything limit 0")
    end = orders.now - timedelta(hours=6)
    for hours in range(72, -1, -3):
        orders.now = end - timedelta(hours=hours)
        orders.sql(
            f"create or replace table orders as from everything where created_at < '{orders.now:%F %T}'"
        )
        assert [each.detail for each in failures(orders.check()) if each.check != "row_count"] == []


def test_a_date_that_is_not_over_is_judged_again_once_it_is(tmp_path):
    orders = Orders(tmp_path, created_at=None, ordered_on="$day")
    orders.load("delete from orders where NEW and id % 4 > 0")
    orders.now -= timedelta(days=1)
    assert failures(orders.check()) == []
    orders.sql(
        "insert into orders select orders.* replace (id + n as id,"
        " customer_id + n as customer_id, null as amount)"
        " from orders, range(1, 4) t(n) where NEW"
    )
    orders.now += timedelta(days=1)
    assert "amount is NULL in 7" in failures(orders.check())[0].detail


def test_a_row_in_the_future_does_not_make_the_others_old(tmp_path):
    orders = Orders(tmp_path)
    orders.sql("update orders set created_at = '2099-01-01' where id = 5")
    orders.check()
    orders.load(CENTS)
    assert failures(orders.check())[0].check == "values"


def test_a_backfill_leaves_the_present_alone(tmp_path):
    orders = Orders(tmp_path)
    orders.run_days(4)
    assert failures(orders.check(at=orders.now - timedelta(days=10))) == []
    orders.load(CENTS, rows=298)
    assert "298 rows of 8 May" in dw_core.describe(failures(orders.check())[0])
