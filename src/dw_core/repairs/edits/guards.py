"""Make a model read one row per key from a parent, by wrapping its `ref()` or `source()` in a subquery."""

from __future__ import annotations

import re

from dw_core.repairs.edits.duplicate_rows import DuplicateRows
from dw_core.repairs.edits.text import UnsafeEdit, line_start, newline_of
from dw_core.repairs.edits.tokens import Token, spelt, tokens_of
from dw_core.warehouse.engines import traits_of

_CALL = re.compile(r"\{\{-?\s*(?P<function>ref|source)\s*\((?P<arguments>[^()]*)\)\s*-?\}\}")
_CLAUSES = {"where", "on", "using", "join", "left", "right", "full", "inner", "cross", "natural", "group"}
_CLAUSES |= {"having", "qualify", "window", "order", "limit", "union", "except", "intersect", "asof"}
_MODIFIERS = {"at", "before", "for", "tablesample", "sample", "changes", "pivot", "unpivot"}
_MARK = "dw-gate: one row per"


def add_guard(source: str, parent: tuple[str, ...], duplicates: DuplicateRows) -> str:
    """The model's source with the guard, or unchanged if it has it already.

    `parent` is (model,) or (source, table), as the call names it.
    """
    if duplicates.order is None:
        raise UnsafeEdit("the copies differ, and only the owner knows which to keep")
    call, following = _find_read(tokens_of(source, duplicates.dialect), parent)
    # Nothing in a column's name may end the comment, or start Jinja.
    printable_key = [re.sub(r"[^\w ]", "?", column) for column in duplicates.key]
    comment = f"-- {_MARK} {', '.join(printable_key)}"
    if comment in source:
        return source
    line = source[line_start(source, call.start) :]
    margin = line.removesuffix(line.lstrip(" \t"))
    closing = f"{margin})"
    if not _is_alias(following):
        closing += f" as {spelt(duplicates.name, duplicates.dialect)}"
    body = [f"{margin}    {text}" for text in (comment, *_one_row_per_key(call.text, duplicates))]
    subquery = newline_of(source).join(["(", *body, closing])
    return source[: call.start] + subquery + source[call.end :]


def _find_read(tokens: list[Token], parent: tuple[str, ...]) -> tuple[Token, Token | None]:
    """The one call that reads the parent in a plain FROM or JOIN, and the token after it."""
    indexes = [index for index, token in enumerate(tokens) if _is_call_to(token, parent)]
    if not indexes:
        raise UnsafeEdit("it reads the table through a macro")
    if len(indexes) > 1:
        raise UnsafeEdit("it reads the table more than once")
    index = indexes[0]
    following = tokens[index + 1] if index + 1 < len(tokens) else None
    is_table = index > 0 and tokens[index - 1].word in ("from", "join")
    if not is_table or (following and following.word in _MODIFIERS):
        raise UnsafeEdit("it does not read the table in a plain FROM or JOIN")
    return tokens[index], following


def _is_call_to(token: Token, parent: tuple[str, ...]) -> bool:
    call = _CALL.fullmatch(token.text)
    if token.kind != "value" or call is None:
        return False
    is_source = call["function"] == "source"
    if is_source != (len(parent) == 2):
        return False
    arguments = re.sub(r"\b(v|version)\s*=[^,]*", "", call["arguments"])
    names = re.findall(r"""['"]([^'"]+)['"]""", arguments.lower())
    # A package's name may come first.
    return names[-len(parent) :] == [name.lower() for name in parent]


def _is_alias(token: Token | None) -> bool:
    return token is not None and token.kind in ("word", "name") and token.word not in _CLAUSES


def _one_row_per_key(call: str, duplicates: DuplicateRows) -> list[str]:
    """The lines of the subquery. Rows with a NULL in the key all stay."""
    key = [spelt(column, duplicates.dialect) for column in duplicates.key]
    order = []
    for column in duplicates.order or ():
        term = spelt(column.name, duplicates.dialect)
        if column.descending:
            term += " desc nulls last"
        order.append(term)
    key_list = ", ".join(key)
    keyless = " or ".join(f"{column} is null" for column in key)
    if not traits_of(duplicates.dialect).supports_qualify:
        return [
            f"(select distinct on ({key_list}) * from {call}",
            f" where not ({keyless}) order by {', '.join([*key, *order])})",
            "union all",
            f"select * from {call} where {keyless}",
        ]
    if duplicates.alias:
        call += f" as {duplicates.alias}"
    window = f"partition by {key_list} order by {', '.join(order or key[:1])}"
    return [f"select * from {call}", f"qualify row_number() over ({window}) = 1 or {keyless}"]
