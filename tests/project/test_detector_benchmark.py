"""The scoring in benchmarks/detector.py, on made-up series. The real ones need a download."""

import pytest

from benchmarks import detector
from tests.support.series import DAY, daily, weeks


def test_each_fault_of_a_total_is_taken_of_its_last_load():
    assert detector.faulty_values("total", 1000, 1100) == [1000, 1050, 1200, 980, 2200]


def test_a_share_never_falls_below_zero():
    assert detector.faulty_values("share", 0.1, 0.1) == pytest.approx([0.07, 0.04, 0])


@pytest.mark.parametrize(("caught", "false_alarms", "f1"), [(1, 0, 1), (0, 0, 0), (0.5, 1 / 98, 0.5)])
def test_f1_assumes_that_one_build_in_fifty_is_faulty(caught, false_alarms, f1):
    assert detector.Score(caught, false_alarms).f1 == pytest.approx(f1)


def test_a_rule_sees_only_the_past_and_only_after_the_learning_period():
    lengths = []

    def rule(history, at, values, holidays):
        assert history[-1][0] == at - DAY
        lengths.append(len(history))
        return [value > 110 for value in values]

    series = detector.Series("flat", "volume", None, daily([100] * 37 + [120]))
    assert detector.score(rule, series) == pytest.approx((2 / 5, 1 / 3))
    assert lengths == [35, 36, 37]


@pytest.mark.parametrize("name", detector.RULES)
def test_every_rule_passes_a_usual_value_and_catches_a_wild_one(name):
    *history, (at, usual) = weeks(15)
    assert detector.RULES[name](history, at, [usual, 1e6], "US") == [False, True]
