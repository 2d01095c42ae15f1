"""Building queries over a query node.

`from_output` and `from_inputs` give a SELECT that says which rows to read and has no columns yet.
Callers name such a query `rows`, and add what they want to count or list.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

from sqlglot import exp

from dw_core.sql.expressions import (
    OUTPUT_ALIAS,
    Conditions,
    column_names,
    count_star,
    is_null,
    none_null,
    not_reading,
    source_clauses,
)
from dw_core.sql.query_node import QueryNode
from dw_core.sql.references import reference

ROWS_PER_KEY = "copies"
"""What `key_counts` calls its count, unless it is given another name."""
_MATCH_FLAG = "dw_hit"


def from_output(node: QueryNode, conditions: Iterable[exp.Expr] = ()) -> exp.Select:
    """The rows that come out of a node and meet the conditions, which are over its output."""
    return exp.Select().from_(reference(node, OUTPUT_ALIAS)).where(*conditions)


def from_inputs(
    node: QueryNode,
    conditions: Iterable[exp.Expr] = (),
    *,
    joins: int | None = None,
    flagged: Collection[str] = (),
) -> exp.Select:
    """The rows of a SELECT's FROM clause and joins that meet the conditions, which are over its inputs.

    The node's own WHERE clause and grouping are not applied. With `joins`, only that many joins are made,
    and conditions that read a later input are left out. `is_unmatched` can be asked of the inputs whose
    aliases are `flagged`.
    """
    joins_made = node.joins[:joins]
    rows = exp.Select()
    if node.clause("from_"):
        rows.set("from_", node.clause("from_").copy())
        rows.set("joins", [join.copy() for join in joins_made])
    for clause in source_clauses(rows):
        if clause.this.alias in flagged:
            _add_match_flag(clause)
    later_inputs = node.aliases[len(joins_made) + 1 :]
    return rows.where(*not_reading(later_inputs, conditions))


def _add_match_flag(clause: exp.Expr) -> None:
    """Give an input a column that is never NULL. An inner join is made outer, to keep the unmatched rows."""
    alias = exp.to_identifier(clause.this.alias, quoted=True)
    with_flag = exp.select(exp.Star(), exp.alias_("1", _MATCH_FLAG, quoted=True)).from_(clause.this)
    clause.set("this", with_flag.subquery(alias))
    if isinstance(clause, exp.Join) and not clause.side and clause.args.get("on"):
        clause.set("side", "LEFT")
        clause.set("kind", None)


def is_unmatched(alias: str) -> exp.Expr:
    """The condition that a row found no match in an input that `from_inputs` has flagged."""
    return is_null(exp.column(_MATCH_FLAG, alias, quoted=True))


def row_count_query(node: QueryNode, conditions: Conditions = ()) -> exp.Select:
    """A query for the number of a node's rows that meet the conditions."""
    return from_output(node, conditions).select(exp.alias_(count_star(), "row_count"))


def key_names(keys: Sequence[exp.Expr]) -> Sequence[str]:
    """Names for key expressions: those of their columns if there are as many, or else `key_0` and so on."""
    names = column_names(keys)
    if len(names) == len(keys):
        return names
    return [f"key_{index}" for index in range(len(keys))]


def key_counts(
    rows: exp.Select, keys: Sequence[exp.Expr], names: Sequence[str], count_name: str = ROWS_PER_KEY
) -> exp.Select:
    """A query for each key that has no NULL part, under `names`, and how many rows have it."""
    named_keys = [exp.alias_(key, name, quoted=True) for key, name in zip(keys, names, strict=True)]
    positions = [exp.Literal.number(index + 1) for index in range(len(keys))]
    counted = rows.where(*none_null(keys)).select(*named_keys, exp.alias_(count_star(), count_name))
    return counted.group_by(*positions)
