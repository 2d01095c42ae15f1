from decimal import Decimal

import pytest

from dw_core import Outcome, Result
from dw_core.checks.inputs import MetricValues
from dw_core.checks.score import quality_score
from tests.support.judging import Judged


def by_region(**settings):
    return Judged(metrics={"m": {"expr": "count(*)", "by": "region", **settings}})


def segments(table, days=1, **values):
    results = table.run(days, metrics={"m": MetricValues(values, counts=True)})
    return {r.segment: (r.outcome, r.value) for r in results.values() if r.check == "metric"}


def test_a_vanished_segment_is_a_zero_and_a_new_one_is_reported():
    table = by_region()
    segments(table, 8, north=500, south=500)
    assert segments(table, north=500, west=500) == {
        "north": ("pass", 500),
        "south": ("fail", 0),
        "west": ("warn", 500),
    }


def test_a_vanished_segment_fails_for_as_long_as_nobody_accepts_it():
    table = by_region()
    segments(table, 8, north=500, south=500)
    assert segments(table, 60, north=500)["south"] == ("fail", 0)


def test_a_segment_that_has_long_been_zero_is_forgotten():
    table = by_region()
    segments(table, north=500, south=5)
    assert "south" in segments(table, 30, north=500)
    assert "south" not in segments(table, 10, north=500)


def test_a_weekly_segment_is_still_looked_for():
    table = by_region()
    for _ in range(6):
        segments(table, north=500, weekly=200)
        segments(table, 6, north=500)
    assert segments(table, north=500)["weekly"] == ("fail", 0)


def test_a_count_that_was_always_zero_may_be_one():
    table = by_region()
    segments(table, 8, north=0)
    assert segments(table, north=1) == {"north": ("pass", 1)}


@pytest.mark.parametrize(("count", "outcome"), [(3, "fail"), (50, "warn")])
def test_among_many_segments_a_modest_move_only_warns(count, outcome):
    table, usual = by_region(), {f"s{n}": 500 for n in range(count)}
    segments(table, 7, **usual)
    assert segments(table, **{**usual, "s0": 420})["s0"] == (outcome, 420)


@pytest.mark.parametrize(
    ("value", "outcome"), [(0, "pass"), (1, "fail"), (None, "error"), (float("nan"), "error")]
)
def test_zero_is_a_value_and_a_limit(value, outcome):
    table = Judged(metrics={"m": {"sql": "select 0", "max": 0}})
    assert table.outcome("metric m", metrics={"m": MetricValues({None: value})}) == outcome


@pytest.mark.parametrize(
    ("ours", "theirs", "tolerance", "outcome"),
    [
        (100, 100, None, "pass"),
        (Decimal("12345678901234567.89"), Decimal("12345678901234567.88"), None, "fail"),
        (0.1 + 0.2, 0.3, None, "pass"),
        (101, 100, "1%", "pass"),
        (102, 100, "1%", "fail"),
        (-101, -100, "1%", "pass"),
        (95, 100, 5, "pass"),
        (1, 0, "50%", "fail"),
        (None, 100, None, "error"),
        (100, None, None, "error"),
    ],
)
def test_a_total_must_match_its_source_within_the_tolerance(ours, theirs, tolerance, outcome):
    table = Judged(reconcile={"r": {"expr": "sum(x)", "against": "select 1", "tolerance": tolerance}})
    pair = MetricValues({None: ours}), MetricValues({None: theirs})
    assert table.outcome("reconcile r", reconciled={"r": pair}) == outcome


@pytest.mark.parametrize(("theirs", "outcome"), [(None, "pass"), (100, "fail")])
def test_a_table_that_may_be_empty_must_still_match_its_source(theirs, outcome):
    table = Judged(allow_empty=True, reconcile={"r": {"expr": "sum(x)", "against": "select 1"}})
    pair = MetricValues({None: None}), MetricValues({None: theirs})
    assert table.outcome("reconcile r", rows=0, reconciled={"r": pair}) == outcome


def test_each_kind_of_check_weighs_the_same_in_the_score():
    nulls = [Result("null_rate", Outcome.PASS)] * 1000
    assert quality_score([*nulls, Result("unique", Outcome.FAIL)]) == 50
    assert quality_score([*nulls, Result("null_rate", Outcome.WARN)]) == 99
    assert quality_score([*nulls, Result("row_count", Outcome.LEARNING)]) == 100
    assert quality_score([Result("row_count", Outcome.LEARNING)]) is None
