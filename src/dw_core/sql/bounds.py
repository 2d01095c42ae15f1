"""Bounds: conditions that keep a query to the part of a stored table that matters, so that it reads less."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from sqlglot import exp

from dw_core.errors import log_handled
from dw_core.sql.expressions import (
    OUTPUT_ALIAS,
    Conditions,
    aliases_in,
    column_names,
    conjuncts,
    over_output_of,
    reading_only,
    realias,
)
from dw_core.sql.joins import outer_join_of
from dw_core.sql.pushdown import push_into_branch
from dw_core.sql.query_node import QueryNode, Untraceable
from dw_core.sql.references import quoted_alias

Read = tuple[QueryNode, Conditions]
"""A node, and what a row of its output must meet to matter to one reader."""


def stored_reads(final: QueryNode, conditions: Conditions, *, own_filters: bool = False) -> Iterator[Read]:
    """The stored tables that a model reads for those rows of its `final` node that meet `conditions`.

    With `own_filters`, what the model's own WHERE and ON clauses leave out does not matter either.
    """
    pending: list[Read] = [(final, conditions)]
    seen = set(pending)
    while pending:
        node, conditions = pending.pop()
        if node.is_stored:
            yield node, conditions
            continue
        for read in _reads_of(node, conditions, own_filters):
            if read not in seen:
                seen.add(read)
                pending.append(read)


def _reads_of(node: QueryNode, conditions: Conditions, own_filters: bool) -> Iterator[Read]:
    conditions = tuple(each for each in conditions if set(column_names([each])) <= set(node.columns))
    if _looks_across_rows(node):
        conditions = ()
    for branch in node.branches:
        yield branch, push_into_branch(node, branch, conditions)
    if node.branches:
        return
    try:
        conditions = node.over_inputs(conditions)
    except Untraceable:  # A column that comes through a `*` which could not be spelt out.
        log_handled()
        conditions = ()
    if own_filters:
        conditions += node.where
    for alias, source in node.inputs.items():
        if source is None:
            continue
        pushed = () if outer_join_of(node, alias) else reading_only(alias, conditions)
        if own_filters:
            pushed += _own_filters_on(node, alias)
        yield source, over_output_of(alias, pushed)
    for source in node.subquery_inputs:
        yield source, ()


def _looks_across_rows(node: QueryNode) -> bool:
    """Whether a row that is left out could change which others come out, or their values."""
    distinct = node.clause("distinct")
    if node.clause("limit") or (distinct and distinct.args.get("on")):
        return True
    return not node.branches and node.query is not None and node.query.find(exp.Window) is not None


def _own_filters_on(node: QueryNode, alias: str) -> Conditions:
    """The ON conditions that read a joined input alone, and a lone input's conditions on a pseudo-column."""
    if len(node.inputs) == 1:
        return tuple(condition for condition in node.where if aliases_in(condition) == {""})
    for join in node.joins:
        if join.this.alias == alias and join.side in ("", "LEFT"):
            return reading_only(alias, conjuncts(join.args.get("on")))
    return ()


def on_one_column(conditions: Iterable[exp.Expr], names: Iterable[str]) -> Conditions:
    """The conditions that read one of these columns and nothing else."""
    wanted = {name.lower() for name in names}
    found = []
    for condition in conditions:
        columns = column_names([condition])
        if len(columns) == 1 and columns[0].lower() in wanted and not condition.find(exp.Query):
            found.append(condition)
    return tuple(found)


def either(alternatives: Iterable[Conditions]) -> Conditions:
    """What a row meets if it meets all of any one alternative. Nothing, if one of them asks nothing."""
    distinct = list(dict.fromkeys(alternatives))
    if not distinct or not all(distinct):
        return ()
    if len(distinct) == 1:
        return distinct[0]
    return (exp.or_(*(exp.and_(*conditions) for conditions in distinct)),)


def apply_bound(table: exp.Table, bound: Conditions) -> None:
    """Make a query read only the rows of one of its tables that meet `bound`."""
    select = table.parent_select
    if select is None or not bound or table.args.get("pivots"):
        return
    conditions = [realias(condition, OUTPUT_ALIAS, table.alias) for condition in bound]
    can_be_unmatched = any(join.side in ("RIGHT", "FULL") for join in select.args.get("joins") or ())
    if isinstance(table.parent, exp.From) and not can_be_unmatched:
        present = conjuncts(select.args.get("where"))
        select.where(*(condition for condition in conditions if condition not in present), copy=False)
        return
    rows = exp.Subquery(alias=quoted_alias(table.alias))
    table.replace(rows)
    rows.set("this", exp.select("*").from_(table, copy=False).where(*conditions, copy=False))


def without_alias(bound: Conditions) -> exp.Expr:
    """A bound as one condition for a query that reads its table alone."""
    condition = exp.and_(*bound)
    for column in condition.find_all(exp.Column):
        column.set("table", None)
    return condition


def readable_bound(bound: Conditions, dialect: str) -> str:
    """A bound as SQL for a sentence."""
    condition = without_alias(bound)
    for identifier in condition.find_all(exp.Identifier):
        identifier.set("quoted", not identifier.name.isidentifier())
    return condition.sql(dialect)
