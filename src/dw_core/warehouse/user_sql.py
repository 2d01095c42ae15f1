"""Reading SQL that a user wrote. Only what was parsed here is ever sent, never the text itself."""

from __future__ import annotations

import re

import sqlglot
from sqlglot import exp

from dw_core.errors import QueryError

_WRITES = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Command, exp.Into, exp.Lock, exp.NextValueFor)
# Functions that act, and that a read-only transaction (where there is one) lets through.
_ACTING = re.compile(
    r"system\$.*|dblink.*|set_config|nextval|setval|(force_)?checkpoint|query|query_to_xml.*"
    r"|lo_(import|export|unlink|create?|put|from_bytea)|(postgres|mysql|sqlite)_execute|external_query"
    r"|(en|dis)able_(logging|profiling)"
    r"|pg_(terminate_backend|cancel_backend|reload_conf|rotate_logfile|promote|switch_wal|(try_)?advisory_.*"
    r"|stat_.*reset.*|(create|drop|copy)_.*|logical_.*|replication_.*|wal_replay_.*|backup_.*)",
    re.IGNORECASE,
)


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
        if isinstance(node, _WRITES) or (isinstance(node, exp.Anonymous) and _ACTING.fullmatch(node.name)):
            raise QueryError(f"{_shown(sql)} does more than read, and dw-gate only reads. {remedy}")
    return tree


def _shown(sql: str) -> str:
    line = " ".join(sql.split())
    return f"`{line if len(line) <= 80 else line[:77] + '...'}`"
