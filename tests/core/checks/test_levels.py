import pytest

from tests.support.judging import Judged


def row_outcomes(counts, **settings):
    table = Judged(**settings)
    return [table.outcome("row_count", rows=rows) for rows in counts]


@pytest.mark.parametrize(
    ("past", "rows", "settings", "outcome"),
    [
        ([500] * 20, 500, {}, "pass"),
        ([500] * 20, 501, {}, "pass"),
        ([500] * 20, 100, {}, "fail"),
        ([100, 101, 99, 100, 102, 98, 100], 1000, {}, "fail"),
        ([40, 900, 15, 700, 60, 850, 30], 0, {}, "fail"),
        (range(100_000, 130_000, 1000), 130_000, {}, "pass"),
        (range(100_000, 130_000, 1000), 129_000, {}, "fail"),
        ([500] * 8, 1000, {"direction": "down"}, "pass"),
        ([500] * 8, 250, {"direction": "down"}, "fail"),
        ([500] * 8, 420, {}, "fail"),
        ([500] * 8, 420, {"sensitivity": "low"}, "warn"),
        ([500] * 8, 420, {"min_change": 100}, "pass"),
        ([500] * 8, 420, {"min_change": "20%"}, "pass"),
        ([500] * 8, 420, {"severity": "warn"}, "warn"),
        ([500] * 8, 100, {"baseline": False}, "pass"),
        ([500] * 8, 499, {"min": 500}, "fail"),
        ([], 501, {"max": 500}, "fail"),
        ([], 500, {"max": 500}, "pass"),
    ],
)
def test_a_row_count_is_judged_by_its_past_and_its_settings(past, rows, settings, outcome):
    assert row_outcomes([*past, rows], row_count=settings)[-1] == outcome


def test_too_little_history_is_neither_a_pass_nor_a_hold():
    result = Judged().run(3)["row_count"]
    assert (result.outcome, result.detail) == ("learning", "learning, 2 of 7")


def test_a_weekend_level_fails_on_a_weekday():
    weeks = ([1000] * 5 + [150] * 2) * 6
    assert row_outcomes([*weeks, *[1000] * 5, 150])[-1] == "pass"
    assert row_outcomes([*weeks, 1000, 150])[-1] == "fail"


@pytest.mark.parametrize(("settings", "outcome"), [({}, "fail"), ({"allow_empty": True}, "pass")])
def test_the_row_floor_alone_decides_an_empty_table(settings, outcome):
    table = Judged(metrics={"total": {"expr": "sum(amount)"}}, **settings)
    results = table.run(rows=0, null_rates={"id": 0.0}, surplus={("id",): 0})
    assert results["row_count"].outcome == outcome
    for label in ("null_rate id", "unique id", "metric total"):
        assert (results[label].outcome, results[label].value) == ("skipped", None)


@pytest.mark.parametrize(
    ("past", "rate", "settings", "outcome"),
    [
        ([0.0] * 20, 0.001, {}, "pass"),
        ([0.0] * 20, 0.063, {}, "fail"),
        ([0.003] * 20, 0.063, {}, "fail"),
        ([0.0] * 8, 0.063, {"min_change": "8%"}, "pass"),
        ([0.0], 0.3, {}, "fail"),
        ([0.0], 0.3, {"max": "50%"}, "pass"),
        ([0.0], 0.3, {"baseline": False}, "pass"),
        ([0.0], 0.3, {"severity": "warn"}, "warn"),
        ([], 0.6, {}, "learning"),
        ([0.6] * 8, 0.6, {}, "pass"),
        ([0.6] * 8, 0.6, {"max": "50%"}, "fail"),
        ([], 0.001, {"max": 0}, "fail"),
        ([0.12, 0.2, 0.05, 0.25, 0.1, 0.3, 0.02, 0.22, 0.08, 0.17], 0.33, {}, "pass"),
        ([0.06] * 8, 0.0, {}, "warn"),
        ([1.0] * 8, 0.4, {}, "warn"),
        ([0.6] * 8, 0.0, {}, "fail"),
    ],
)
def test_a_null_rate_fails_only_on_a_clear_move_or_a_limit(past, rate, settings, outcome):
    table = Judged(null_rate=settings)
    for earlier in past:
        table.run(null_rates={"id": earlier})
    assert table.outcome("null_rate id", null_rates={"id": rate}) == outcome


def test_a_column_s_own_settings_are_laid_over_the_table_s():
    own = {"note": {"null_rate": {"max": "50%"}, "severity": "fail"}}
    table = Judged(severity="warn", null_rate={"max": "1%"}, columns=own)
    for rate, outcomes in ((0.4, ["warn", "pass"]), (0.6, ["warn", "fail"])):
        results = table.run(null_rates={"id": rate, "note": rate}, rules=table.settings.columns)
        assert [results[f"null_rate {name}"].outcome for name in ("id", "note")] == outcomes


def test_a_new_column_holds_nothing_while_it_settles():
    table = Judged()
    table.run(8)
    for rate in (0.0, 0.5):
        results = table.run(schema="id int; note text", null_rates={"note": rate})
        assert "fail" not in {result.outcome for result in results.values()}
    assert results["null_rate note"].outcome == "warn"
