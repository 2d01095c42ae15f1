"""Duplicates, lost and extra rows, segments, delays and schema."""

from dataclasses import asdict
from datetime import timedelta

import pytest

from dw_core.incidents.diagnosis import AffectedIncremental
from tests.support.dbt_pipeline import Pipeline, causes, effects

pytestmark = pytest.mark.slow
NEWER = "{% if is_incremental() %} where batch > (select max(batch) from {{ this }}) {% endif %}"
RESENT = "insert into raw.orders select * replace (2 as batch) from raw.orders where id < 200"
BY_REGION = {"orders": {"expr": "count(*)", "by": "region"}}


@pytest.fixture
def p(tmp_path):
    with Pipeline(tmp_path) as pipeline:
        pipeline.source(
            "orders",
            "select range as id, range || '@example.com' as email, range % 10 as shop_id, 1 as batch,"
            " ['north', 'south'][range % 2 + 1] as region, timestamp '2026-03-02' as made_at"
            " from range(1000)",
        )
        pipeline.source("shops", "select range as shop_id, 'open' as state from range(10)")
        pipeline.model("stg", "select * from @orders", "view")
        yield pipeline


def test_duplicates_are_traced_to_the_source_and_to_the_models_that_keep_them(p):
    p.model("ledger", f"select id as order_id, batch from @stg {NEWER}", "incremental")
    p.model("sums", f"select batch, count(*) as n from @ledger {NEWER} group by 1", "incremental")
    p.model("merged", "select distinct id, email from @stg", "incremental")
    p.model("history", "select id, null as dbt_valid_to from @stg", "snapshot")
    p.good_days("stg", key=["email"])
    diagnosis = p.diagnosis("stg", RESENT)
    (finding,) = diagnosis.findings
    assert (finding.table, finding.duplicates.surplus, finding.duplicates.differing) == (
        "raw.orders",
        200,
        ("batch",),
    )
    assert {keeper.table for keeper in finding.absorbed} == {"main.ledger", "main.sums", "main.history"}
    assert len(p.query(finding.query)) == 200
    assert "@example.com" not in str(asdict(diagnosis))


def test_extra_rows_that_are_copies_are_reported_as_duplicates(p):
    p.model("ledger", f"select id as line, batch from @stg {NEWER}", "incremental")
    p.good_days("ledger", row_count={"max": 1100})
    (finding,) = p.diagnosis("ledger", RESENT).findings
    assert (finding.kind, finding.table) == ("source_duplicates", "raw.orders")
    assert finding.absorbed == (AffectedIncremental("main.ledger", "incremental", ("line",), 200),)


def test_an_incremental_model_that_repeats_clean_input_is_the_origin(p):
    p.model("ledger", f"select id, batch from @stg {NEWER.replace('>', '>=')}", "incremental")
    p.good_days("ledger", key=["id"])
    assert causes(p.diagnosis("ledger")) == [("not_rebuilt", "main.ledger")]


@pytest.mark.parametrize(
    "sql",
    [
        "select id, state from @stg left join @dim using (shop_id)",
        "select id, state from @dim d join @stg s on s.shop_id = d.shop_id",
        "select id, state from @stg s, @dim d where s.shop_id = d.shop_id",
        "select distinct id, state from @stg join @dim using (shop_id)",
    ],
)
def test_a_fan_out_names_the_join_and_where_its_lookup_repeats(p, sql):
    p.model("dim", "select * from @shops")
    p.model("sales", sql)
    p.good_days("sales", key=["id"])
    cause, finding = p.diagnosis("sales", "insert into raw.shops values (3, 'shut')").findings
    assert (cause.kind, cause.table, finding.effect_of) == ("source_duplicates", "raw.shops", "raw.shops")
    assert (finding.kind, finding.table, finding.rows, finding.join.lookup) == (
        "fan_out",
        "main.sales",
        100,
        "main.dim",
    )
    assert "begin in raw.shops" in finding.summary
    assert p.query(finding.query) == [(3, 2)]


def test_a_lookup_that_breaks_its_declared_key_is_the_origin_even_with_no_record_of_it(p):
    p.config["diagnosis"] = {"count_sources": False}
    p.model("dim", "select * from @shops", unique="shop_id")
    p.model("sales", "select id, state from @stg left join @dim using (shop_id)")
    p.good_days("sales", key=["id"])
    diagnosis = p.diagnosis("sales", "insert into raw.shops values (3, 'shut')")
    assert causes(diagnosis) == [("source_duplicates", "raw.shops")]
    assert effects(diagnosis) == [("fan_out", "main.sales")]


