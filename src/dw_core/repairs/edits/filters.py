"""Take one condition out of a join's ON, or out of a WHERE, and leave every other character alone."""

from __future__ import annotations

from itertools import pairwise

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from dw_core.errors import log_handled
from dw_core.repairs.edits.conditions import Condition, find_conditions
from dw_core.repairs.edits.text import UnsafeEdit, line_end, line_start
from dw_core.repairs.edits.tokens import Token, tokens_of, without_jinja

_PLACEHOLDER = "dw_jinja"
"""Stands for each `{{ }}`, so that sqlglot can parse the rest."""


def remove_filter(source: str, condition: str, dialect: str, clause: str | None = None) -> str:
    """The model's source without a condition. Raises UnsafeEdit unless it is written there exactly once.

    `condition` is compiled SQL. `clause` is "on" or "where", if known.
    """
    wanted = _parse(condition, dialect)
    if wanted is None:
        raise UnsafeEdit("the filter does not read as SQL")
    tokens = tokens_of(source, dialect)
    candidates = [found for found in find_conditions(tokens) if clause in (None, found.clause)]
    found = _only_match(source, candidates, wanted, dialect)
    if found.keyword is None or any(token.kind == "tag" for token in found.tokens):
        raise UnsafeEdit("the filter is entangled with Jinja, or is the join's only condition")
    if shared := _shared_cte(tokens, found.tokens[0]):
        raise UnsafeEdit(f"the filter is in {shared}, which the model reads more than once")
    return _cut_condition(source, found, found.keyword)


def _only_match(source: str, candidates: list[Condition], wanted: exp.Expr, dialect: str) -> Condition:
    """The one candidate that compiles to `wanted`. Table names count only to tell several apart."""
    matches = []
    on_same_tables = []
    for candidate in candidates:
        sql = without_jinja(source[candidate.start : candidate.end], _PLACEHOLDER)
        written = _parse(sql, dialect)
        if written and _matches(written, wanted):
            matches.append(candidate)
            if _table_names(written) == _table_names(wanted):
                on_same_tables.append(candidate)
    matches = on_same_tables or matches
    if not matches:
        raise UnsafeEdit("the filter is not written there as such, so a macro may make it")
    if len(matches) > 1:
        raise UnsafeEdit("the same filter is written there more than once")
    return matches[0]


def _shared_cte(tokens: list[Token], inside: Token) -> str | None:
    """The name of a CTE around `inside` that has several readers, one of which may rely on the filter."""
    open_parentheses = []
    for index, token in enumerate(tokens[: tokens.index(inside)]):
        if token.word == "(":
            open_parentheses.append(index)
        elif token.word == ")" and open_parentheses:
            open_parentheses.pop()
    tables_read = [name.text.lower() for before, name in pairwise(tokens) if before.word in ("from", "join")]
    for index in open_parentheses:
        if index > 1 and tokens[index - 1].word == "as":
            name = tokens[index - 2].text
            if tables_read.count(name.lower()) > 1:
                return name
    return None


def _parse(sql: str, dialect: str) -> exp.Expr | None:
    try:
        return sqlglot.parse_one(sql, dialect=dialect).unnest()
    except SqlglotError:
        log_handled()
        return None


def _matches(written: object, wanted: object, *, whole: bool = True) -> bool:
    """Whether two parse trees are equal but for case, quotes and table names.

    Jinja stands for any part, though not for the whole condition.
    """
    if isinstance(written, list) and isinstance(wanted, list):
        return _lists_match(written, wanted)
    if not (isinstance(written, exp.Expr) and isinstance(wanted, exp.Expr)):
        return (written or None) == (wanted or None)
    written, wanted = written.unnest(), wanted.unnest()
    if _is_jinja(written):
        return not whole
    if type(written) is not type(wanted):
        return False
    if isinstance(written, (exp.Column, exp.Identifier)):
        return written.name.lower() == wanted.name.lower()
    if isinstance(written, exp.Anonymous):
        same_function = written.name.lower() == wanted.name.lower()
        return same_function and _lists_match(written.expressions, wanted.expressions)
    parts = {*written.args, *wanted.args}
    return all(_matches(written.args.get(part), wanted.args.get(part), whole=False) for part in parts)


def _lists_match(written: list[object], wanted: list[object]) -> bool:
    """One piece of Jinja may stand for a whole list, as in `IN ({{ codes }})`."""
    if len(written) == 1 and _is_jinja(written[0]):
        return True
    if len(written) != len(wanted):
        return False
    return all(_matches(ours, theirs, whole=False) for ours, theirs in zip(written, wanted, strict=True))


def _is_jinja(node: object) -> bool:
    return isinstance(node, (exp.Column, exp.Literal, exp.Table)) and _PLACEHOLDER in node.name


def _table_names(condition: exp.Expr) -> set[str]:
    return {column.table.lower() for column in condition.find_all(exp.Column)}


def _cut_condition(source: str, condition: Condition, keyword: Token) -> str:
    """Remove a condition together with the keyword before or after it."""
    spans = [(condition.start, condition.end), (keyword.start, keyword.end)]
    (start, gap_start), (gap_end, end) = sorted(spans)
    if not source[gap_start:gap_end].strip():
        return _cut(source, start, end, forwards=keyword.start == gap_end)
    # A comment stands between the two, and stays.
    without_second = _cut(source, gap_end, end, forwards=True)
    return _cut(without_second, start, gap_start, forwards=False)


def _cut(source: str, start: int, end: int, *, forwards: bool) -> str:
    """Remove a span with the space on one side of it, and its lines if nothing else is on them."""
    lines_start, lines_end = line_start(source, start), line_end(source, end)
    opens_line = not source[lines_start:start].strip()
    closes_line = not source[end:lines_end].strip()
    if opens_line and closes_line:
        remaining = source[:lines_start] + source[lines_end:]
        if source[end:lines_end].endswith("\n"):
            return remaining
        # The file had no last newline, and gains none.
        return remaining.removesuffix("\n").removesuffix("\r")
    if opens_line or (forwards and not closes_line):
        return source[:start] + source[end:].lstrip(" \t")
    return source[:start].rstrip(" \t") + source[end:]
