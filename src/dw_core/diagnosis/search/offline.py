"""The steps of models with no warehouse to ask: a model's columns are read from its own SQL."""

from __future__ import annotations

from contextlib import suppress
from functools import partial

from sqlglot import Dialect, exp

from dw_core.dbt.model_sql import model_query
from dw_core.lineage.dbt_project import DbtProject
from dw_core.lineage.graph import Graph
from dw_core.sql.query_graph import QueryGraph, Shape
from dw_core.sql.query_node import Untraceable
from dw_core.warehouse.user_sql import parse_query


def steps_from_manifest(graph: Graph, dbt: DbtProject, table: str) -> QueryGraph:
    dialect = dbt.adapter if dbt.adapter and Dialect.get(dbt.adapter) else ""

    def query_of(name: str) -> exp.Query | None:
        node = dbt.nodes.get(name)
        return model_query(node, dbt, partial(parse_query, dialect=dialect)) if node else None

    def shape_of(name: str) -> Shape:
        # A YAML file may list only some columns, so a source's are left unknown.
        columns: tuple[str, ...] = ()
        with suppress(Untraceable):
            if (last := steps.built(name)) and "*" not in last.columns:
                columns = last.columns
        return Shape(exp.table_(name), columns)

    steps = QueryGraph(graph, dialect, shape_of, query_of)
    # Parents first, so that a long chain is not read by recursion.
    for ancestor in graph.in_build_order(graph.upstream(table)):
        with suppress(Untraceable):
            steps.built(ancestor)
    return steps
