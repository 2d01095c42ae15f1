"""Rewrites that leave one way to say each thing, so that readers of a query need know only that one.

Each changes its query in place.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from sqlglot import exp

from dw_core.sql.expressions import aliases_in, conjuncts, is_aggregate, sources_of
from dw_core.sql.query_node import QueryNode


def drop_incremental_filters(self_references: Iterable[exp.Table]) -> None:
    """Take out `where at > (select max(at) from {{ this }})`, as it would leave no row to measure.

    `self_references` are the places where a model reads its own table.
    """
    for table in self_references:
        watermark_readers = _watermark_readers(table)
        _drop_conditions_around(table)
        for reader in watermark_readers:
            if reader.find_ancestor(exp.Where):
                _drop_conditions_around(reader)
            else:
                _drop_conditions_reading(reader)


def _watermark_readers(table: exp.Table) -> list[exp.Table]:
    """If `table` is read by a CTE that takes its MAX, the references to that CTE."""
    cte = table.find_ancestor(exp.CTE)
    if not cte or table.find_ancestor(exp.Where) or not cte.this.find(exp.Max):
        return []
    return [other for other in table.root().find_all(exp.Table) if other.name == cte.alias]


def _drop_conditions_around(table: exp.Table) -> None:
    """If `table` is in a subquery of a WHERE clause, drop the condition that holds the subquery."""
    where = table.find_ancestor(exp.Where)
    if where:
        unwanted = [part for part in conjuncts(where) if _is_among(table, part.find_all(exp.Table))]
        _drop_conditions(where, unwanted)


def _drop_conditions_reading(table: exp.Table) -> None:
    """Drop the conditions that read `table` from the SELECT that joins it."""
    select = table.parent_select
    if select and select.args.get("where"):
        where = select.args["where"]
        unwanted = [part for part in conjuncts(where) if table.alias_or_name in aliases_in(part)]
        _drop_conditions(where, unwanted)


def subqueries_to_joins(select: exp.Select) -> None:
    """Turn a column such as `(select name from shops where shops.id = sales.shop_id)` into a left join."""
    if not select.args.get("from_") or select.args.get("group"):
        return
    for column in select.selects:
        lookup = _plain_subquery(column.this)
        if lookup is None:
            continue
        (table,) = sources_of(lookup)
        value = lookup.selects[0].unalias()
        where = lookup.args["where"]
        outer_aliases = {source.alias for source in sources_of(select)}
        is_correlated = table.alias not in outer_aliases and aliases_in(where) & outer_aliases
        if is_correlated and isinstance(value, exp.Column) and not any(map(is_aggregate, select.selects)):
            select.join(table, on=where.this, join_type="left", copy=False)
            column.this.replace(value)


def _plain_subquery(value: object) -> exp.Select | None:
    """The SELECT in a subquery that has a FROM clause, a WHERE clause and nothing else."""
    if not isinstance(value, exp.Subquery) or not isinstance(value.this, exp.Select):
        return None
    clauses = {name for name, clause in value.this.args.items() if clause}
    if clauses != {"expressions", "from_", "where"}:
        return None
    return value.this


def normalize_joins(node: QueryNode) -> None:
    """Give comma joins an ON clause, and undo the COALESCE that qualifying makes of USING."""
    for number, join in enumerate(node.joins, 1):
        _comma_join_to_inner(node, join, number)
        if node.query and join.side in ("", "LEFT"):
            _drop_using_coalesce(node.query, join)


def _comma_join_to_inner(node: QueryNode, join: exp.Join, number: int) -> None:
    """`from a, b where a.id = b.id` is an inner join."""
    alias = join.this.alias
    where = node.clause("where")
    if not where or join.args.get("on") or join.side or not node.inputs.get(alias):
        return
    joined_so_far = set(node.aliases[: number + 1])
    joining = [part for part in conjuncts(where) if {alias} < aliases_in(part) <= joined_so_far]
    if joining:
        join.set("on", exp.and_(*joining))
        join.set("kind", "INNER")
        _drop_conditions(where, joining)


def _drop_using_coalesce(query: exp.Query, join: exp.Join) -> None:
    """USING (id) was spelt out as COALESCE(a.id, b.id), which after an inner or left join is always a.id."""
    equated = []
    for condition in conjuncts(join.args.get("on")):
        if isinstance(condition, exp.EQ):
            equated.append((condition.this, condition.expression))

    for coalesce in list(query.find_all(exp.Coalesce)):
        needed = []
        for fallback in coalesce.expressions:
            is_redundant = aliases_in(fallback) == {join.this.alias} and (coalesce.this, fallback) in equated
            if not is_redundant:
                needed.append(fallback)
        if needed == coalesce.expressions:
            continue
        if needed:
            coalesce.replace(exp.Coalesce(this=coalesce.this, expressions=needed))
        else:
            coalesce.replace(coalesce.this)


def _drop_conditions(where: exp.Expr, unwanted: Sequence[exp.Expr]) -> None:
    """Take conditions out of a WHERE clause, and the clause out of its query if none is left."""
    remaining = [part for part in conjuncts(where) if not _is_among(part, unwanted)]
    if not remaining:
        where.pop()
    elif unwanted:
        where.set("this", exp.and_(*remaining, copy=False))


def _is_among(expression: exp.Expr, others: Iterable[exp.Expr]) -> bool:
    """By identity, since sqlglot's `==` is also true of the same text in another place."""
    return any(expression is other for other in others)
