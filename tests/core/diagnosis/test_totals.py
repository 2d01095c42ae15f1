"""Totals that fail a limit or a reconciliation, and checks of one window."""

import pytest

from tests.support.dbt_pipeline import Pipeline, causes

pytestmark = pytest.mark.slow
DAILY = {"window": {"column": "made_at", "length": "1d"}, "row_count": {"min": 200, "max": 300}}
RECONCILE = {"total": {"expr": "sum(amount)", "against": "select sum(amount) from raw.orders"}}


@pytest.fixture
def p(tmp_path):
    with Pipeline(tmp_path) as pipeline:
        pipeline.source(
            "orders",
            "select range as id, range % 10 as shop_id, 5 as amount,"
            " timestamp '2026-03-02 12:00' - to_days((range // 250)::int) as made_at from range(10000)",
        )
        pipeline.source("shops", "select range as shop_id, 'open' as state from range(10)")
        yield pipeline


@pytest.mark.parametrize(
    ("fault", "kind", "origin"),
    [
        ("insert into raw.shops values (3, 'open')", "fan_out", "raw.shops"),
        ("delete from raw.shops where shop_id < 2", "missing_keys", "raw.shops"),
        ("update raw.shops set state = 'shut' where shop_id < 2", "filtered_keys", "main.placed"),
    ],
)
def test_a_total_that_parts_from_its_source_is_traced_to_the_join_between_them(p, fault, kind, origin):
    p.model("placed", "select o.* from @orders o join @shops s on o.shop_id = s.shop_id and s.state = 'open'")
    p.model("sales", "select made_at, sum(amount) as amount from @placed group by 1")
    p.good_days("sales", reconcile=RECONCILE)
    diagnosis = p.diagnosis("sales", fault)
    at_join = diagnosis.findings[-1]
    assert (diagnosis.origins, at_join.kind, at_join.table) == ((origin,), kind, "main.placed")


def test_a_source_that_both_sides_read_is_not_blamed_for_their_gap(p):
    p.model("sales", "select * from @orders")
    p.good_days("sales", reconcile=RECONCILE)
    more = "insert into raw.orders select * replace (-1 - id as id) from raw.orders where id < 300"
    assert causes(p.diagnosis("sales", more, skip=["sales"])) == [("not_rebuilt", "main.sales")]


def test_a_total_is_followed_into_the_lookup_that_adds_it_up(p):
    p.model("paid", "select shop_id, sum(amount) as amount from @orders group by 1")
    p.model("sales", "select shop_id, amount from @shops left join @paid using (shop_id)")
    p.good_days("sales", metrics={"total": {"expr": "sum(amount)", "max": 51000}})
    diagnosis = p.diagnosis("sales", "insert into raw.orders from raw.orders where id < 300")
    assert causes(diagnosis) == [("source_duplicates", "raw.orders")]


def test_rows_lost_from_one_window_are_counted_within_it(p):
    p.model("sales", "select id, made_at from @orders join @shops using (shop_id)")
    p.good_days("sales", **DAILY)
    cause, finding = p.diagnosis("sales", "update raw.orders set shop_id = 99 where id < 100").findings
    assert (cause.table, cause.column) == ("raw.orders", "shop_id")
    assert (finding.kind, finding.table, finding.rows) == ("missing_keys", "main.sales", 100)


@pytest.mark.parametrize(
    ("fault", "cause", "told"),
    [
        ("delete from raw.orders where id < 150", ("rows_lost", "raw.orders"), "100 rows among those"),
        (
            "insert into raw.orders select * replace (-1 - id as id) from raw.orders where id < 150",
            ("rows_added", "raw.orders"),
            "400 rows among those",
        ),
        ("update raw.orders set amount = 0 where id < 150", ("source_values", "raw.orders"), "`amount > 0`"),
    ],
)
def test_one_window_s_load_is_weighed_though_it_hardly_moves_the_source_s_total(p, fault, cause, told):
    p.model("sales", "select id, made_at from @orders where amount > 0")
    p.good_days("sales", **DAILY)
    diagnosis = p.diagnosis("sales", fault)
    assert (causes(diagnosis), told in diagnosis.summary) == ([cause], True)
