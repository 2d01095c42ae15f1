"""Where the SQL of a total says to look: the steps that add it up, and what it is compared with."""

from __future__ import annotations

from contextlib import suppress

from sqlglot import exp

from dw_core.diagnosis.search.probe import Probe
from dw_core.errors import DwError
from dw_core.sql.query_node import QueryNode, Untraceable, free_columns, is_aggregate


def summing_steps(probe: Probe, table: str, expr: str) -> list[QueryNode]:
    """The steps upstream whose SUM gives a column that `expr` reads."""
    last, found = probe.steps.stored(table), []
    columns = probe.warehouse.parse_expression(expr).find_all(exp.Column)
    waiting = [(last, name) for column in columns if (name := last.find(column.name))]
    for rows, name in waiting:
        further: list[tuple[QueryNode | None, str | None]] = []
        with suppress(Untraceable):
            if rows.stored:
                further = [(probe.steps.built(rows.owner), name)]
            elif rows.branches:
                further = [(branch, rows.in_branch(name, branch)) for branch in rows.branches]
            else:
                formula = rows.formula(name)
                found += [rows] if is_aggregate(formula) and formula.find(exp.Sum) else []
                further = [(rows.inputs.get(c.table), c.name) for c in free_columns(formula)]
        waiting += [(r, n) for r, n in further if r and n and (r, n) not in waiting]
    return found


def common_ground(probe: Probe, against: str) -> tuple[frozenset[str], bool]:
    """The tables behind both sides of a reconciliation, and whether `against` takes all of their rows.

    A fault in one of those moves both sides alike, so it cannot be why they differ.
    """
    try:
        query = probe.warehouse.parse_query(against)
        names = (".".join(part.sql() for part in table.parts) for table in query.find_all(exp.Table))
        read = [node.id for node in map(probe.graph.get, names) if node]
    except DwError:
        return frozenset(), False
    if query.find(exp.Distinct, exp.Window):  # It may be leaving out copies that the table has taken in.
        return frozenset(), False
    return frozenset((*read, *probe.graph.upstream(*read))), not query.find(exp.Where, exp.Join, exp.Having)
