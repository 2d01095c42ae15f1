"""A query graph with no warehouse to ask: a model's columns are read from its own SQL."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from sqlglot import Dialect, exp

from dw_core.dbt.model_sql import model_query
from dw_core.errors import logged_and_ignored
from dw_core.lineage.dbt_project import DbtProject
from dw_core.lineage.graph import Graph
from dw_core.lineage.resolver import LineageResolver
from dw_core.sql.query_graph import QueryGraph, StoredTable
from dw_core.sql.query_node import Untraceable
from dw_core.warehouse.user_sql import parse_query


def query_graph_from_manifest(
    graph: Graph, dbt: DbtProject, table: str, columns_of: Callable[[str], tuple[str, ...]] = lambda _: ()
) -> QueryGraph:
    """A query graph made from the manifest alone, with the models upstream of `table` already read.

    `columns_of` gives the columns of a table that has no SQL to read them from, if they are known.
    """
    dialect = dbt.adapter if dbt.adapter and Dialect.get(dbt.adapter) else ""

    def query_of(name: str) -> exp.Query | None:
        dbt_node = dbt.nodes.get(name)
        if dbt_node is None:
            return None
        return model_query(dbt_node, dbt, partial(parse_query, dialect=dialect))

    def describe(name: str) -> StoredTable:
        # A YAML file may list only some columns, so a source's are left unknown.
        columns: tuple[str, ...] = ()
        with logged_and_ignored(Untraceable):
            definition = query_graph.definition(name)
            if definition and "*" not in definition.columns:
                columns = definition.columns
        return StoredTable(exp.table_(name), columns or columns_of(name))

    query_graph = QueryGraph(LineageResolver(graph, describe, query_of), dialect)
    # Parents first, so that a long chain is not read by recursion.
    for ancestor in graph.in_build_order(graph.upstream(table)):
        with logged_and_ignored(Untraceable):
            query_graph.definition(ancestor)
    return query_graph
