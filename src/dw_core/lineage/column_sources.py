"""Following one column through the query nodes of one model, back to the stored columns that it reads."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable

from sqlglot import exp

from dw_core.sql.expressions import (
    aliases_in,
    conjuncts,
    free_columns,
    outputs_meant_by,
    sources_of,
    value_columns,
)
from dw_core.sql.query_graph import QueryGraph
from dw_core.sql.query_node import NodeColumn, QueryNode

ROWS = "*"
"""In place of a column's name: which rows the table has, as a join, a filter or a grouping decides."""


def stored_sources(
    query_graph: QueryGraph, start: NodeColumn, *, values_only: bool = False
) -> list[NodeColumn]:
    """The columns of stored tables that `start` depends on, nearest first.

    With `values_only`, those that merely pick or order the values are left out, such as a join's keys.
    """
    stored = []
    seen = set()
    queue = deque([start])
    while queue:
        column = queue.popleft()
        if column in seen:
            continue
        seen.add(column)
        if column.node.is_stored:
            stored.append(column)
        else:
            queue.extend(_direct_sources(query_graph, column.node, column.name, values_only))
    return stored


def _direct_sources(
    query_graph: QueryGraph, node: QueryNode, name: str, values_only: bool
) -> list[NodeColumn]:
    """The columns of a node's own inputs or branches that one of its columns depends on."""
    if node.branches:
        return _union_sources(node, name)
    if name == ROWS:
        return _row_sources(query_graph, node)
    if name in node.columns and values_only:
        return _columns_read(query_graph, node, [node.formula(name)], value_columns)
    if name in node.columns:
        return _formula_sources(query_graph, node, name)
    if "*" in node.columns:
        return _star_sources(node, name)
    return []


def _union_sources(union: QueryNode, name: str) -> list[NodeColumn]:
    if name == ROWS:
        return [NodeColumn(branch, ROWS) for branch in union.branches]
    return union.in_branches(name)


def _row_sources(query_graph: QueryGraph, node: QueryNode) -> list[NodeColumn]:
    """What decides which rows a SELECT has. A left join is taken only to add columns."""
    deciding: list[exp.Expr] = []
    left_joined = set()
    for join in node.joins:
        if join.side == "LEFT":
            left_joined.add(join.this.alias)
        else:
            deciding += conjuncts(join.args.get("on"))
    distinct = node.clause("distinct")
    if distinct and not distinct.args.get("on"):
        deciding += node.selects
    picks_first_rows = ("distinct", "order") if distinct or node.clause("limit") else ()
    for clause_name in ("where", "group", "having", "qualify", *picks_first_rows):
        if clause := node.clause(clause_name):
            deciding.append(clause)

    sources = _columns_read(query_graph, node, deciding)
    for alias, source in node.inputs.items():
        if source and alias not in left_joined:
            sources.append(NodeColumn(source, ROWS))
    return sources + [NodeColumn(source, ROWS) for source, _ in _pivots(query_graph, node).values()]


def _formula_sources(query_graph: QueryGraph, node: QueryNode, name: str) -> list[NodeColumn]:
    """The columns in a formula, with the keys and the rows of each outer join that brings them in."""
    expressions = [node.formula(name)]
    if expressions[0].find(exp.Window):
        expressions += node.clause("windows") or []
    lookup_rows = []
    for join in reversed(node.joins):  # One lookup's key may come from an earlier one.
        if join.side and join.this.alias in aliases_in(*expressions):
            expressions += conjuncts(join.args.get("on"))
            if lookup := node.inputs.get(join.this.alias):
                lookup_rows.append(NodeColumn(lookup, ROWS))
    return _columns_read(query_graph, node, expressions) + lookup_rows


def _star_sources(node: QueryNode, name: str) -> list[NodeColumn]:
    """Under a `*` that could not be spelt out, a column may be from any input that has it or might."""
    might_have = []
    known_to_have = []
    for source in node.inputs.values():
        if source is None:
            continue
        if source.has_unknown_columns:
            might_have.append(NodeColumn(source, name))
        if name in source.columns:
            known_to_have.append(NodeColumn(source, name))
    return might_have + known_to_have


def _columns_read(
    query_graph: QueryGraph,
    node: QueryNode,
    expressions: Iterable[exp.Expr],
    columns_of: Callable[[exp.Expr], Iterable[exp.Column]] = lambda value: value.find_all(exp.Column),
) -> list[NodeColumn]:
    """The columns of other nodes that some expressions in `node` read, in their subqueries too."""
    columns = []
    pivots = _pivots(query_graph, node)
    table_functions = set()
    queue = deque(expressions)
    while queue:
        expression = queue.popleft()
        sources = {**node.inputs, **query_graph.nodes_read_by(expression)}
        for column in columns_of(expression):
            if source := sources.get(column.table):
                columns.append(NodeColumn(source, column.name))
            elif column.table in pivots:
                columns += _pivot_sources(*pivots[column.table], column.name)
            elif not column.table:  # It may be an alias, or the column of any input that may have it.
                for source in sources.values():
                    if source and source.may_have(column.name):
                        columns.append(NodeColumn(source, column.name))
                if isinstance(node.query, exp.Select):
                    queue.extend(outputs_meant_by(column, node.query))
            elif column.table not in table_functions:
                table_functions.add(column.table)
                queue.extend(_arguments_of(node, column.table))
    return columns


def _pivots(query_graph: QueryGraph, node: QueryNode) -> dict[str, tuple[QueryNode, exp.Expr]]:
    """By alias, each PIVOT or UNPIVOT of a table that a SELECT reads, with that table."""
    pivots = {}
    for source in sources_of(node.query) if node.query and None in node.inputs.values() else ():
        for pivot in source.args.get("pivots") or ():
            for table in query_graph.nodes_read_by(source).values():
                pivots[pivot.alias] = table, pivot
    return pivots


def _pivot_sources(table: QueryNode, pivot: exp.Expr, name: str) -> list[NodeColumn]:
    """A column that a pivot does not just pass on is made from those that it names."""
    if name in table.columns:
        return [NodeColumn(table, name)]
    return [NodeColumn(table, column.name) for column in pivot.find_all(exp.Column)]


def _arguments_of(node: QueryNode, alias: str) -> list[exp.Column]:
    """The columns that are given to UNNEST or another table function, from which its own are made."""
    arguments: list[exp.Column] = []
    for join in node.joins:
        if join.this.alias == alias:
            arguments.extend(free_columns(join.this))
    return arguments
