"""What dbt says of a table's time and of its sensitive columns."""

import json

import pytest

from dw_core.dbt.column_hints import sensitive_columns_of, time_columns_of


@pytest.mark.parametrize(
    ("column", "sensitive"),
    [
        ({"tags": ["PII"]}, True),
        ({"meta": {"contains_pii": True}}, True),
        ({"meta": {"isSensitive": "yes"}}, True),
        ({"config": {"meta": {"privacy": {"class": "confidential"}}}}, True),
        ({"policy_tags": ["projects/p/locations/eu/taxonomies/1/policyTags/2"]}, True),
        ({"tags": ["non_pii", "graphics"]}, False),
        ({"meta": {"pii": False, "sensitive": "no", "sensitivity": "public"}}, False),
        ({"meta": None, "tags": None, "policy_tags": []}, False),
    ],
)
def test_a_column_is_sensitive_if_it_is_marked_so(column, sensitive):
    assert sensitive_columns_of({"columns": {"tier": column}}) == ["tier"] * sensitive


def test_time_columns_come_best_first():
    entry = {"loaded_at_field": "b", "config": {"partition_by": {"field": "c"}, "event_time": "a"}}
    assert list(time_columns_of(entry)) == ["a", "b", "c"]


def describe_in_dbt(shop, **entry):
    shop.sql(
        "create or replace table orders as select range as order_id, ['gold', 'tin'][range % 2 + 1] as tier,"
        " timestamp '2026-02-10' + to_minutes(range * 6) as created_at, created_at as sold_at"
        " from range(4800)"
    )
    model = {"resource_type": "model", "name": "orders", "database": "shop", "schema": "main", **entry}
    (shop.folder / "manifest.json").write_text(json.dumps({"nodes": {"model.shop.orders": model}}))
    shop.configure(dbt={"manifest": "manifest.json"}, table={"show_labels": True})


def result_of(shop, check):
    return next(result for result in shop.check().results if result.check == check)


def test_a_check_takes_dbt_s_time_column_from_the_cached_outline(shop, monkeypatch):
    describe_in_dbt(shop, config={"event_time": "SOLD_AT"})
    assert shop.gate() == "clear"
    monkeypatch.delattr("dw_core.dbt.manifest.read_outline")
    shop.configure()
    assert result_of(shop, "new_rows").detail == "new rows are found by sold_at, as dbt's event_time names it"


@pytest.mark.parametrize(("tags", "named"), [([], True), (["pii"], False)])
def test_the_labels_of_a_sensitive_column_are_never_named(shop, tags, named):
    describe_in_dbt(shop, columns={"Tier": {"tags": tags}})
    shop.sql("update orders set tier = 'GOLD' where tier = 'gold' and created_at >= '2026-03-01'")
    result = result_of(shop, "values")
    assert (result.column, "gold" in result.detail.lower()) == ("tier", named)
