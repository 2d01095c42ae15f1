"""Which tables and columns Lightdash's content reads."""

from contextlib import closing

import pytest

from dw_core.config.consumer_sources import Lightdash
from dw_core.consumers.api import Api
from dw_core.consumers.lightdash import read_lightdash
from dw_core.consumers.sql_reads import reads_of_query
from tests.support.consumer_tools import rule, table


def spelt(reads):
    return {name: "*" if "*" in used else " ".join(sorted(used)) for name, used in reads.columns.items()}


def read(tools):
    settings = Lightdash(**tools.settings("lightdash")["lightdash"])
    with closing(Api("lightdash", settings, "ApiKey")) as api:
        found = read_lightdash(api, settings)
    assert api.problems == []
    return {each.title: each for each in found}


def explore(tools, store_join=None, **of_orders):
    dimensions = {
        "city": "${TABLE}.address.city",
        "bare": "upper(region)",
        "liquid": "{% if ld.parameters.net %} ${TABLE}.net {% endif %}",
        "chosen": "${TABLE}.${ld.parameters.column}",
        "rate": "(select max(rate) from main.rates)",
    }
    metrics = {"total": "sum(${amount})", "rows": "count(*)", "per_area": "sum(${amount} / ${stores.area})"}
    columns = "id", "amount", "region", "store_id"
    tools.explore(
        [
            table("orders", '"main"."orders"', *columns, dimensions=dimensions, metrics=metrics, **of_orders),
            table("stores", "main.stores", "id", "area", "town_id"),
            table("towns", "`main`.`towns`", "id", "name"),
        ],
        [
            ("stores", "${orders.store_id} = ${stores.id}", store_join or {}),
            ("towns", "${stores.town_id} = ${towns.id}", {}),
        ],
    )


OWN_METRIC = {"name": "big", "table": "orders", "sql": "${TABLE}.amount", "type": "sum"}
OWN_DIMENSION = {"id": "mine", "name": "Mine", "table": "orders"}


@pytest.mark.parametrize(
    ("dimensions", "query", "orders", "others"),
    [
        (["orders_region"], {"metrics": ["orders_total"]}, "amount region", {}),
        ([], {"metrics": ["orders_rows"]}, "", {}),
        (["orders_city", "orders_bare"], {}, "address region", {}),
        ([], {"metrics": ["orders_per_area"]}, "amount store_id", {"main.stores": "area id"}),
        (["towns_name"], {}, "store_id", {"main.stores": "id town_id", "main.towns": "id name"}),
        (
            [],
            {"filters": {"dimensions": {"and": [{"or": [{"target": {"fieldId": "orders_region"}}]}]}}},
            "region",
            {},
        ),
        (
            [],
            {
                "sorts": [{"fieldId": "orders_id"}, {"fieldId": "rank"}],
                "tableCalculations": [{"name": "rank"}],
            },
            "id",
            {},
        ),
        (
            [],
            {
                "metrics": ["orders_big"],
                "additionalMetrics": [{**OWN_METRIC, "filters": [{"target": {"fieldRef": "orders.region"}}]}],
            },
            "amount region",
            {},
        ),
        (["orders_id"], {"additionalMetrics": [OWN_METRIC]}, "id", {}),
        (["mine"], {"customDimensions": [{**OWN_DIMENSION, "dimensionId": "orders_amount"}]}, "amount", {}),
        (
            ["mine"],
            {"customDimensions": [{**OWN_DIMENSION, "sql": "${orders.city} || ${stores.area}"}]},
            "address store_id",
            {"main.stores": "area id"},
        ),
        (["orders_rate"], {}, "rate", {"main.rates": "*"}),
        (["orders_liquid"], {}, "*", {}),
        (["orders_chosen"], {}, "*", {}),
        (["orders_removed"], {}, "*", {}),
    ],
)
def test_a_chart_reads_what_its_query_would(tools, dimensions, query, orders, others):
    explore(tools)
    tools.chart("Sales", "orders", *dimensions, **query)
    assert spelt(read(tools)["Sales"].reads) == {"main.orders": orders, **others}


