from decimal import Decimal

import pytest

import dw_core
from dw_core.workflows.checking.record import record


def record_days(shop, values, name="match_rate", **options):
    for value in values:
        report = record(shop.project, "main.orders", name, value, **options)
        shop.wait(days=1)
    return report


def test_a_recorded_share_that_drops_holds_readers_until_a_good_one_is_verified(shop):
    assert record_days(shop, [0.997] * 8).outcome == "pass"
    incident = record(shop.project, "main.orders", "match_rate", 0.937).incident
    assert shop.gate() == "held"

    record(shop.project, "main.orders", "another", 5)
    shop.decide(incident)
    assert dw_core.verify(shop.project, incident).state == "open"

    record(shop.project, "main.orders", "match_rate", 0.997)
    shop.decide(incident)
    assert dw_core.verify(shop.project, incident).state == "resolved"
    assert shop.gate() == "clear"


@pytest.mark.slow
def test_segments_recorded_for_one_time_keep_their_own_histories(shop):
    for _ in range(8):
        record(shop.project, "main.orders", "sold", 1000, segment="north")
        record(shop.project, "main.orders", "sold", 50, segment="south")
        shop.wait(days=1)
    assert record(shop.project, "main.orders", "sold", 50, segment="north").outcome == "fail"
    assert record(shop.project, "main.orders", "sold", 50, segment="south").outcome == "pass"


@pytest.mark.slow
def test_limits_apply_from_the_first_value_and_exact_digits_are_kept(shop):
    shop.configure(table={"recorded": {"total": {"max": 0}, "soft": {"min": "99%", "severity": "warn"}}})
    assert record_days(shop, [0.5], "soft").outcome == "warn"
    assert record_days(shop, [0], "total").outcome == "pass"
    (result,) = record_days(shop, [Decimal("12345678901234567.89")], "total").results
    assert (result.outcome, result.exact) == ("fail", "12345678901234567.89")


def test_a_limit_applies_in_whatever_case_the_name_is_typed(shop):
    shop.configure(table={"recorded": {"Match_Rate": {"min": "99%"}}})
    (result,) = record_days(shop, [0.5], "match_rate").results
    assert (result.name, result.outcome) == ("Match_Rate", "fail")


@pytest.mark.parametrize("value", [None, "many", float("nan"), float("inf"), "1e999"])
def test_what_is_not_a_number_is_refused(value):
    with pytest.raises(dw_core.DwError, match="not a finite number"):
        record(None, "main.orders", "match_rate", value)


@pytest.mark.slow
def test_the_command_s_status_is_the_outcome(shop):
    shop.configure(table={"recorded": {"margin": {"min": 0}}})
    values = ("0", "-0.5", "lots")
    assert [shop.dw("record", "main.orders", "margin", "--", value).status for value in values] == [0, 1, 2]
