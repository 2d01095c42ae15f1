from dataclasses import asdict

import pytest

import dw_core
from tests.support.dbt_pipeline import Pipeline

pytestmark = pytest.mark.slow
JOIN = "select o.id, o.shop_id, s.region from @orders o left join @shops s on o.shop_id = s.id"
NEW_SHOPS = "update raw.orders set shop_id = 777 + id % 2 where id < 300"
CLOSED = "update shops set is_open = false where id < 3"


@pytest.fixture
def p(tmp_path):
    with Pipeline(tmp_path) as pipeline:
        pipeline.source("orders", "select range as id, range % 10 as shop_id, '5' as qty from range(1000)")
        pipeline.seed(
            "shops", "select range as id, 'r' || range % 3 as region, true as is_open from range(10)"
        )
        yield pipeline


def only(diagnosis):
    assert len(diagnosis.findings) == 1, diagnosis
    return diagnosis.findings[0]


def test_missing_keys_are_told_from_filtered_ones_and_each_query_lists_its_own(p):
    p.model("sales", f"{JOIN} and s.is_open and s.region <> 'none'")
    p.good_days("sales")
    missing, filtered = p.diagnosis("sales", NEW_SHOPS, CLOSED).findings
    assert (missing.kind, missing.rows, missing.join.missing_keys) == (
        "missing_keys",
        300,
        (("777",), ("778",)),
    )
    assert (filtered.kind, filtered.rows, filtered.join.filters) == ("filtered_keys", 210, ("s.is_open",))
    assert p.query(missing.query) == [(777, 150), (778, 150)]
    assert p.query(filtered.query) == [(0, 70), (1, 70), (2, 70)]


def test_a_filter_in_the_lookups_own_model_is_named_there(p):
    p.model("open_shops", "select id as shop_id, region from @shops where is_open", "view")
    p.model("sales", "select * from @orders left join @open_shops using (shop_id)")
    p.good_days("sales")
    join = only(p.diagnosis("sales", CLOSED)).join
    assert (join.filter_table, join.filter_clause, join.filters) == ("main.open_shops", "where", ("is_open",))
    assert (join.lookup, join.root, join.root_keys) == ("main.open_shops", "main.shops", ("id",))
    assert join.output_keys == ("shop_id",)


def test_keys_stay_out_of_the_record_when_the_domain_says_so(p):
    p.config["domains"] = {"sales": {"propose_keys": False}}
    p.model("sales", JOIN)
    p.good_days("sales", domain="sales")
    diagnosis = p.diagnosis("sales", NEW_SHOPS)
    assert only(diagnosis).join.missing_count == 2
    assert "777" not in str(asdict(diagnosis))


def test_keys_missing_from_a_source_are_never_listed(p):
    p.source("shops", "select range as id, 'north' as region from range(10)")
    p.model("sales", JOIN)
    p.good_days("sales")
    assert "777" not in str(asdict(p.diagnosis("sales", NEW_SHOPS)))


def test_a_second_join_is_not_blamed_for_the_key_that_the_first_left_null(p):
    p.seed("bosses", "select 'r' || range as region, 'lead' as boss from range(3)")
    joins = "left join @shops s on shop_id = s.id left join @bosses b on b.region = s.region"
    p.model("sales", f"select o.id, boss from @orders o {joins}")
    p.good_days("sales")
    assert only(p.diagnosis("sales", NEW_SHOPS)).join.lookup == "main.shops"


def test_nulls_that_a_later_filter_drops_are_not_blamed(p):
    p.sql("update raw.orders set shop_id = -1, qty = '0' where id >= 500")
    p.model("wide", JOIN.replace("o.id,", "o.id, o.qty,"))
    p.model("sales", "select id, region from @wide where qty <> '0'")
    p.good_days("sales")
    finding = only(p.diagnosis("sales", "update shops set region = null where id < 3"))
    assert (finding.kind, finding.table) == ("source_nulls", "main.shops")


def test_usual_nulls_are_not_blamed_though_they_outnumber_the_new(p):
    p.sql("delete from shops where id < 4")
    p.model("sales", JOIN)
    p.good_days("sales", days=8)
    finding = only(p.diagnosis("sales", "update shops set region = null where id > 7"))
    assert (finding.kind, finding.table) == ("source_nulls", "main.shops")


def test_no_cause_is_named_when_the_counts_fit_two_and_the_past_is_unknown(p):
    p.config["diagnosis"] = {"count_sources": False}
    p.sql("delete from shops where id < 3")
    p.model("sales", JOIN)
    p.good_days("sales", days=8)
    diagnosis = p.diagnosis("sales", "update shops set region = null where id > 6")
    assert (diagnosis.summary, diagnosis.origins) == ("Cause not found.", ())
    assert any("300: keys missing at the join" in line for line in diagnosis.ruled_out)


@pytest.mark.parametrize(
    "sql",
    [
        "select o.id, upper(s.region) as region from @shops s right join @orders o on o.shop_id = s.id",
        "select o.id, s.region from @orders o full join @shops s on o.shop_id = s.id",
        "select o.id, max(region) as region from @orders o left join @shops s on shop_id = s.id group by 1",
        JOIN.replace("s.region", "coalesce(nullif(qty, '5'), region) as region"),
        "select o.id, region from @orders o left join @shops on shop_id::text = shop.main.shops.id::text",
        "with s(k, region) as (select id, region from @shops)"
        " select id, region from @orders left join s on k = shop_id",
        "select * exclude (qty, is_open) from @orders left join (from @shops) s(k) on k = shop_id",
        f"({JOIN} where o.id % 2 = 0) union ({JOIN} where o.id % 2 = 1) order by 1",
        f"{JOIN} where o.id in (select id from @orders o) qualify row_number() over (partition by o.id) = 1",
        JOIN + " {% if is_incremental() %} where o.id > (select max(id) from {{ this }}) {% endif %}",
    ],
)
def test_the_join_is_found_however_it_is_written(p, sql):
    p.model("sales", sql, "incremental")
    p.good_days("sales")
    diagnosis = p.diagnosis(
        "sales", "insert into raw.orders select id + 1000, 777, qty from raw.orders limit 300"
    )
    assert {(f.kind, f.table, f.join and f.join.root) for f in diagnosis.findings} == {
        ("missing_keys", "main.sales", "main.shops")
    }, diagnosis


def test_a_recorded_share_leads_to_the_column_that_it_describes(p):
    p.model("sales", JOIN)
    p.good_days("sales", recorded={"placed": {"min": 0.95}})
    p.sql(NEW_SHOPS)
    p.build()
    report = dw_core.record(p.project, "sales", "placed", 0.7)
    finding = only(dw_core.get_incident(p.project, report.incident).diagnosis)
    assert (finding.kind, finding.failed_column) == ("missing_keys", "region")


def test_a_lookup_that_was_not_rebuilt_is_the_origin(p):
    p.model("dim", "select * from @shops")
    p.model("sales", JOIN.replace("@shops", "@dim"))
    p.good_days("sales")
    added = "insert into shops values (777, 'r1', true), (778, 'r1', true)"
    finding = only(p.diagnosis("sales", NEW_SHOPS, added, skip=["dim"]))
    assert (finding.kind, finding.table) == ("not_rebuilt", "main.dim")


def test_only_the_checked_rows_are_followed(p):
    p.sql("update raw.orders set shop_id = -1 where id >= 500")
    p.model("sales", JOIN)
    p.good_days("sales", filter="id < 500")
    assert only(p.diagnosis("sales", "update shops set region = null where id < 3")).table == "main.shops"
