"""Wrong values, followed to the source that has changed, whatever SQL lies between."""

from dataclasses import asdict

import pytest

from dw_core.store.named_values import SOURCE_CONTENTS
from dw_core.warehouse.measure import contents
from tests.support.dbt_pipeline import Pipeline, causes

pytestmark = pytest.mark.slow
MEAN = {"metrics": {"mean": {"expr": "avg(amount)", "min": 20, "max": 40}}}
PAYMENTS = (
    "select range as id, range % 200 as order_id, ['card', 'cash', 'gift'][range % 3 + 1] as method,"
    " (10 + hash(range) % 40)::int as amount,"
    " timestamp '2026-02-01' + to_minutes(range) as paid_at from range({}, {})"
)
SHAPES = {
    "window": (
        "select id, first_value(amount) over (partition by id order by paid_at) as amount from @payments"
    ),
    "qualify": "select * from @payments qualify row_number() over (partition by id order by paid_at) = 1",
    "subquery": (
        "select id, (select max(amount) from @payments p"
        " where p.order_id = o.id) - 10 as amount from @orders o"
    ),
    "pivot": "select order_id as id, card as amount from (select order_id, method, amount from @payments)"
    " pivot (avg(amount) for method in ('card', 'cash'))",
    "union": "select id, amount from @payments union all select id, 30 from @orders",
    "recursive": "with recursive n(i) as (select 1 union all select i + 1 from n where i < 2)"
    " select id, amount from @payments, n",
}


@pytest.fixture
def p(tmp_path):
    with Pipeline(tmp_path) as pipeline:
        pipeline.source("payments", PAYMENTS.format(0, 600))
        pipeline.source("orders", "select range as id, range % 10 as shop_id, 'new' as note from range(200)")
        pipeline.seed(
            "shops", "select range as shop_id, ['north', 'south'][range % 2 + 1] as region from range(10)"
        )
        yield pipeline


def loads(p, table, days, **settings):
    """Good days on which both sources grow."""
    for day in range(days):
        p.sql(*load(day))
        p.good_days(table, **settings)


def load(day, change="*"):
    first = 600 + 100 * day
    return (
        f"insert into raw.payments select {change} from ({PAYMENTS.format(first, first + 100)})",
        f"insert into raw.orders values ({200 + day}, 1, 'new')",
    )


@pytest.mark.parametrize("shape", SHAPES)
def test_a_changed_level_is_followed_through_any_sql_and_past_a_change_that_has_no_say(p, shape):
    p.model("made", SHAPES[shape])
    p.model("sales", "select m.id, m.amount, o.note from @made m left join @orders o on m.id = o.id")
    p.good_days("sales", **MEAN)
    faults = (
        "update raw.payments set amount = amount * 100 where id % 5 = 0",
        "update raw.orders set note = 'old'",
    )
    (finding,) = p.diagnosis("sales", *faults).findings
    assert (finding.table, finding.column, finding.wrong_values) == ("raw.payments", "amount", "level")


@pytest.mark.parametrize("is_recorded", [True, False])
def test_a_label_renamed_in_a_seed_is_found_there(p, is_recorded):
    p.config["diagnosis"] = {"count_sources": is_recorded}
    p.model("sales", "select id, upper(region) as region from @orders left join @shops using (shop_id)")
    p.good_days("sales", columns={"region": {"accepted_values": ["NORTH", "SOUTH"]}})
    p.seed("shops", "select range as shop_id, ['nord', 'south'][range % 2 + 1] as region from range(10)")
    diagnosis = p.diagnosis("sales")
    (finding,) = diagnosis.findings
    assert (finding.table, finding.column, finding.rows) == ("main.shops", "region", 5)
    assert finding.edit.code[0].unique_id == "seed.shop.shops"
    assert len(p.query(finding.query)) == 5
    assert "nord" not in str(asdict(diagnosis)).lower()


def test_negated_amounts_are_found_under_a_grouped_sum_with_no_record_of_the_source(p):
    p.config["diagnosis"] = {"count_sources": False}
    p.model(
        "sales",
        (
            "select shop_id, sum(amount) / 100 as amount"
            " from @payments p join @orders o on order_id = o.id group by 1"
        ),
    )
    p.good_days("sales", columns={"amount": {"min": 0}})
    (finding,) = p.diagnosis("sales", "update raw.payments set amount = -amount where id % 10 = 3").findings
    assert (finding.table, finding.column, finding.rows) == ("raw.payments", "amount", 60)


@pytest.mark.parametrize(
    ("fault", "origin"),
    [
        ("delete from raw.orders where id < 20", "raw.orders"),
        (
            f"insert into raw.payments select * replace (999 as order_id) from ({PAYMENTS.format(600, 601)})",
            "raw.payments",
        ),
    ],
)
def test_a_broken_reference_is_put_on_the_side_that_changed(p, fault, origin):
    p.model("stg_orders", "select * from @orders")
    p.model("sales", "select * from @payments")
    p.config["tables"] = {
        "main.sales": {"columns": {"order_id": {"references": {"table": "stg_orders", "column": "id"}}}}
    }
    p.good_days("stg_orders", "sales")
    assert p.diagnosis("sales", fault).origins == (origin,)


