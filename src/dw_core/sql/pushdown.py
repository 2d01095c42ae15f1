"""Carrying conditions from a node's output to its inputs, so that only the rows that matter are counted."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp

from dw_core.sql.expressions import (
    OUTPUT_ALIAS,
    Conditions,
    aliases_in,
    output_column,
    over_output_of,
    reading_only,
    substitute,
)
from dw_core.sql.joins import LookupJoin, lookup_join
from dw_core.sql.query_node import QueryNode
from dw_core.sql.references import reference

MOST_CONDITIONS = 8


def push_into_select(node: QueryNode, scope: Conditions) -> Conditions:
    """What a row of a SELECT's joined inputs must meet to come out of it and meet `scope`."""
    return (*node.where, *node.over_inputs(scope))


def push_into_input(node: QueryNode, alias: str, conditions: Conditions) -> Conditions:
    """What a row of one input must meet to take part in joined rows that meet `conditions`.

    The result is over that input's output. It errs towards keeping rows.
    """
    pushed = list(reading_only(alias, conditions))
    for number, clause in enumerate(node.joins, 1):
        if not _restricts(clause, alias):
            continue
        join = lookup_join(node, alias, number)
        pushed += reading_only(alias, join.filters)
        if has_partner := _has_partner(join, conditions):
            pushed.append(has_partner)
    return over_output_of(alias, pushed[:MOST_CONDITIONS])


def _restricts(join: exp.Join, alias: str) -> bool:
    """Whether rows of the input `alias` take part only if they meet the join's ON clause."""
    if join.kind in ("ANTI", "SEMI") or join.side == "RIGHT":
        return False
    return not join.side or join.this.alias == alias


def _has_partner(join: LookupJoin, conditions: Conditions) -> exp.Expr | None:
    """The condition that a lookup row's first key occurs on the other side, if that side is one input."""
    if not join.keys:
        return None
    key = join.keys[0]
    other_alias, *more_aliases = aliases_in(key)
    other_input = join.node.inputs.get(other_alias)
    if more_aliases or other_input is None:
        return None
    values = exp.select(key.copy()).from_(reference(other_input, other_alias))
    values = values.where(*reading_only(other_alias, conditions))
    return exp.In(this=exp.paren(join.lookup_keys[0]), query=values.subquery())


def push_into_branch(union: QueryNode, branch: QueryNode, scope: Sequence[exp.Expr]) -> Conditions:
    """Restate conditions on a union's output for one of its branches. A column that it lacks is NULL."""
    formulas = {}
    for column in union.columns:
        name = union.name_in_branch(column, branch)
        formulas[column] = output_column(name) if name else exp.null()
    return tuple(substitute(condition, OUTPUT_ALIAS, formulas) for condition in scope)
