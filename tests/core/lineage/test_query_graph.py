"""A query graph, on its own and with the lineage graph behind it."""

import duckdb
import pytest
import sqlglot
from sqlglot import exp

from dw_core.lineage.graph import Graph, Node
from dw_core.lineage.resolver import LineageResolver
from dw_core.sql.fragments import row_count_query
from dw_core.sql.query_graph import QueryGraph, StoredTable, TableName
from dw_core.sql.query_node import Untraceable, column_origin

COLUMNS = {"orders": ("id", "shop_id"), "shops": ("id", "region")}
SALES = """
with __dbt__cte__paid as (select * from orders where id > 1)
select p.id as order_id, s.region from __dbt__cte__paid p left join shops s on p.shop_id = s.id
"""


class Tables:
    """A resolver that has no lineage graph."""

    def __init__(self, **models):
        self.models = models

    def identify(self, name):
        return TableName(name, name)

    def describe(self, name):
        return StoredTable(exp.table_(name), COLUMNS[name])

    def query_of(self, model):
        return sqlglot.parse_one(self.models[model]) if model in self.models else None

    def ephemeral_model(self, name, reader):
        return f"model.{name}"


def test_a_model_is_split_into_nodes_that_know_their_own_model():
    sales = QueryGraph(Tables(sales=SALES), "duckdb").definition("sales")
    assert sales.columns == ("order_id", "region")
    assert {alias: node.model for alias, node in sales.inputs.items()} == {"p": "model.paid", "s": "shops"}
    node, name = column_origin(sales, "order_id")
    assert (node.model, node.is_stored, name) == ("orders", True, "id")


def test_a_query_over_an_inner_node_expands_to_sql_that_runs():
    query_graph = QueryGraph(Tables(sales=SALES), "duckdb")
    paid = query_graph.definition("sales").input("p")
    with duckdb.connect() as warehouse:
        warehouse.execute("create table orders as select range as id, 1 as shop_id from range(5)")
        assert warehouse.execute(query_graph.expand(row_count_query(paid)).sql("duckdb")).fetchall() == [(3,)]


def test_a_source_has_no_definition_and_a_recursive_model_cannot_be_followed():
    query_graph = QueryGraph(Tables(loop="with recursive r as (select 1) select * from r"), "duckdb")
    assert query_graph.definition("orders") is None
    with pytest.raises(Untraceable, match="recursive"):
        query_graph.definition("loop")


@pytest.fixture
def resolver():
    graph = Graph(home=["shop"])
    graph.add(Node("main.sales", relation="shop.main.sales"))
    graph.add(Node("model.shop.paid", kind="ephemeral", aliases=("Paid",)))
    graph.link("model.shop.paid", "main.sales")
    return LineageResolver(graph, Tables().describe, lambda _: sqlglot.parse_one("select 1"))


def test_a_table_outside_the_lineage_is_described_as_written_and_has_no_sql(resolver):
    assert resolver.identify("shop.main.SALES") == ("main.sales", "main.sales")
    assert resolver.identify("shop.raw.Other") == ("raw.other", "shop.raw.Other")
    assert resolver.query_of("main.sales") is not None
    assert resolver.query_of("raw.other") is None


def test_an_ephemeral_model_is_looked_for_only_upstream_of_its_reader(resolver):
    assert resolver.ephemeral_model("paid", "main.sales") == "model.shop.paid"
    assert resolver.ephemeral_model("paid", "raw.other") is None