def test_duplicates_are_followed_along_edges_outside_dbt(p):
    p.sql("create table raw.landing as from raw.orders")
    p.config["lineage"] = {"raw.orders": {"reads": "raw.landing"}}
    p.good_days("stg", key=["id"])
    diagnosis = p.diagnosis("stg", RESENT, RESENT.replace("raw.orders", "raw.landing"))
    assert causes(diagnosis) == [("source_duplicates", "raw.landing")]


def test_lost_rows_name_the_source_that_moved_and_the_segment(p):
    p.model("sales", "select id, region from @stg join @shops using (shop_id) where id % 7 > 0")
    p.good_days("sales", days=8, metrics=BY_REGION)
    diagnosis = p.diagnosis("sales", "delete from raw.orders where region = 'north' and id < 800")
    assert causes(diagnosis) == [("rows_lost", "raw.orders")]
    assert diagnosis.findings[0].segment == "north"
    assert "raw.orders went from 1,000 to 600 rows." in diagnosis.changes


def test_an_empty_table_is_traced_to_the_filter_that_passes_nothing(p):
    p.model("first", "select * from @stg where batch = 1")
    p.model("sales", "select region, count(*) as n from @first group by 1")
    p.good_days("sales")
    diagnosis = p.diagnosis("sales", "update raw.orders set batch = 2")
    assert causes(diagnosis) == [("source_values", "raw.orders")]
    assert effects(diagnosis) == [("rows_lost", "main.first")]


def test_a_usual_filter_is_not_blamed_while_the_sources_past_is_unknown(p):
    p.config["diagnosis"] = {"count_sources": False}
    p.model("sales", "select id from @stg join @shops using (shop_id) where region = 'north'")
    p.good_days("sales", row_count={"min": 450})
    diagnosis = p.diagnosis("sales", "delete from raw.orders where id < 500")
    assert diagnosis.summary == "Cause not found."
    assert "raw.orders has 500 rows, and no earlier count to compare." in diagnosis.ruled_out


def test_rows_that_changed_segment_are_not_reported_as_lost(p):
    p.good_days("stg", days=8, metrics=BY_REGION)
    diagnosis = p.diagnosis(
        "stg", "update raw.orders set region = 'nord' where region = 'north' and id < 800"
    )
    assert causes(diagnosis) == [("segment_moved", "raw.orders")]
    assert "fell by 400 in north and rose by 400 in nord" in diagnosis.summary


def test_a_delay_is_put_on_the_filter_that_drops_the_new_rows(p):
    p.model("first", "select * from @stg where batch = 1")
    p.model("sales", "select region, max(made_at)::date as last_day from @first group by 1")
    p.good_days("sales", freshness={"column": "last_day", "max_age": "2d"})
    p.now += timedelta(days=5)
    fresh = "insert into raw.orders values (5000, 'x', 1, 2, 'north', '2026-03-08')"
    assert causes(p.diagnosis("sales", fresh)) == [("stale", "main.first")]


def test_a_lost_column_names_the_source_and_what_depends_on_it(p):
    p.model("sales", "select * from @stg join @shops using (shop_id)")
    p.model("mailing", "select lower(email) as address, id from @sales")
    p.good_days("sales")
    (finding,) = p.diagnosis(
        "sales", "alter table raw.orders rename email to mail", skip=["mailing"]
    ).findings
    assert (finding.kind, finding.table) == ("schema", "raw.orders")
    assert "has lost it and gained mail" in finding.summary
    assert finding.dependents == ("main.stg.email", "main.sales.email", "main.mailing.address")


@pytest.mark.parametrize(
    "edit", ["* exclude (batch)", "* replace (batch::text as batch)", "* replace (batch / 2 as batch)"]
)
def test_a_column_changed_by_an_edit_names_the_model(p, edit):
    p.model("sales", "select * from @stg")
    p.good_days("sales")
    p.model("stg", f"select {edit} from @orders", "view")
    assert causes(p.diagnosis("sales")) == [("schema", "main.stg")]


def test_a_source_that_always_repeated_is_not_blamed_when_an_edit_lets_the_repeats_through(p):
    p.sql(RESENT)
    p.model("stg", "select * from @orders qualify row_number() over (partition by id) = 1", "view")
    p.model("sales", "select id from @stg")
    p.good_days("sales", key=["id"])
    p.model("stg", "select * from @orders", "view")
    assert causes(p.diagnosis("sales")) == [("model_duplicates", "main.stg")]


