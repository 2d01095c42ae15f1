"""Make a model read one row per key from a parent, by wrapping its `ref()` or `source()` in a subquery."""

from __future__ import annotations

import re

from dw_core.repairs.edits.duplicate_rows import DuplicateRows
from dw_core.repairs.edits.text import UnsafeEdit, line_start, newline_of
from dw_core.repairs.edits.tokens import Token, spelt, tokens_of
from dw_core.warehouse.engines import traits_of

_CALL = re.compile(r"\{\{-?\s*(?:ref|source)\s*\(([^()]*)\)\s*-?\}\}")
_CLAUSES = {"where", "on", "using", "join", "left", "right", "full", "inner", "cross", "natural", "group"}
_CLAUSES |= {"having", "qualify", "window", "order", "limit", "union", "except", "intersect", "asof"}
_MODIFIERS = {"at", "before", "for", "tablesample", "sample", "changes", "pivot", "unpivot"}
_MARK = "dw-gate: one row per"


def add_guard(source: str, parent: tuple[str, ...], copies: DuplicateRows) -> str:
    """`parent` is (model,) or (source, table), as the call names it."""
    if copies.order is None:
        raise UnsafeEdit("the copies differ, and only the owner knows which to keep")
    tokens = tokens_of(source, copies.dialect)
    places = [at for at, token in enumerate(tokens) if _calls(token, parent)]
    if len(places) != 1:
        raise UnsafeEdit(
            "it reads the table more than once" if places else "it reads the table through a macro"
        )
    at = places[0]
    call, following = tokens[at], tokens[at + 1] if at + 1 < len(tokens) else None
    if not at or tokens[at - 1].word not in ("from", "join") or (following and following.word in _MODIFIERS):
        raise UnsafeEdit("it does not read the table in a plain FROM or JOIN")
    note = f"-- {_MARK} {', '.join(map(_printable, copies.key))}"
    if note in source:
        return source
    has_alias = following and following.kind in ("word", "name") and following.word not in _CLAUSES
    alias = "" if has_alias else f" as {spelt(copies.name, copies.dialect)}"
    margin = re.match(r"[ \t]*", source[line_start(source, call.start) :])
    pad = margin[0] if margin else ""
    lines = [f"{pad}    {line}" for line in (note, *_one_per_key(call.text, copies))]
    subquery = newline_of(source).join(["(", *lines, f"{pad}){alias}"])
    return source[: call.start] + subquery + source[call.end :]


def _one_per_key(call: str, copies: DuplicateRows) -> list[str]:
    key = [spelt(column, copies.dialect) for column in copies.key]
    order = [spelt(c, copies.dialect) + " desc nulls last" * down for c, down in copies.order or ()]
    keyless = " or ".join(f"{column} is null" for column in key)
    if not traits_of(copies.dialect).supports_qualify:
        listed = ", ".join(key)
        return [
            f"(select distinct on ({listed}) * from {call}",
            f" where not ({keyless}) order by {', '.join([*key, *order])})",
            "union all",
            f"select * from {call} where {keyless}",
        ]
    window = f"partition by {', '.join(key)} order by {', '.join(order or key[:1])}"
    return [f"select * from {call}", f"qualify row_number() over ({window}) = 1 or {keyless}"]


def _calls(token: Token, parent: tuple[str, ...]) -> bool:
    call = _CALL.fullmatch(token.text) if token.kind == "value" else None
    arguments = re.sub(r"\b(v|version)\s*=[^,]*", "", call[1]) if call else ""
    names = tuple(name.lower() for name in re.findall(r"""['"]([^'"]+)['"]""", arguments))
    is_source = token.text.lstrip("{- \t\r\n").startswith("source")
    return is_source == (len(parent) == 2) and names[-len(parent) :] == tuple(map(str.lower, parent))


def _printable(name: str) -> str:
    return re.sub(r"[^\w ]", "?", name)
