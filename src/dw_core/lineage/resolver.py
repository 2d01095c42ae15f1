"""Answers a query graph's questions about tables and models from the lineage graph."""

from __future__ import annotations

from collections.abc import Callable

from sqlglot import exp

from dw_core.lineage.graph import Graph
from dw_core.names import table_id
from dw_core.sql.query_graph import StoredTable, TableName


class LineageResolver:
    """A `TableResolver` that takes names from `graph`, and columns and SQL from the two functions given."""

    def __init__(
        self,
        graph: Graph,
        describe: Callable[[str], StoredTable],
        query_of: Callable[[str], exp.Query | None],
    ) -> None:
        self.graph = graph
        self._describe = describe
        self._query_of = query_of

    def identify(self, name: str) -> TableName:
        """A table in the graph is described by its id, and any other by its name as written."""
        node = self.graph.get(name)
        if node and node.relation:
            return TableName(node.id, node.id)
        return TableName(table_id(name, self.graph.home), name)

    def describe(self, name: str) -> StoredTable:
        """A table's columns."""
        return self._describe(name)

    def query_of(self, model: str) -> exp.Query | None:
        """A model's SQL. A table outside the graph has none."""
        if model not in self.graph.nodes:
            return None
        return self._query_of(model)

    def ephemeral_model(self, name: str, reader: str) -> str | None:
        """The id of the nearest ephemeral model upstream of `reader` that has this lower-case name."""
        for node_id in self.graph.upstream(reader):
            node = self.graph.nodes[node_id]
            if not node.relation and name in map(str.lower, node.aliases):
                return node.id
        return None
