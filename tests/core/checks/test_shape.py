import pytest

from dw_core.checks.inputs import LearnedShape
from dw_core.checks.shape import key_candidates, learn_if_accepted
from tests.support.judging import Judged, columns


def schema_outcomes(*schemas, **settings):
    table = Judged(**settings)
    return [table.outcome("schema", schema=schema) for schema in schemas]


def test_the_schema_is_compared_with_the_last_accepted_one():
    good, bad = "id int; qty int", "id int; amount int"
    assert schema_outcomes(good, bad, bad, good) == ["pass", "fail", "fail", "pass"]


@pytest.mark.parametrize(
    ("before", "after", "outcome"),
    [
        ("qty int", "QTY text", "fail"),
        ("qty int", "QTY int", "pass"),
        ("ID int; id text", "ID int; id text", "pass"),
        ("ID int; id int", "ID int", "fail"),
        ("name character varying(10)", "name character varying(40)", "warn"),
        ("price DECIMAL(10,2)", "price DECIMAL(18,2)", "warn"),
        ("price DECIMAL(10,2)", "price DECIMAL(12,0)", "fail"),
    ],
)
def test_what_counts_as_a_lost_or_retyped_column(before, after, outcome):
    assert schema_outcomes(before, after)[-1] == outcome


def test_a_new_column_can_be_taken_back_until_it_has_stayed_a_week():
    old, new = "id int", "id int; note text"
    assert schema_outcomes(old, new, new, old) == ["pass", "warn", "warn", "pass"]
    assert schema_outcomes(old, *[new] * 9, old)[-3:] == ["warn", "pass", "fail"]


def test_an_accepted_schema_takes_effect_at_once():
    table = Judged()
    table.run(schema="id int; qty int")
    table.run(schema="id int; amount int")
    table.learned = learn_if_accepted(table.inputs)
    assert table.outcome("schema", schema="id int; amount int") == "pass"


def test_a_change_that_only_warns_is_reported_once():
    assert schema_outcomes("a int; b int", "a int", "a int", schema_changes="warn") == [
        "pass",
        "warn",
        "pass",
    ]


def test_a_column_that_is_ignored_from_now_on_is_not_lost():
    table = Judged()
    table.run(schema="id int; _loaded_at date")
    table.settings = Judged(ignore="_*").settings
    assert table.outcome("schema") == "pass"


@pytest.mark.parametrize(
    ("schema", "rows", "outcomes"),
    [
        ("store_id int; id int", 5, {"store_id": "warn", "id": "fail"}),
        ("store_id int; order_id int", 5, {"store_id": "warn", "order_id": "fail"}),
        ("invoice_id int", 5, {"invoice_id": "fail"}),
        ("day date; store_id int", 5, {"store_id": "warn"}),
        ("day date; invoice_id int", 5000, {"invoice_id": "fail"}),
    ],
)
def test_only_the_likeliest_undeclared_key_fails(schema, rows, outcomes):
    table, same = Judged(), {"schema": schema, "rows": rows, "null_rates": dict.fromkeys(outcomes, 0.0)}
    table.run(candidates=dict.fromkeys(outcomes, 0), **same)
    results = table.run(candidates=dict.fromkeys(outcomes, 2), **same)
    assert {name: results[f"unique {name}"].outcome for name in outcomes} == outcomes


def test_a_key_that_only_warns_is_still_a_key():
    table = Judged(severity="warn")
    table.run(candidates={"id": 0}, null_rates={"id": 0.0})
    assert table.outcome("unique id", 3, candidates={"id": 2}, null_rates={"id": 0.0}) == "warn"


def test_foreign_keys_and_new_columns_are_not_counted():
    table = Judged()
    assert "unique store_id" not in table.run(schema="id int; store_id int", candidates={"store_id": 995})
    now = columns("id int; store_id int; coupon_id int; paid int")
    assert key_candidates(now, table.learned) == ["id"]
    assert key_candidates(now, LearnedShape()) == ["id", "store_id", "coupon_id"]
