"""Restating a query so that it reads other SQL in place of some tables, as if those had been built anew."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from sqlglot import exp

from dw_core.sql.references import quoted_alias

Identifier = Callable[[exp.Table], str | None]
"""Gives the id of the table that a name in a query stands for, if it is a known one."""


def tables_read(query: exp.Expr, identify: Identifier) -> list[tuple[exp.Table, str]]:
    """Each place where a query names a known table, with that table's id."""
    cte_names = {cte.alias.lower() for cte in query.find_all(exp.CTE)}
    reads = []
    for table in query.find_all(exp.Table):
        is_function = not isinstance(table.this, exp.Identifier)
        is_cte = not table.db and table.name.lower() in cte_names
        if not is_function and not is_cte and (table_id := identify(table)):
            reads.append((table, table_id))
    return reads


def replayed(query: exp.Query, definitions: Mapping[str, exp.Query], identify: Identifier) -> exp.Select:
    """A query for the rows of `query`, had each table in `definitions` been built from its SQL there.

    The definitions are by id and in build order. One that names its own table reads what is stored.
    """
    outer = exp.Select(expressions=[exp.Star()])
    cte_names: dict[str, str] = {}
    for table_id, definition in definitions.items():
        body = _reading_ctes(definition, cte_names, identify)
        cte_names[table_id] = f"dw_replay_{len(cte_names)}"
        outer.with_(quoted_alias(cte_names[table_id]), body, copy=False)
    return outer.from_(
        _reading_ctes(query, cte_names, identify).subquery("dw_result", copy=False), copy=False
    )


def _reading_ctes(query: exp.Query, cte_names: Mapping[str, str], identify: Identifier) -> exp.Query:
    copy = query.copy()
    renamed = set()
    for table, table_id in tables_read(copy, identify):
        if table_id not in cte_names:
            continue
        if not table.alias:
            table.set("alias", exp.TableAlias(this=table.this.copy()))
        renamed.add((table.db.lower(), table.name.lower()))
        table.set("this", exp.to_identifier(cte_names[table_id], quoted=True))
        table.set("db", None)
        table.set("catalog", None)
    for column in copy.find_all(exp.Column):
        if column.db and (column.db.lower(), column.table.lower()) in renamed:
            column.set("db", None)
            column.set("catalog", None)
    return copy