def test_a_filter_that_has_not_changed_is_not_blamed_when_a_joined_table_shrinks(p):
    p.model(
        "sales", "select o.id from @orders o left join @payments p on p.order_id = o.id where o.id <= p.id"
    )
    p.good_days("sales", row_count={"min": 500})
    assert p.diagnosis("sales", "delete from raw.payments where id % 2 = 0").origins == ("raw.payments",)


@pytest.mark.parametrize(
    ("change", "wrong_values"),
    [("* replace (amount * 100 as amount)", "level"), ("* replace (-900 as amount)", "negatives")],
)
@pytest.mark.parametrize("is_small", [True, False])
def test_one_wrong_load_is_told_from_the_usual_loads_of_other_sources(
    p, monkeypatch, change, wrong_values, is_small
):
    if not is_small:
        monkeypatch.setattr(contents, "MOST_CELLS", 100)
    p.model(
        "sales",
        "select shop_id, avg(amount) as amount from @payments p join @orders o on order_id = o.id group by 1",
    )
    loads(p, "sales", 4, values="off", **MEAN)
    (finding,) = p.diagnosis("sales", *load(4, change)).findings
    assert (finding.table, finding.column) == ("raw.payments", "amount")
    assert finding.wrong_values == wrong_values
    assert ("newest 100 rows" in finding.summary) is not is_small


def test_history_that_is_restated_beside_a_usual_load_is_found(p):
    p.model(
        "sales",
        (
            "select paid_at::date as day, count(*) as n"
            " from @payments p join @orders o on order_id = o.id group by 1"
        ),
    )
    loads(p, "sales", 4, values="off", metrics={"days": {"sql": "select count(*) from this", "max": 2}})
    shifted = "update raw.payments set paid_at = paid_at - to_days(id % 5) where id < 50"
    (finding,) = p.diagnosis("sales", *load(4), shifted).findings
    assert (finding.table, finding.column, finding.wrong_values) == ("raw.payments", "paid_at", "restated")


def test_no_cause_is_named_when_two_sources_have_changed_unusually(p):
    p.model(
        "sales",
        (
            "select p.id, amount * (shop_id + 1) / 5 as amount"
            " from @payments p join @orders o on order_id = o.id"
        ),
    )
    p.good_days("sales", values="off", **MEAN)
    diagnosis = p.diagnosis(
        "sales", "update raw.payments set amount = amount * 2", "update raw.orders set shop_id = 9"
    )
    assert diagnosis.origins == ()
    assert sum(line.startswith("One of several suspects") for line in diagnosis.ruled_out) == 2


def test_a_table_that_was_changed_by_hand_is_the_origin_though_its_source_has_grown(p):
    p.model("first", "select * from @payments")
    p.model("second", "select * from @first")
    p.model("sales", "select id, amount from @second")
    loads(p, "sales", 2, values="off", **MEAN)
    diagnosis = p.diagnosis("sales", *load(2), "update second set amount = 500", skip=["second"])
    assert causes(diagnosis) == [("not_rebuilt", "main.second")]


@pytest.mark.parametrize("begins_in_model", [True, False])
def test_a_python_model_is_compared_with_its_inputs(p, begins_in_model):
    p.model("scored", "select id, method from @payments", language="python")
    p.model("sales", "select * from @scored")
    loads(p, "sales", 2, columns={"method": {"accepted_values": ["card", "cash", "gift"]}})
    if begins_in_model:
        diagnosis = p.diagnosis(
            "sales", *load(2), "update scored set method = 'x' where id < 9", skip=["scored"]
        )
    else:
        diagnosis = p.diagnosis("sales", *load(2, "* replace ('x' as method)"))
    expected = ("model_values", "main.scored") if begins_in_model else ("source_values", "raw.payments")
    assert causes(diagnosis) == [expected]


def test_a_default_that_a_new_label_falls_to_is_put_on_the_label(p):
    p.model(
        "sales",
        (
            "select id, case when method in ('card', 'cash', 'gift') then 'ok' else 'other' end"
            " as kind from @payments"
        ),
    )
    loads(p, "sales", 2, columns={"kind": {"accepted_values": ["ok"]}})
    (finding,) = p.diagnosis("sales", *load(2, "* replace ('coin' as method)")).findings
    assert (finding.table, finding.column, finding.wrong_values) == ("raw.payments", "method", "labels")


def test_a_source_that_is_as_it_was_is_recorded_once_and_with_no_value(p):
    p.model("sales", "select * from @payments")
    p.good_days("sales", days=3)
    with p.project.store.read() as connection:
        (recorded,) = SOURCE_CONTENTS.get(connection, "raw.payments")
    assert (recorded.rows, recorded.columns["method"].distinct) == (600, 3)
    assert "card" not in str(recorded)
    assert "2026" not in str(recorded)


def test_an_edit_that_makes_rows_alike_is_not_cleared_because_their_number_holds(p):
    p.source("scores", "select range as id, range * 3 as points, range * 7 as seconds from range(400)")
    p.model("results", "select id, points, seconds from @scores")
    p.good_days("results", days=9)
    p.model("results", "select id, points // 6 * 6 as points, seconds // 14 * 14 as seconds from @scores")
    p.build()
    incident = p.incident("results")
    assert [result.name for result in incident.failures[0].results] == ["repeats"]
    assert incident.diagnosis.origins == ("main.results",)