def test_row_filters_keys_and_joins_that_are_always_made_count(tools):
    required = [{"target": {"fieldRef": "amount"}}]
    row_filter = "${TABLE}.region in (${lightdash.attributes.region})"
    explore(tools, {"always": True}, sql_filter=row_filter, requiredFilters=required, primaryKey=["id"])
    tools.chart("Sales", "orders")
    assert spelt(read(tools)["Sales"].reads) == {
        "main.orders": "amount id region store_id",
        "main.stores": "id",
    }


def test_a_field_that_did_not_compile_is_read_from_its_source(tools):
    explore(tools)
    tools.explores["orders"]["tables"]["orders"]["metrics"]["total"]["compiledSql"] = "NULL"
    tools.chart("Sales", "orders", metrics=["orders_total"])
    assert spelt(read(tools)["Sales"].reads) == {"main.orders": "amount"}


def test_a_virtual_view_reads_the_tables_of_its_query(tools):
    tools.explore([table("view", "(select * from main.orders join main.stores using (id))", "id")])
    tools.chart("Sales", "view", "view_id")
    assert spelt(read(tools)["Sales"].reads) == {"main.orders": "*", "main.stores": "*"}


def test_a_dashboard_has_its_tiles_and_filters_and_a_delivery_adds_its_own(tools):
    explore(tools)
    chart = tools.chart("Inside", "orders", "orders_id", listed=False)
    filters = [
        rule("orders_region", disabled=True),
        rule("tickets_status"),
        rule("towns_name", tileTargets={chart: False}),
        rule("tickets_size", tileTargets={chart: {"fieldId": "orders_amount", "tableName": "orders"}}),
    ]
    sql = tools.sql_chart("Raw", "select day from main.days")
    tools.delivery("Weekly", dashboardUuid=tools.dashboard("Board", chart, sql, filters=filters))
    tools.schedulers[0]["filters"] = [rule("orders_city")]

    found = read(tools)
    assert {title: each.kind for title, each in found.items()} == {
        "Board": "dashboard",
        "Raw": "chart",
        "Weekly": "delivery",
    }
    assert spelt(found["Board"].reads) == {"main.orders": "amount id region", "main.days": "day"}
    assert spelt(found["Weekly"].reads)["main.orders"] == "address amount id region"
    paths = [request.path for request in tools.requests]
    assert len(paths) == len(set(paths))


def test_a_chart_whose_explore_is_gone_or_broken_is_a_gap_and_no_failure(tools):
    tools.explores["broken"] = {"name": "broken", "label": "Broken", "errors": [{"message": "No."}]}
    board = tools.dashboard("Board", tools.chart("Old", "gone"), tools.chart("New", "broken"))
    tools.dashboards[board]["tiles"].append({"uuid": "1", "type": "data_app", "properties": {"appUuid": "2"}})
    assert len(read(tools)["Board"].reads.gaps) == 3


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select count(*), max(Amount) from s.a where day > ${ld.parameters.day};", {"s.a": "amount day"}),
        ("select x.p, y.q, r from s.a x join s.b y using (id)", {"s.a": "id p r", "s.b": "id q r"}),
        ("with b as (select p from s.a) select b.p from b", {"s.a": "p"}),
        ("with a as (select p from a) select p from a", {"a": "p"}),
        ("select p from s.a where q in (select q from s.b)", {"s.a": "p q", "s.b": "p q"}),
        ("select p from `my-project.s.a`", {"my-project.s.a": "p"}),
        ('select "P Q" from "S"."a.b"', {'S."a.b"': "p q"}),
        ("select doc:city::text from s.a", {"s.a": "doc"}),
        ("select a.* from s.a", {"s.a": "*"}),
        ("select to_json(x) from s.a x", {"s.a": "*"}),
        ("select p from s.a natural join s.b", {"s.a": "*", "s.b": "*"}),
        ("select p from s.a x(p, q)", {"s.a": "*"}),
        ("select p from identifier('s.a')", {"s.a": "p"}),
        ("select p from s.a {% if x %} join s.b on (", {"s.a": "*", "s.b": "*"}),
        ("select 1", {}),
    ],
)
def test_sql_is_never_read_as_less_than_it_uses(sql, expected):
    assert spelt(reads_of_query(sql, "postgres")) == expected
