"""Where a column in a query node comes from, also under a `*` that could not be spelt out."""

from __future__ import annotations

from typing import NamedTuple

from sqlglot import exp

from dw_core.sql.expressions import sources_of
from dw_core.sql.query_graph import QueryGraph
from dw_core.sql.query_node import QueryNode

WRITTEN = "dw_written_column"
"""In a column's `meta`: the author wrote it, and it was not spelt out from a `*`."""


class Source(NamedTuple):
    """What a column's qualifier stands for."""

    depth: int
    """How many SELECTs lie between the column and the one that reads the source."""
    position: int
    node: QueryNode | None
    """None for UNNEST, VALUES, a pivot and the like."""


def source_of(column: exp.Column, graph: QueryGraph) -> Source | None:
    """None if the column has no qualifier, or one that names no table, as a struct does."""
    select, depth = column.find_ancestor(exp.Select), 0
    while select and column.table:
        for position, source in enumerate(sources_of(select)):
            if source.alias == column.table:
                is_plain = isinstance(source, exp.Table) and not source.args.get("pivots")
                return Source(
                    depth, position, graph.nodes_read_by(source).get(source.alias) if is_plain else None
                )
        select, depth = select.find_ancestor(exp.Select), depth + 1
    return None


def stars_of(node: QueryNode) -> list[tuple[exp.Expr, QueryNode]]:
    """Each `*` that is left in a SELECT, with each input that it stands for."""
    found: list[tuple[exp.Expr, QueryNode]] = []
    for select in node.selects:
        star = select.this if isinstance(select, exp.Column) else select
        if isinstance(star, exp.Star):
            for alias, source in node.inputs.items():
                if source and select.text("table") in ("", alias):
                    found.append((star, source))
    return found


def left_out_by(star: exp.Expr) -> set[str]:
    """The names that EXCEPT or RENAME keep a `*` from passing on."""
    renamed = [alias.this for alias in star.args.get("rename") or ()]
    return {column.name.lower() for column in (*(star.args.get("except_") or ()), *renamed)}


def is_spelt_out(value: exp.Expr) -> bool:
    """Whether a SELECT's output is a column that a `*` stood for."""
    return isinstance(value, exp.Column) and not value.meta.get(WRITTEN)


def passed_from(node: QueryNode, name: str) -> set[tuple[str, str]] | None:
    """The stored columns that reach `node` as `name` through nothing but `*`. None if it lacks that."""
    column = node.find(name)
    if not node.may_have(name):
        return None
    if node.is_stored:
        return {(node.model, name.lower())}
    if node.branches:
        above = [passed_from(*part) for part in node.in_branches(column or name)]
    elif column:
        value = node.formula(column)
        source = node.inputs.get(value.text("table")) if is_spelt_out(value) else None
        return passed_from(source, value.name) if source else set()
    elif None in node.inputs.values() and not stars_of(node):
        return set()
    else:
        stars = [source for star, source in stars_of(node) if name.lower() not in left_out_by(star)]
        above = [passed_from(source, name) for source in stars]
    found = [columns for columns in above if columns is not None]
    return set().union(*found) if found else None
