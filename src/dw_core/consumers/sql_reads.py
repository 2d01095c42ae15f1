"""The tables and columns that someone's SQL uses. In doubt it gives more of them, never fewer."""

from __future__ import annotations

import re
from collections import defaultdict

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import traverse_scope

from dw_core.consumers.found import Reads
from dw_core.errors import logged_and_ignored
from dw_core.names import quote
from dw_core.warehouse.engines import all_engines

SETTING = re.compile(r"\$\{\s*(?:ld|lightdash)\.[^}]*\}")
"""A parameter or a user's attribute, which Lightdash fills in."""
_FILLED_IN = "dw_filled_in"
_PART = r'(?:"[^"]+"|`[^`]+`|[\w$-]+)'
_AFTER_FROM = re.compile(rf"\b(?:from|join)\s+({_PART}(?:\.{_PART})*)", re.IGNORECASE)
_DOTTED = re.compile(r"\w+(\.\w+){1,2}")


def parse_query(sql: str, dialect: str | None) -> exp.Expr | None:
    """None unless it is one query whose names are all spelt out. Other dialects are tried after `dialect`."""
    sql = SETTING.sub(_FILLED_IN, sql)
    for candidate in dict.fromkeys([dialect, None, *(engine.name for engine in all_engines())]):
        with logged_and_ignored(SqlglotError, ValueError, RecursionError):
            query, *others = sqlglot.parse(sql, read=candidate) or [None]
            if isinstance(query, exp.Query) and not any(others):
                traverse_scope(query)  # It raises for some that parse.
                return None if _has_open_name(query) else query
    return None


def reads_of_query(sql: str, dialect: str | None) -> Reads:
    """A column that does not say which table it is of counts for each."""
    query = parse_query(sql, dialect)
    if query is None:
        return guessed_reads(sql)
    reads = Reads()
    by_alias: dict[str, list[str]] = defaultdict(list)
    for table in stored_tables(query):
        by_alias[table.alias_or_name.lower()] += names_of(table)
    tables = [name for names in by_alias.values() for name in names]
    derived = {alias.name.lower() for alias in query.find_all(exp.TableAlias)}
    columns = column_paths(query)
    if _has_unnamed_columns(query) or any(path[-1] in by_alias for path in columns if len(path) == 1):
        for name in tables:
            reads.add(name)
        return reads
    for name in tables:
        reads.add(name, ())
    for path in columns:
        position = next((at for at, part in enumerate(path[:-1]) if part in by_alias), None)
        if position is not None:
            for name in by_alias[path[position]]:
                reads.add(name, [path[position + 1]])
        elif len(path) == 1 or path[0] not in derived:
            for name in tables:
                reads.add(name, [path[0]])
    return reads


def guessed_reads(sql: str) -> Reads:
    """For SQL that does not parse: whatever follows FROM or JOIN, whole."""
    reads = Reads(gaps=["Some of its SQL could not be parsed."])
    for name in _AFTER_FROM.findall(sql):
        reads.add(name)
    return reads


def stored_tables(query: exp.Expr) -> list[exp.Table]:
    """The tables that a query names, less its own CTEs."""
    ctes: set[int] = set()
    for scope in traverse_scope(query):
        ctes.update(id(table) for table in scope.tables if not table.db and table.name in scope.cte_sources)
    return [table for table in query.find_all(exp.Table) if id(table) not in ctes]


def names_of(table: exp.Table) -> list[str]:
    """Its name in our notation. A function, such as IDENTIFIER('marts.orders'), may take names as text."""
    if all(isinstance(part, exp.Identifier) for part in table.parts):
        parts = [part.name for part in table.parts]
        return [".".join(part if re.fullmatch(r"[\w$-]+", part) else quote(part) for part in parts)]
    return [
        text.name for text in table.find_all(exp.Literal) if text.is_string and _DOTTED.fullmatch(text.name)
    ]


def column_paths(query: exp.Expr) -> list[list[str]]:
    """Each column's dotted parts in lower case. The last may be a struct's field, or a star."""
    paths = [[part.name.lower() for part in column.parts] for column in query.find_all(exp.Column)]
    for join in query.find_all(exp.Join):
        paths += [[key.name.lower()] for key in join.args.get("using") or ()]
    return [path for path in paths if path != [_FILLED_IN]]


def _has_open_name(query: exp.Expr) -> bool:
    """Whether a setting is a table's name, or part of a column's."""
    for identifier in query.find_all(exp.Identifier):
        if _FILLED_IN in identifier.name:
            column = identifier.parent
            if not isinstance(column, exp.Column) or column.table or identifier.name != _FILLED_IN:
                return True
    return False


def _has_unnamed_columns(query: exp.Expr) -> bool:
    if query.find(exp.Columns, exp.Pivot, exp.PositionalColumn):
        return True
    if any(not isinstance(star.parent, exp.Count) for star in query.find_all(exp.Star)):
        return True
    if any(table.alias_column_names for table in query.find_all(exp.Table)):
        return True
    return any(join.method == "NATURAL" for join in query.find_all(exp.Join))
