"""Where the SQL of a total says to look: the nodes that add it up, and what it is compared with."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

from sqlglot import exp

from dw_core.diagnosis.search.probe import Probe
from dw_core.errors import DwError, log_handled, logged_and_ignored
from dw_core.sql.expressions import free_columns, is_aggregate
from dw_core.sql.query_node import NodeColumn, QueryNode, Untraceable


@dataclass(frozen=True)
class OtherSide:
    """What is known of the query that a reconciliation compares a table with."""

    tables: frozenset[str] = frozenset()
    """Those that it reads, and all upstream of them. A fault there moves both sides alike."""
    is_unfiltered: bool = False
    """Whether it takes all of their rows."""


def read_other_side(probe: Probe, against: str) -> OtherSide:
    """Read a reconciliation's `against` query. Nothing is known of one that cannot be read."""
    tables = []
    try:
        query = probe.warehouse.parse_query(against)
        for table in query.find_all(exp.Table):
            name = ".".join(part.sql() for part in table.parts)
            if known := probe.graph.get(name):
                tables.append(known.id)
    except DwError:
        log_handled()
        return OtherSide()
    if query.find(exp.Distinct, exp.Window):  # It may be leaving out duplicates that the table has taken in.
        return OtherSide()
    is_unfiltered = not query.find(exp.Where, exp.Join, exp.Having)
    return OtherSide(frozenset((*tables, *probe.graph.upstream(*tables))), is_unfiltered)


def summing_nodes(probe: Probe, table: str, expr: str) -> list[QueryNode]:
    """The nodes upstream whose SUM gives a column that the metric `expr` reads, nearest first."""
    stored = probe.query_graph.stored(table)
    queue: deque[NodeColumn] = deque()
    for column in probe.warehouse.parse_expression(expr).find_all(exp.Column):
        if name := stored.find(column.name):
            queue.append(NodeColumn(stored, name))

    summing = []
    seen = set()
    while queue:
        reached = queue.popleft()
        if reached in seen:
            continue
        seen.add(reached)
        with logged_and_ignored(Untraceable):
            if _is_sum(reached):
                summing.append(reached.node)
            queue.extend(_made_from(probe, reached))
    return summing


def _is_sum(column: NodeColumn) -> bool:
    if column.node.is_stored or column.node.branches:
        return False
    formula = column.node.formula(column.name)
    return is_aggregate(formula) and formula.find(exp.Sum) is not None


def _made_from(probe: Probe, column: NodeColumn) -> list[NodeColumn]:
    """The columns, one node upstream, whose values go into this one."""
    node, name = column
    sources = []
    if node.is_stored:
        if definition := probe.query_graph.definition(node.model):
            sources.append(NodeColumn(definition, name))
    elif node.branches:
        sources = node.in_branches(name)
    else:
        for read in free_columns(node.formula(name)):
            if source := node.inputs.get(read.table):
                sources.append(NodeColumn(source, read.name))
    return sources
