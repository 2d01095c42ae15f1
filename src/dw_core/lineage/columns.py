"""Which columns a column is made from, and which are made from it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlglot import exp

from dw_core.errors import DwError
from dw_core.lineage.graph import Graph
from dw_core.sql.query_graph import QueryGraph
from dw_core.sql.query_node import QueryNode, Untraceable, aliases_in, conjuncts, free_columns

ROWS = "*"
"""In place of a column's name: which rows the table has, as a join, a filter or a grouping decides."""


class ColumnRef(NamedTuple):
    table: str
    column: str

    def __str__(self) -> str:
        return f"{self.table}.{self.column}"


class ColumnLineage:
    def __init__(self, steps: QueryGraph) -> None:
        self.steps = steps
        self.gaps: dict[str, str] = {}
        """The models that could not be followed, and why."""
        self._inputs: dict[ColumnRef, tuple[ColumnRef, ...]] = {}

    def inputs(self, place: ColumnRef) -> tuple[ColumnRef, ...]:
        """The stored columns that `place` is computed from, with the keys of an outer join that brings it."""
        if place not in self._inputs:
            self._inputs[place] = ()
            if built := self._built(place.table):
                column = ROWS if place.column == ROWS else built.find(place.column) or place.column
                found = (p for p in self._within(built, column) if p.table != place.table)
                self._inputs[place] = tuple(dict.fromkeys(found))
        return self._inputs[place]

    def upstream(self, place: ColumnRef) -> dict[ColumnRef, tuple[ColumnRef, ...]]:
        """`place` and everything that it comes from, each with its inputs."""
        found: dict[ColumnRef, tuple[ColumnRef, ...]] = {}
        waiting = [place]
        for current in waiting:
            if current not in found:
                found[current] = self.inputs(current)
                waiting += found[current]
        return found

    def downstream(self, place: ColumnRef) -> dict[ColumnRef, tuple[ColumnRef, ...]]:
        """`place` and everything made from it, each with the columns that read it."""
        graph = self.steps.graph
        readers: dict[ColumnRef, list[ColumnRef]] = {place: []}
        by_name = {_folded(place): place}
        reached = {place.table}
        for table in graph.in_build_order(graph.downstream(place.table)):
            if not reached.intersection(graph.parents(table)):
                continue
            if not graph.nodes[table].relation:
                reached.add(table)
            elif built := self._built(table):
                passed_on = (p.column for p in list(readers) if ROWS in built.columns)
                for column in dict.fromkeys((*built.columns, *passed_on, ROWS)):
                    reader = ColumnRef(table, column)
                    for source in filter(None, (by_name.get(_folded(p)) for p in self.inputs(reader))):
                        readers[source].append(reader)
                        readers.setdefault(reader, [])
                        by_name[_folded(reader)] = reader
                        reached.add(table)
        return {source: tuple(found) for source, found in readers.items()}

    def _built(self, table: str) -> QueryNode | None:
        try:
            return self.steps.built(table)
        except Untraceable as reason:
            self.gaps[table] = str(reason)
            return None

    def _within(self, last: QueryNode, column: str) -> Iterator[ColumnRef]:
        seen = set()
        waiting = [(last, column)]
        for rows, name in waiting:
            if (rows, name) in seen:
                continue
            seen.add((rows, name))
            if rows.stored:
                yield ColumnRef(rows.owner, rows.spelt(name))
            elif rows.branches:
                named = ((b, name if name == ROWS else rows.in_branch(name, b)) for b in rows.branches)
                waiting += [(branch, theirs) for branch, theirs in named if theirs]
            elif name == ROWS:
                waiting += self._columns(rows, list(_deciding(rows)))
                waiting += [(r, ROWS) for a, r in rows.inputs.items() if r and not _is_looked_up(rows, a)]
            elif name in rows.columns:
                formula = rows.formula(name)
                parts, lookups = [formula], []
                for join in reversed(rows.joins):  # One lookup's key may come from an earlier one.
                    if join.side and join.this.alias in aliases_in(*parts):
                        parts += conjuncts(join.args.get("on"))
                        lookups.append(rows.inputs.get(join.this.alias))
                waiting += self._columns(rows, parts)
                waiting += [(lookup, ROWS) for lookup in lookups if lookup]
            elif ROWS in rows.columns:  # A `*` over a table whose columns are not known.
                unknown = (r for r in rows.inputs.values() if r and (not r.columns or ROWS in r.columns))
                waiting += [(source, name) for source in unknown]
                waiting += [(r, name) for r in rows.inputs.values() if r and name in r.columns]

    def _columns(self, rows: QueryNode, expressions: list[exp.Expr]) -> Iterator[tuple[QueryNode, str]]:
        opened = set()
        for expression in expressions:
            sources = {**rows.inputs, **self.steps.reads(expression)}
            for column in expression.find_all(exp.Column):
                if source := sources.get(column.table):
                    yield source, column.name
                elif not column.table:
                    yield from ((r, column.name) for r in sources.values() if r and not r.columns)
                elif column.table not in opened:  # UNNEST and its kin are made from what they are given.
                    opened.add(column.table)
                    given = (j.this for j in rows.joins if j.this.alias == column.table)
                    expressions += [c for source_sql in given for c in free_columns(source_sql)]


def consumers_using(graph: Graph, places: Iterable[ColumnRef]) -> set[str]:
    """Those whose tables have one of these columns, unless their features leave it out; and their readers."""
    found: set[str] = set()
    for table, column in places:
        for reader in (graph.nodes[child] for child in graph.children(table)):
            features = (feature.rpartition(".") for feature in reader.features)
            uses = (
                name.lower() == column.lower() and _is(graph, prefix, table) for prefix, _, name in features
            )
            if (
                not reader.relation
                and reader.kind != "ephemeral"
                and (column == ROWS or not reader.features or any(uses))
            ):
                found.add(reader.id)
    return found.union(graph.downstream(*found))


def _is(graph: Graph, name: str, table: str) -> bool:
    try:
        node = graph.get(name) if name else None
    except DwError:
        node = None
    return node is None or node.id == table


def _deciding(rows: QueryNode) -> Iterator[exp.Expr]:
    yield from (c for j in rows.joins if j.side != "LEFT" for c in conjuncts(j.args.get("on")))
    yield from filter(None, map(rows.clause, ("where", "group", "having", "qualify")))


def _is_looked_up(rows: QueryNode, alias: str) -> bool:
    return any(join.side == "LEFT" and join.this.alias == alias for join in rows.joins)


def _folded(place: ColumnRef) -> ColumnRef:
    return ColumnRef(place.table, place.column.lower())
