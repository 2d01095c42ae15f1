"""Old rows, what people decide about a finding, and what the store may know."""

import re
from datetime import timedelta

import pytest

import dw_core
from tests.support.orders import Orders, failures, result_of

CENTS = "update orders set amount = amount * 100 where NEW"
RENAME = "update orders set region = 'meridional' where NEW and region = 'south'"


@pytest.fixture
def orders(tmp_path):
    return Orders(tmp_path)


@pytest.mark.parametrize(
    ("fault", "sentence"),
    [
        ("update orders set amount = amount * 2 where not NEW", "its mean is about 2 times what it was"),
        ("update orders set amount = amount * 0.9 where not NEW", "its mean fell by 10%"),
        ("delete from orders where not NEW and id % 50 = 0", r"2.\d% of the .* rows up to 10 May are gone"),
    ],
)
def test_a_past_that_never_changed_may_not(orders, fault, sentence):
    orders.configure(row_count={"baseline": False})
    orders.run_days(7)
    orders.load(fault)
    (failure,) = failures(orders.check())
    assert (failure.check, bool(re.search(sentence, failure.detail))) == ("old_rows", True), failure.detail
    assert orders.sql(failure.query)


def test_a_past_that_always_changes_may(orders):
    interest = "update orders set amount = amount * 1.04 where not NEW"
    assert result_of(orders.run_days(9, interest), "old_rows").outcome == "pass"


def test_a_gross_restatement_fails_on_the_second_check(orders):
    orders.check()
    orders.load("update orders set amount = amount * 2 where not NEW")
    assert failures(orders.check())[0].check == "old_rows"


def test_a_past_that_was_restated_and_put_back_is_not_restated_again(orders):
    orders.run_days(7)
    for factor in (2, 0.5):
        orders.now += timedelta(hours=1)
        orders.sql(f"update orders set amount = amount * {factor} where not NEW")
        incident = orders.check().incident
    orders.decide(incident, "approve")
    with orders.project() as project:
        assert dw_core.verify(project, incident).state == "resolved"
    orders.run_days(1)


def test_bad_rows_stay_wrong_until_they_are_repaired(orders):
    orders.load(CENTS)
    incident, bad = orders.check().incident, "created_at::date = '2026-05-04'"
    orders.load()
    assert "of 4 May" in failures(orders.check())[0].detail
    for repair, state in (
        ("select 1", "open"),
        (f"update orders set amount = amount / 100 where {bad}", "resolved"),
    ):
        orders.decide(incident, "approve")
        orders.sql(repair)
        with orders.project() as project:
            assert dw_core.verify(project, incident).state == state
    orders.run_days(2)


def verified(orders, incident):
    orders.decide(incident, "approve")
    with orders.project() as project:
        return dw_core.verify(project, incident).state


def test_a_load_that_a_rebuild_broke_is_not_forgotten_when_the_next_comes(orders):
    orders.check()
    orders.now += timedelta(hours=2)
    orders.sql("update orders set region = '' where NEW")
    incident = orders.check().incident
    orders.load()
    assert "region is blank" in failures(orders.check())[0].detail
    assert verified(orders, incident) == "open"


def test_wrong_rows_are_not_diluted_by_the_rest_of_their_day(orders):
    orders.check()
    orders.load("update orders set amount = amount * 100 where NEW and hour(created_at) < 2")
    orders.now -= timedelta(hours=28)
    incident = orders.check(at=orders.now).incident
    orders.now += timedelta(hours=28)
    orders.check()
    assert verified(orders, incident) == "open"


def test_lost_rows_do_not_turn_into_expired_ones_by_waiting(orders):
    orders.configure(row_count={"baseline": False})
    orders.run_days(7)
    orders.sql("delete from orders where created_at < '2026-04-06'")
    for _ in range(6):
        orders.load()
        assert result_of(orders.check(), "old_rows").outcome == "fail"


@pytest.mark.parametrize("kind", ["accept", "release"])
def test_a_missed_load_is_decided_on_once(orders, kind):
    orders.run_days(3)
    orders.skip_day()
    orders.decide(orders.check().incident, kind)
    orders.run_days(1)


def test_accepting_something_else_does_not_excuse_a_missed_load(orders):
    orders.run_days(1)
    orders.load(RENAME)
    orders.decide(orders.check().incident, "accept")
    orders.run_days(2, RENAME)
    orders.skip_day()
    assert [failure.check for failure in failures(orders.check())] == ["new_rows"]


