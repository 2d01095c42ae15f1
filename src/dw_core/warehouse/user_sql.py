"""Reading SQL that a user wrote. Only what was parsed here is ever sent, never the text itself."""

from __future__ import annotations

import re

import sqlglot
from sqlglot import exp

from dw_core.errors import QueryError
from dw_core.warehouse.engines import all_engines

_WRITES = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Command, exp.Into, exp.Lock, exp.NextValueFor)
_EXPRESSIONS = (
    exp.Condition,
    exp.Subquery,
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
_LONGEST_EXCERPT = 80


def parse_query(sql: str, dialect: str) -> exp.Query:
    """Parse one query that only reads. Raises QueryError for anything else."""
    remedy = "Write one SELECT."
    tree = _parse(sql, dialect, remedy)
    while isinstance(tree, exp.Subquery) and tree.is_wrapper:
        tree = tree.this
    if not isinstance(tree, exp.Query) or not tree.selects:
        raise QueryError(f"{_excerpt(sql)} is not a query. {remedy}")
    return tree


def parse_expression(sql: str, dialect: str) -> exp.Expr:
    """Parse one value or condition that only reads. Raises QueryError for anything else."""
    remedy = "Write one SQL expression, such as count(*) or amount > 0."
    tree = _parse(sql, dialect, remedy)
    if not isinstance(tree, _EXPRESSIONS):
        raise QueryError(f"{_excerpt(sql)} is not an expression. {remedy}")
    return tree


def _parse(sql: str, dialect: str, remedy: str) -> exp.Expr:
    """Parse a single statement, drop its comments, and refuse it if any part of it writes or acts."""
    try:
        parsed = sqlglot.parse(sql, dialect)
    except (sqlglot.errors.SqlglotError, RecursionError) as error:
        where = _position_of(error)
        raise QueryError(f"{_excerpt(sql)} cannot be read as {dialect} SQL{where}. {remedy}") from None
    statements = [tree for tree in parsed if tree and not isinstance(tree, exp.Semicolon)]
    if len(statements) != 1:
        raise QueryError(f"{_excerpt(sql)} holds {len(statements)} statements. {remedy}")
    (tree,) = statements
    for node in tree.walk():
        node.comments = None
        if isinstance(node, _WRITES) or (isinstance(node, exp.Anonymous) and _acts(node.name)):
            raise QueryError(f"{_excerpt(sql)} does more than read, and dw-gate only reads. {remedy}")
    return tree


def _position_of(error: Exception) -> str:
    """Where the parser stopped, for a message. Empty if it does not say."""
    details = getattr(error, "errors", None)
    if not details:
        return ""
    return f' near "{details[0]["highlight"]}" on line {details[0]["line"]}'


def _acts(function: str) -> bool:
    """Whether a function has an effect on any engine, since extensions bring one's functions to another."""
    patterns: list[str] = []
    for engine in all_engines():
        patterns += engine.acting_functions
    return re.fullmatch("|".join(patterns), function, re.IGNORECASE) is not None


def _excerpt(sql: str) -> str:
    """The start of `sql` on one line, for a message."""
    line = " ".join(sql.split())
    if len(line) > _LONGEST_EXCERPT:
        line = line[: _LONGEST_EXCERPT - 3] + "..."
    return f"`{line}`"
