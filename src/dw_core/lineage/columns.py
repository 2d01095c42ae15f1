"""Column lineage between tables: which columns a column is made from, and which are made from it."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from dw_core.errors import DwError
from dw_core.lineage.column_sources import ROWS, stored_sources
from dw_core.lineage.graph import ALL_COLUMNS, Graph, Node
from dw_core.sql.query_graph import QueryGraph
from dw_core.sql.query_node import NodeColumn, QueryNode, Untraceable


class ColumnRef(NamedTuple):
    """A column of a table, or with `ROWS` for its name, which rows the table has."""

    table: str
    column: str

    def __str__(self) -> str:
        return f"{self.table}.{self.column}"


class ColumnLineage:
    """Follows columns from model to model. `values_only` is as for `stored_sources`."""

    def __init__(self, graph: Graph, query_graph: QueryGraph, *, values_only: bool = False) -> None:
        self._values_only = values_only
        self.graph = graph
        self.query_graph = query_graph
        self.gaps: dict[str, str] = {}
        """The models that could not be followed, and why."""
        self._inputs: dict[ColumnRef, tuple[ColumnRef, ...]] = {}

    def inputs(self, ref: ColumnRef) -> tuple[ColumnRef, ...]:
        """The stored columns that `ref` is computed from, with the keys of an outer join that brings it."""
        if ref not in self._inputs:
            self._inputs[ref] = ()  # Stays if reading the model raises, so that it is not tried again.
            self._inputs[ref] = self._read_inputs(ref)
        return self._inputs[ref]

    def upstream(self, start: ColumnRef) -> dict[ColumnRef, tuple[ColumnRef, ...]]:
        """`start` and everything that it comes from, nearest first, each with its inputs."""
        inputs: dict[ColumnRef, tuple[ColumnRef, ...]] = {}
        queue = deque([start])
        while queue:
            ref = queue.popleft()
            if ref not in inputs:
                inputs[ref] = self.inputs(ref)
                queue.extend(inputs[ref])
        return inputs

    def downstream(self, start: ColumnRef) -> dict[ColumnRef, tuple[ColumnRef, ...]]:
        """`start` and everything made from it, in build order, each with the columns that read it."""
        graph = self.graph
        readers: dict[ColumnRef, list[ColumnRef]] = {start: []}
        reached_columns = {_lower_case(start): start}
        reached_tables = {start.table}
        for table in graph.in_build_order(graph.downstream(start.table)):
            if reached_tables.isdisjoint(graph.parents(table)):
                continue
            if not graph.nodes[table].relation:  # An ephemeral model is followed inside its readers.
                reached_tables.add(table)
                continue
            for reader in self._possible_columns(table, readers):
                for ref in self.inputs(reader):
                    source = reached_columns.get(_lower_case(ref))
                    if source:
                        readers[source].append(reader)
                        readers.setdefault(reader, [])
                        reached_columns[_lower_case(reader)] = reader
                        reached_tables.add(table)
        return {source: tuple(columns) for source, columns in readers.items()}

    def _possible_columns(self, table: str, reached: Iterable[ColumnRef]) -> list[ColumnRef]:
        """A model's columns and its `ROWS`. A `*` that was not spelt out may pass on any `reached` column."""
        definition = self._definition(table)
        if definition is None:
            return []
        names = list(definition.columns)
        if "*" in definition.columns:
            names += [ref.column for ref in reached]
        names.append(ROWS)
        return [ColumnRef(table, name) for name in dict.fromkeys(names)]

    def _read_inputs(self, ref: ColumnRef) -> tuple[ColumnRef, ...]:
        definition = self._definition(ref.table)
        if definition is None:
            return ()
        start = NodeColumn(definition, definition.find(ref.column) or ref.column)
        inputs = []
        for node, name in stored_sources(self.query_graph, start, values_only=self._values_only):
            source = ColumnRef(node.model, node.spelt(name))
            if source.table != ref.table and source not in inputs:
                inputs.append(source)
        return tuple(inputs)

    def _definition(self, table: str) -> QueryNode | None:
        """The final node of a model's SQL. One that cannot be followed is noted in `gaps`."""
        try:
            return self.query_graph.definition(table)
        except Untraceable as reason:
            self.gaps[table] = str(reason)
            return None


def _lower_case(ref: ColumnRef) -> ColumnRef:
    return ColumnRef(ref.table, ref.column.lower())


def consumers_using(graph: Graph, refs: Iterable[ColumnRef]) -> set[str]:
    """The ids of the consumers that use any of these columns, and of all that is downstream of them."""
    consumers: set[str] = set()
    for ref in refs:
        for child in graph.children(ref.table):
            reader = graph.nodes[child]
            if not reader.relation and reader.kind != "ephemeral" and _uses(graph, reader, ref):
                consumers.add(reader.id)
    return consumers.union(graph.downstream(*consumers))


def _uses(graph: Graph, consumer: Node, ref: ColumnRef) -> bool:
    """A consumer uses every column of the tables that it reads, unless it lists its features."""
    if ref.column == ROWS or not consumer.features:
        return True
    for feature in consumer.features:
        table_name, _, column = feature.rpartition(".")
        if column.lower() in (ref.column.lower(), ALL_COLUMNS) and _may_name(graph, table_name, ref.table):
            return True
    return False


def _may_name(graph: Graph, name: str, table: str) -> bool:
    """False only if `name` is known to stand for another table."""
    if not name:
        return True
    try:
        node = graph.get(name)
    except DwError:
        return True
    return node is None or node.id == table
