"""Rewrites that leave one way to say each thing, so that the probes need know only that one."""

from __future__ import annotations

from collections.abc import Iterable

from sqlglot import exp

from dw_core.sql.query_node import QueryNode, aliases_in, conjuncts, is_aggregate, sources_of


def drop_self_filters(own_tables: Iterable[exp.Table]) -> None:
    """Take out `where at > (select max(at) from {{ this }})`: it would leave no row to measure."""
    for table in own_tables:
        root = table.root()
        cte = table.find_ancestor(exp.CTE)
        is_watermark = cte and not table.find_ancestor(exp.Where) and cte.this.find(exp.Max)
        readers = [t for t in root.find_all(exp.Table) if t.name == cte.alias] if cte and is_watermark else []
        for reader in (table, *readers):
            if where := reader.find_ancestor(exp.Where):
                _drop(where, [c for c in conjuncts(where) if any(t is reader for t in c.find_all(exp.Table))])
            elif (
                reader is not table
                and reader.parent_select
                and (where := reader.parent_select.args.get("where"))
            ):
                _drop(where, [c for c in conjuncts(where) if reader.alias_or_name in aliases_in(c)])


def join_lookups(select: exp.Select) -> None:
    """`(select name from shops where shops.id = sales.shop_id)` as a column is a left join."""
    for column in select.selects if select.args.get("from_") else ():
        lookup = column.this.this if isinstance(column.this, exp.Subquery) else None
        if not isinstance(lookup, exp.Select) or select.args.get("group"):
            continue
        clauses = {name for name, clause in lookup.args.items() if clause}
        if clauses != {"expressions", "from_", "where"}:
            continue
        (table,), value = sources_of(lookup), lookup.selects[0].unalias()
        taken = {source.alias for source in sources_of(select)}
        is_keyed = table.alias not in taken and aliases_in(lookup.args["where"]) & taken
        if is_keyed and isinstance(value, exp.Column) and not any(map(is_aggregate, select.selects)):
            select.join(table, on=lookup.args["where"].this, join_type="left", copy=False)
            column.this.replace(value)


def tidy_joins(rows: QueryNode) -> None:
    aliases = list(rows.inputs)
    for position, join in enumerate(rows.joins, 1):
        alias, where = join.this.alias, rows.clause("where")
        if where and not join.args.get("on") and not join.side and rows.inputs.get(alias):
            # `from a, b where a.id = b.id` is an inner join.
            joining = [c for c in conjuncts(where) if {alias} < aliases_in(c) <= set(aliases[: position + 1])]
            if joining:
                join.set("on", exp.and_(*joining))
                join.set("kind", "INNER")
                _drop(where, joining)
        if rows.query and join.side in ("", "LEFT"):
            # USING (id) was spelt out as COALESCE(a.id, b.id), which here is always a.id.
            equated = [
                (c.this, c.expression) for c in conjuncts(join.args.get("on")) if isinstance(c, exp.EQ)
            ]
            for either in list(rows.query.find_all(exp.Coalesce)):
                kept = [
                    other
                    for other in either.expressions
                    if aliases_in(other) != {alias}
                    or not any(pair == (either.this, other) for pair in equated)
                ]
                if kept != either.expressions:
                    either.replace(exp.Coalesce(this=either.this, expressions=kept) if kept else either.this)


def _drop(where: exp.Expr, unwanted: list[exp.Expr]) -> None:
    if kept := [c for c in conjuncts(where) if not any(c is other for other in unwanted)]:
        if unwanted:
            where.set("this", exp.and_(*kept, copy=False))
    else:
        where.pop()
