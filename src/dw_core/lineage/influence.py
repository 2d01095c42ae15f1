"""All that may have a say in some columns of a table: which tables upstream, and which of their columns.

Where a model cannot be followed, as one in Python, all that it reads is taken to have a say.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from dw_core.lineage.column_sources import ROWS
from dw_core.lineage.columns import ColumnLineage, ColumnRef
from dw_core.lineage.graph import Graph
from dw_core.sql.query_graph import QueryGraph
from dw_core.sql.query_node import QueryNode, Untraceable

ANY = "**"
"""In place of a column's name: any of the table's columns."""


@dataclass(frozen=True)
class Influence:
    """By table, the lower-case names of columns. The tables are in order, nearest first."""

    columns: Mapping[str, set[str]]
    """Those that decide the values or the rows in any way."""
    carried: Mapping[str, set[str]]
    """Those of them whose own values are passed on, or computed with."""

    def has_say(self, table: str, column: str | None = None) -> bool:
        """Whether a column has a say, or with None whether anything in the table has."""
        if column is None:
            return table in self.columns
        return not {column.lower(), ANY}.isdisjoint(self.columns.get(table, ()))

    def carries(self, table: str, column: str) -> bool:
        """Whether a column's values may come out at the end."""
        return not {column.lower(), ANY}.isdisjoint(self.carried.get(table, ()))


class InfluenceFinder:
    """Reads the SQL of each model once, for any number of questions."""

    def __init__(self, graph: Graph, query_graph: QueryGraph) -> None:
        self._graph, self._query_graph = graph, query_graph
        self._all = ColumnLineage(graph, query_graph)
        self._values = ColumnLineage(graph, query_graph, values_only=True)

    def influence_on(self, columns: Iterable[ColumnRef]) -> Influence:
        """What has a say in these columns, or in which rows their tables have."""
        starts = list(columns)
        rows = [ColumnRef(start.table, ROWS) for start in starts]
        values = [start for start in starts if start.column != ROWS]
        return Influence(self._walk([*starts, *rows], self._all), self._walk(values, self._values))

    def carried_into(self, column: ColumnRef) -> list[ColumnRef]:
        """The stored columns from which one model takes a column's values."""
        return self._inputs(column, self._values)

    def definition(self, table: str) -> QueryNode | None:
        """The final node of a model's SQL. None if it has none that can be followed."""
        try:
            return self._query_graph.definition(table)
        except Untraceable:
            return None

    def _walk(self, starts: list[ColumnRef], lineage: ColumnLineage) -> dict[str, set[str]]:
        reached: dict[str, set[str]] = {}
        queue = deque(starts)
        while queue:
            ref = queue.popleft()
            names = reached.setdefault(ref.table, set())
            if ref.column.lower() not in names:
                names.add(ref.column.lower())
                queue.extend(self._inputs(ref, lineage))
        return reached

    def _inputs(self, ref: ColumnRef, lineage: ColumnLineage) -> list[ColumnRef]:
        node = self._graph.nodes.get(ref.table)
        # A snapshot gains a row when any column changes.
        counts_versions = ref.column == ROWS and node is not None and node.kind == "snapshot"
        definition = None if counts_versions else self.definition(ref.table)
        if definition and ref.column == ANY and "*" not in definition.columns:
            return [ColumnRef(ref.table, name) for name in definition.columns]
        if definition and ref.column != ANY:
            inputs = list(lineage.inputs(ref))
            if inputs or ref.column == ROWS or definition.find(ref.column):
                return inputs
        return [ColumnRef(parent, ANY) for parent in self._graph.parents(ref.table)]
