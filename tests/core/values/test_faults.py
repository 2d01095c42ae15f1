"""Wrong values in a table that nobody has configured, on its very first check."""

import re

import pytest

import dw_core
from tests.support.orders import Orders, failures, result_of

SOME = "hash(id) % 100 < 40"
FAULTS = {
    "update orders set amount = amount * 100 where NEW": (
        "amount is about 100 times its usual level in the 298 rows of 4 May$"
    ),
    "update orders set amount = amount / 100 where NEW": "amount is about 1/100 of its usual level",
    "update orders set amount = amount * 100 where NEW and region = 'east'": (
        "100 times its usual level in those of the 298 rows of 4 May that have one label in region"
    ),
    "update orders set amount = -amount where NEW": "amount is negative in 100% of",
    f"update orders set amount = 0 where NEW and {SOME}": r"amount is zero in .*, against 0% usually",
    f"update orders set amount = null where NEW and {SOME}": r"amount is NULL in \d\d% of",
    f"update orders set amount = 'nan' where NEW and {SOME}": "amount is NaN or infinite",
    f"update orders set amount = 49 where NEW and {SOME}": "amount has one and the same value",
    "update orders set amount = 49 where NEW": "amount is stuck on one value",
    "update orders set customer_id = 7 where NEW": "customer_id is stuck on one value",
    f"update orders set email = ' ' where NEW and {SOME}": r"email is blank in \d\d% of",
    "update orders set amount = quantity, quantity = amount where NEW": "have each other's usual level",
    "update orders set region = 'South' where NEW and region = 'south'": "lost one label and gained",
    f"update orders set region = 'unknown' where NEW and {SOME}": r"region has new labels in \d\d% of",
    "delete from orders where NEW and region = 'east'": r"lost one label in .*, which usually has 1\d%",
    "update orders set region = upper(region) where NEW": "region has (lost one label|new labels)",
    "insert into orders select * replace (id + 5000 as id) from orders where NEW": "100% of .* have a twin",
    "delete from orders where NEW and hash(id) % 2 = 0": r"has 1\d\d rows of 4 May, where about 3",
}


@pytest.mark.parametrize(("fault", "sentence"), FAULTS.items())
def test_one_fault_is_one_failure_in_plain_words_with_a_query_that_runs(tmp_path, fault, sentence):
    orders = Orders(tmp_path)
    orders.load(fault, rows=298)
    (failure,) = failures(orders.check())
    assert re.search(sentence, dw_core.describe(failure))
    assert orders.sql(failure.query)


def test_a_healthy_table_passes_from_its_first_check_and_says_how_its_rows_were_found(tmp_path):
    report = Orders(tmp_path).check()
    assert result_of(report, "values").outcome == "pass"
    assert "new rows are found by created_at" in result_of(report, "new_rows").detail


def test_the_query_shows_just_the_wrong_rows(tmp_path):
    orders = Orders(tmp_path)
    orders.load("update orders set amount = null where NEW and id % 3 = 0", rows=300)
    assert len(orders.sql(failures(orders.check())[0].query)) == 100


@pytest.mark.parametrize(
    "change",
    [
        "update orders set customer_id = customer_id + 9000000 where NEW",
        "update orders set email = email || '.invalid' where NEW",
        "update orders set amount = amount * 1.1 where NEW",
        "update orders set region = 'west' where NEW and hash(id) % 100 < 8",
        f"update orders set region = ['west', 'central'][id % 2 + 1] where NEW and {SOME}",
    ],
    ids=[
        "identifiers are no amounts",
        "free text has no labels",
        "prices rise",
        "a region is launched",
        "two are split off",
    ],
)
def test_ordinary_change_holds_nothing(tmp_path, change):
    Orders(tmp_path).run_days(1, change)


def test_a_new_month_version_or_batch_is_no_new_label(tmp_path):
    orders = Orders(tmp_path, days=31, month="month($day)", month_name="monthname($day)", app_version="'1.0'")
    orders.columns["app_version"] = "'2.0'"
    assert result_of(orders.run_days(3), "values").outcome == "pass"


def test_a_temperature_may_cross_zero(tmp_path):
    orders = Orders(tmp_path, temp="8 - $number / 5.0 + hash(range, $number) % 20 / 10")
    orders.run_days(14)
    assert orders.sql("select max(temp) < 1, min(temp) < -1 from orders where NEW") == [(True, True)]


def test_a_bad_day_among_several_unchecked_ones_is_found(tmp_path):
    orders = Orders(tmp_path)
    orders.check()
    orders.load()
    orders.load("update orders set amount = null where NEW and id % 3 = 0")
    for _ in range(4):
        orders.load()
    assert "of 5 May" in failures(orders.check())[0].detail


def test_a_table_that_is_replaced_learns_from_its_builds(tmp_path):
    orders = Orders(tmp_path, days=1)
    assert "all rows count as new" in result_of(orders.check(), "values").detail
    orders.run_days(7, "delete from orders where not NEW")
    orders.load("delete from orders where not NEW", "update orders set amount = amount * 100")
    assert "100 times its usual level in the table's" in failures(orders.check())[0].detail


def test_a_table_with_a_window_learns_its_earlier_windows(tmp_path):
    orders = Orders(tmp_path)
    orders.configure(window="created_at")
    orders.load("update orders set amount = amount * 100 where NEW", rows=298)
    (failure,) = failures(orders.check())
    assert failure.detail == "amount is about 100 times its usual level in the 298 rows of 4 May"
