"""An incident says when its NULLs make a `sql_filter` hide rows."""

from functools import partial

import pytest

from dw_core.lightdash.model import Model
from dw_core.lightdash.row_filter import hiding_columns
from dw_core.views.summary import summarize
from dw_core.warehouse.user_sql import parse_expression
from tests.support.manifests import model
from tests.support.shop import DUPLICATES, LOST_REGIONS

BY_REGION = "${TABLE}.region in (${lightdash.attributes.region})"


@pytest.mark.parametrize(
    ("row_filter", "hiding"),
    [
        (BY_REGION, ["region"]),
        ("${region} = ${ld.attr.region} and not ${TABLE}.is_test", ["region", "is_test"]),
        ("${area} = '${ld.attr.region}'", ["region"]),
        ("${orders.area} not in ('x')", ["region"]),
        ("orders.Region is not null", ["region"]),
        ("region = any(string_to_array(${ld.attr.regions}, ','))", ["region"]),
        ("region in (select name from allowed where who = ${ld.user.email})", ["region"]),
        ("region = 'a' or region like 'b%'", ["region"]),
        ("${ld.attr.is_admin} = 'true' or segment != 'Enterprise'", ["segment, with exemptions"]),
        ("${ld.attr.is_staff} = 'true' and (region is null or region = 'a') and kind > 1", ["kind"]),
        ("region is null or region = ${ld.attr.region}", []),
        ("not (region is not null and region <> 'a')", []),
        ("coalesce(${region}, 'none') = ${ld.attr.region}", []),
        ("${filled} = ${ld.attr.region}", []),
        ("region is distinct from 'test'", []),
        ("is_test is not true", []),
        ("deleted_at is null", []),
        ("region = ${ld.attr.region} or owner = ${ld.user.email}", []),
        ("${stores.region} = ${ld.attr.region}", []),
        ("${ld.attr.is_admin} = 'true'", []),
    ],
)
def test_only_a_null_that_fails_the_filter_hides_a_row(row_filter, hiding):
    dimensions = {"area": {"sql": "upper(${TABLE}.region)"}, "filled": {"sql": "coalesce(region, '')"}}
    orders = Model("orders", {}, dimensions, row_filter, reads_other_table=False, case_sensitive=True)
    found = hiding_columns(orders, partial(parse_expression, dialect="postgres"))
    assert sorted(each.name + ", with exemptions" * each.has_exemptions for each in found) == sorted(hiding)


def cause_after(shop, *faults):
    shop.run_days(1)
    shop.sql(*faults)
    return summarize(shop.incident(shop.check().incident)).cause


@pytest.mark.parametrize("key", ["sql_filter", "sql_where"])
def test_the_incident_and_its_receipt_count_the_hidden_rows(shop, describe, key):
    describe({key: BY_REGION})
    said = "on main.orders hides rows with no region (250 of 1,000) from all of its users."
    assert cause_after(shop, LOST_REGIONS).endswith(said)
    assert said in " ".join(shop.dw("show", "INC-1").out.split())
    assert "250 of 1,000" in shop.dw("receipt", "INC-1").out


@pytest.mark.parametrize(
    ("row_filter", "fault"),
    [(BY_REGION, DUPLICATES), ("status = 'paid'", LOST_REGIONS), ("region = = (", LOST_REGIONS)],
)
def test_nothing_is_said_of_another_fault_or_column_or_of_a_broken_filter(shop, describe, row_filter, fault):
    describe({"sql_filter": row_filter})
    assert "Lightdash" not in cause_after(shop, fault)


@pytest.mark.parametrize(
    ("kind", "said"),
    [("view", "hides rows with no area (250 of 1,000)"), ("table", "would hide any row with no area")],
)
def test_nulls_upstream_are_followed_to_each_filtered_model(shop, describe, kind, said):
    def reader(name, value, kind):
        sql = f'select order_id, {value} as area from "shop"."main"."orders"'
        shop.sql(f"create {kind} {name} as {sql}")
        return model(name, "orders", compiled_code=sql, meta={"sql_filter": "${area} = ${ld.attr.area}"})

    describe(
        {},
        {},
        reader("first", "upper(region)", kind),
        reader("second", "region", kind),
        reader("other", "status", "view"),
    )
    cause = cause_after(shop, LOST_REGIONS)
    assert f"on main.first {said} from all of its users. Lightdash also filters on main.second.area." in cause
    assert "main.other" not in cause
