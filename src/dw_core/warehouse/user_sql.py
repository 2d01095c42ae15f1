"""Reading SQL that a user wrote. Only what was parsed here is ever sent, never the text itself."""

from __future__ import annotations

import re

import sqlglot
from sqlglot import exp

from dw_core.errors import QueryError
from dw_core.warehouse.engines import all_engines

_WRITES = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Command, exp.Into, exp.Lock, exp.NextValueFor)


def parse_query(sql: str, dialect: str) -> exp.Query:
    remedy = "Write one SELECT."
    tree = _parse(sql, dialect, remedy)
    while isinstance(tree, exp.Subquery) and tree.is_wrapper:
        tree = tree.this
    if not isinstance(tree, exp.Query) or not tree.selects:
        raise QueryError(f"{_shown(sql)} is not a query. {remedy}")
    return tree


def parse_expression(sql: str, dialect: str) -> exp.Expr:
    remedy = "Write one SQL expression, such as count(*) or amount > 0."
    tree = _parse(sql, dialect, remedy)
    if not isinstance(tree, (exp.Condition, exp.Subquery, *_ALSO_EXPRESSIONS)):
        raise QueryError(f"{_shown(sql)} is not an expression. {remedy}")
    return tree


_ALSO_EXPRESSIONS = (
    exp.Filter,
    exp.WithinGroup,
    exp.Window,
    exp.IgnoreNulls,
    exp.RespectNulls,
    exp.AtTimeZone,
    exp.Interval,
    exp.Tuple,
    exp.Dot,
)


def _parse(sql: str, dialect: str, remedy: str) -> exp.Expr:
    try:
        statements = [s for s in sqlglot.parse(sql, dialect) if s and not isinstance(s, exp.Semicolon)]
    except (sqlglot.errors.SqlglotError, RecursionError) as error:
        first = next(iter(getattr(error, "errors", ())), None)
        where = f' near "{first["highlight"]}" on line {first["line"]}' if first else ""
        raise QueryError(f"{_shown(sql)} cannot be read as {dialect} SQL{where}. {remedy}") from None
    if len(statements) != 1:
        raise QueryError(f"{_shown(sql)} holds {len(statements)} statements. {remedy}")
    (tree,) = statements
    for node in tree.walk():
        node.comments = None
        if isinstance(node, _WRITES) or (isinstance(node, exp.Anonymous) and _acts(node.name)):
            raise QueryError(f"{_shown(sql)} does more than read, and dw-gate only reads. {remedy}")
    return tree


def _acts(function: str) -> bool:
    """Whether a function has an effect on any engine, since extensions bring one's functions to another."""
    patterns: list[str] = []
    for engine in all_engines():
        patterns += engine.acting_functions
    return re.fullmatch("|".join(patterns), function, re.IGNORECASE) is not None


def _shown(sql: str) -> str:
    line = " ".join(sql.split())
    return f"`{line if len(line) <= 80 else line[:77] + '...'}`"