def test_repeats_that_a_filter_keeps_out_are_counted_apart(p):
    p.sql(RESENT)
    p.model("sales", "select id from @stg where batch = 1")
    p.good_days("sales", key=["id"])
    (finding,) = p.diagnosis("sales", "insert into raw.orders from raw.orders where id >= 990").findings
    assert (finding.duplicates.surplus, finding.duplicates.in_scope) == (210, 10)


def test_rows_that_fall_to_a_default_are_traced_to_the_join(p):
    p.model(
        "placed", "select id, coalesce(state, 'unknown') as region from @stg left join @shops using (shop_id)"
    )
    p.model("sales", "select * from @placed")
    p.good_days("sales", days=8, metrics=BY_REGION)
    diagnosis = p.diagnosis("sales", "delete from raw.shops where shop_id < 4")
    assert (diagnosis.origins, effects(diagnosis)) == (("raw.shops",), [("missing_keys", "main.placed")])


def test_an_inflated_sum_is_traced_to_the_join_that_fans_out(p):
    p.model("sales", "select region, sum(batch) as n from @stg left join @shops using (shop_id) group by 1")
    p.good_days("sales", metrics={"n": {"expr": "sum(n)", "max": 1100}})
    diagnosis = p.diagnosis("sales", "insert into raw.shops from raw.shops limit 3")
    assert (diagnosis.origins, effects(diagnosis)) == (("raw.shops",), [("fan_out", "main.sales")])


def test_usual_nulls_are_not_blamed_when_the_other_rows_are_lost(p):
    p.sql("update raw.orders set email = null where id < 80")
    p.good_days("stg", row_count={"min": 900})
    assert causes(p.diagnosis("stg", "delete from raw.orders where id > 300")) == [
        ("rows_lost", "raw.orders")
    ]


def test_a_reader_of_a_snapshot_s_old_versions_is_the_origin_and_the_snapshot_is_not(p):
    old = "select id, made_at as dbt_valid_to from @stg where batch = 2"
    p.model(
        "history", f"select id, null as dbt_valid_to from @stg where batch = 1 union all {old}", "snapshot"
    )
    p.model("sales", "select id from @history")
    p.good_days("sales", key=["id"])
    assert causes(p.diagnosis("sales", RESENT)) == [("model_duplicates", "main.sales")]


def test_a_subquery_that_looks_a_value_up_is_followed_as_a_join(p):
    p.model(
        "sales", "select id, (select state from @shops h where h.shop_id = s.shop_id) as state from @stg s"
    )
    p.good_days("sales")
    _, finding = p.diagnosis("sales", "delete from raw.shops where shop_id < 3").findings
    assert (finding.kind, finding.table, finding.join.missing_count) == ("missing_keys", "main.sales", 3)


@pytest.mark.parametrize("payments_are_short", [True, False])
def test_a_source_is_ruled_out_only_if_its_counts_could_show_a_short_day(p, payments_are_short):
    p.source("orders", "select range as id, date '2026-03-01' - (range // 500)::int as day from range(25000)")
    p.source("payments", "select range as order_id from range(27000)")
    p.model("sales", "select id, day from @orders join @payments on order_id = id")
    p.good_days("sales", window="day", row_count={"min": 400}, values="off")

    def load(first, day, rows):
        ids = f"range({first}, {first + rows})"
        p.sql(f"insert into raw.orders select range, '{day}' from {ids}")
        if payments_are_short:  # Otherwise they came long ago, and do not move.
            p.sql(f"insert into raw.payments select range + 2000 from {ids}")

    load(25000, "2026-03-02", 500)
    p.good_days("sales")
    load(25500, "2026-03-03", 200)
    diagnosis = p.diagnosis("sales")
    assert causes(diagnosis) == [("rows_lost", "raw.orders")]
    if payments_are_short:
        assert not diagnosis.ruled_out
        assert diagnosis.findings[0].evidence[-1].startswith("raw.payments may be off too")
    else:
        assert diagnosis.ruled_out == ("raw.payments has 27,000 rows, as is usual.",)


def test_a_new_type_in_a_model_that_reads_itself_ends_the_search(tmp_path):
    with Pipeline(tmp_path) as pipeline:
        pipeline.source("orders", "select range as id, 5 as amount from range(200)")
        pipeline.model("totals", "select * from @orders")
        pipeline.good_days("totals")
        pipeline.model("totals", "select t.id, t.amount from {{ this }} as t join @orders using (id)")
        diagnosis = pipeline.diagnosis("totals", "alter table totals alter amount type varchar")
    assert diagnosis.origins == ("main.totals",)