def test_putting_released_rows_right_is_no_restatement(orders):
    orders.run_days(1)
    orders.load(CENTS)
    orders.decide(orders.check().incident, "release")
    orders.sql("update orders set amount = amount / 100 where NEW")
    orders.run_days(1)


def test_turning_the_checks_off_proves_nothing(orders):
    orders.load(CENTS)
    incident = orders.check().incident
    orders.decide(incident, "approve")
    orders.configure(values="off")
    with orders.project() as project:
        assert dw_core.verify(project, incident).state == "open"


def test_accepting_teaches_all_of_it_and_the_old_level_is_then_wrong(orders):
    orders.load(CENTS, RENAME)
    orders.decide(orders.check().incident, "accept")
    assert failures(orders.check()) == []
    orders.run_days(4, CENTS, RENAME)
    orders.load(RENAME)
    assert "1/100 of its usual level" in failures(orders.check())[0].detail


def test_releasing_lets_the_rows_go_and_teaches_nothing(orders):
    orders.load(CENTS)
    orders.decide(orders.check().incident, "release")
    orders.run_days(1)
    orders.load(CENTS)
    assert failures(orders.check())[0].check == "values"


def test_the_incident_keeps_the_series_with_its_failed_point(orders):
    orders.load(CENTS)
    with orders.project() as project:
        (series,) = dw_core.get_incident(project, orders.check().incident).failures[0].trails
    *earlier, failed = series.points
    assert (len(earlier) > 28, failed.outcome) == (True, "fail")
    assert failed.value == pytest.approx(100 * earlier[-1].value, rel=0.2)


@pytest.mark.parametrize(
    ("top", "table", "outcomes"),
    [
        ({}, {"values": "warn"}, ["warn"]),
        ({"values": "warn"}, {}, ["warn"]),
        ({}, {"values": False}, []),
        ({"values": "OFF"}, {}, []),
        ({"values": "off"}, {"values": "fail"}, ["fail"]),
        ({}, {"severity": "warn"}, ["warn"]),
        ({}, {"columns": {"AMOUNT": {"severity": "warn"}}}, ["warn"]),
        ({}, {"ignore": ["amount"]}, ["pass"]),
        ({}, {"learn_past": False}, ["learning"]),
    ],
)
def test_the_checks_can_step_back(orders, top, table, outcomes):
    orders.configure(top, **table)
    orders.load(CENTS)
    assert [result.outcome for result in orders.check().results if result.check == "values"] == outcomes


def test_a_table_that_was_checked_before_these_checks_came_is_only_warned_at_first(orders):
    orders.configure(values="off")
    orders.check()
    orders.configure()
    orders.load("update orders set email = '' where NEW")
    assert result_of(orders.check(), "values").outcome == "warn"
    orders.load(CENTS)
    assert result_of(orders.check(), "values").outcome == "fail"


def test_no_label_is_stored_or_shown(orders):
    orders.load(RENAME)
    report = orders.check()
    with orders.project() as project:
        seen = orders.stored() + str(report.to_json()) + dw_core.receipt(project, report.incident)
    assert [word for word in ("north", "south", "meridional", "buyer") if word in seen] == []


def test_labels_are_named_on_request_but_never_a_sensitive_columns(tmp_path):
    orders = Orders(tmp_path, gender="['female', 'male'][range % 2 + 1]")
    orders.configure(show_labels=True)
    orders.load("update orders set gender = 'woman' where NEW and gender = 'female'")
    report = orders.check()
    assert "gender has lost one label" in report.summary
    orders.decide(report.incident, "release")
    orders.load(RENAME)
    assert "region has lost the label 'south'" in orders.check().summary
    assert [word for word in ("south", "female", "woman", "buyer") if word in orders.stored()] == ["south"]


def test_a_label_that_was_named_once_is_not_after_that_is_turned_off(orders):
    orders.configure(show_labels=True)
    orders.check()
    orders.configure()
    orders.load(RENAME)
    assert "region has lost one label" in orders.check().summary


def test_the_sum_of_a_single_value_is_not_stored(tmp_path):
    orders = Orders(tmp_path, bonus="case when $number = 3 and range = 0 then 98765.43 end")
    orders.run_days(2)
    assert re.findall(r'"bonus":9\d{4}', orders.stored()) == []


def test_a_masked_column_is_reported_as_masked_and_may_be_unmasked(orders):
    orders.check()
    orders.load("update orders set email = '*****', region = '***MASKED***'")
    result = result_of(orders.check(), "values")
    assert (result.outcome, "masked, and so not judged: region and email" in result.detail) == ("warn", True)
    assert result_of(orders.run_days(1), "values").outcome == "pass"
