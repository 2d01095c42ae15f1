"""Take one condition out of a join's ON, or out of a WHERE, and leave every other character alone."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from dw_core.repairs.edits.text import UnsafeEdit, line_end, line_start
from dw_core.repairs.edits.tokens import Token, tokens_of, without_jinja

_FILLER = "dw_jinja"
_JOIN_WORDS = {"left", "right", "full", "inner", "cross", "natural", "asof", "semi", "anti", "positional"}
_ENDINGS = {"join", "where", "group", "having", "qualify", "window", "order", "limit", "union", "except"}
_ENDINGS |= {"intersect", "minus", "select", "on", ",", ";"}


@dataclass(frozen=True)
class _Condition:
    clause: str
    tokens: list[Token]
    glue: Token | None
    """The AND that goes with it, or the WHERE if it stands alone."""


def remove_filter(source: str, condition: str, dialect: str, clause: str | None = None) -> str:
    """`condition` is compiled SQL. `clause` is "on" or "where", if known."""
    wanted = _parse(condition, dialect)
    if wanted is None:
        raise UnsafeEdit("the filter does not read as SQL")
    tokens = tokens_of(source, dialect)
    written = [
        (found, parsed)
        for found in _conditions(tokens)
        if clause in (None, found.clause)
        and (parsed := _parse(source[found.tokens[0].start : found.tokens[-1].end], dialect))
    ]
    same = [(found, parsed) for found, parsed in written if _fits(parsed, wanted)]
    if len(same) > 1:
        same = [(found, parsed) for found, parsed in same if _tables(parsed) == _tables(wanted)] or same
    if not same:
        raise UnsafeEdit("the filter is not written there as such, so a macro may make it")
    if len(same) > 1:
        raise UnsafeEdit("the same filter is written there more than once")
    found = same[0][0]
    if found.glue is None or any(token.kind == "tag" for token in found.tokens):
        raise UnsafeEdit("the filter is entangled with Jinja, or is the join's only condition")
    if shared := _shared_cte(tokens, found.tokens[0]):
        raise UnsafeEdit(f"the filter is in {shared}, which the model reads more than once")
    spans = [(found.tokens[0].start, found.tokens[-1].end), (found.glue.start, found.glue.end)]
    (start, first_end), (second_start, end) = sorted(spans)
    if not source[first_end:second_start].strip():
        return _cut(source, start, end, forwards=found.glue.start == second_start)
    # A comment stands between the two, and stays.
    return _cut(_cut(source, second_start, end, forwards=True), start, first_end, forwards=False)


def _shared_cte(tokens: list[Token], inside: Token) -> str | None:
    """The name of a CTE around `inside` that has several readers, one of which may rely on the filter."""
    opened: list[int] = []
    for at, token in enumerate(tokens[: tokens.index(inside)]):
        opened = [*opened, at] if token.word == "(" else opened[:-1] if token.word == ")" else opened
    reads = [name.text.lower() for word, name in pairwise(tokens) if word.word in ("from", "join")]
    names = (tokens[at - 2].text for at in opened if at > 1 and tokens[at - 1].word == "as")
    return next((name for name in names if reads.count(name.lower()) > 1), None)


def _conditions(tokens: list[Token]) -> Iterator[_Condition]:
    for at, token in enumerate(tokens):
        before = tokens[at - 1].word if at else ""
        # Not DISTINCT ON, FILTER (WHERE ...), or a column that happens to be called so.
        if token.word in ("on", "where") and before not in ("distinct", "(", "."):
            yield from _split(token.word, _body(tokens, at + 1), token if token.word == "where" else None)


def _body(tokens: list[Token], first: int) -> list[Token]:
    depth = 0
    for at in range(first, len(tokens)):
        word, following = tokens[at].word, tokens[at + 1].word if at + 1 < len(tokens) else ""
        depth += (word in ("(", "[")) - (word in (")", "]"))
        ends = word in _ENDINGS or (word in _JOIN_WORDS and following in ("join", "outer", *_JOIN_WORDS))
        if depth < 0 or (depth == 0 and ends and tokens[at - 1].word != "."):
            return tokens[first:at]
    return tokens[first:]


def _split(clause: str, body: list[Token], lone_glue: Token | None) -> Iterator[_Condition]:
    cuts: list[int] = []
    depth, between = 0, False
    for at, token in enumerate(body):
        word = "" if at and body[at - 1].word == "." else token.word
        depth += (word in ("(", "[", "case")) - (word in (")", "]", "end"))
        if depth == 0 and word == "or":
            cuts = []
            break
        if depth == 0 and word in ("between", "and"):
            cuts += [at] * (word == "and" and not between)
            between = word == "between"
    for start, end in zip([0, *(cut + 1 for cut in cuts)], [*cuts, len(body)], strict=True):
        part = body[start:end]
        while part and part[-1].kind == "tag":
            part = part[:-1]
        if not part:
            continue
        if start:
            glue: Token | None = body[start - 1]
        elif cuts:
            # The next AND goes in its place, which needs that AND to be there whatever Jinja decides.
            glue = body[end] if len(part) == end else None
        else:
            glue = lone_glue
        yield _Condition(clause, part, glue)
        if part[0].word == "(" and _closes_at_end(part):
            yield from (inner for inner in _split(clause, part[1:-1], None) if inner.glue)


def _closes_at_end(part: list[Token]) -> bool:
    depth = 0
    for token in part:
        depth += (token.word == "(") - (token.word == ")")
        if depth == 0:
            return token is part[-1] and part[1].word not in ("select", "with")
    return False


def _parse(sql: str, dialect: str) -> exp.Expr | None:
    try:
        return sqlglot.parse_one(without_jinja(sql, _FILLER), dialect=dialect).unnest()
    except SqlglotError:
        return None


def _fits(written: object, wanted: object, *, whole: bool = True) -> bool:
    """Equal but for case, quotes and table names. Jinja stands for any part, though not for the whole."""
    if isinstance(written, list) and isinstance(wanted, list):
        if len(written) == 1 and _is_jinja(written[0]):
            return True
        pairs = zip(written, wanted, strict=False)
        return len(written) == len(wanted) and all(_fits(a, b, whole=False) for a, b in pairs)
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
        return written.name.lower() == wanted.name.lower() and _fits(written.expressions, wanted.expressions)
    parts = {*written.args, *wanted.args}
    return all(_fits(written.args.get(part), wanted.args.get(part), whole=False) for part in parts)


def _is_jinja(node: object) -> bool:
    return isinstance(node, (exp.Column, exp.Literal, exp.Table)) and _FILLER in node.name


def _tables(condition: exp.Expr) -> set[str]:
    return {column.table.lower() for column in condition.find_all(exp.Column)}


def _cut(source: str, start: int, end: int, *, forwards: bool) -> str:
    """Remove a span with the space on one side of it, and its lines if nothing else is on them."""
    first, last = line_start(source, start), line_end(source, end)
    alone_before, alone_after = not source[first:start].strip(), not source[end:last].strip()
    if alone_before and alone_after:
        kept = source[:first] + source[last:]
        return kept if source[end:last].endswith("\n") else kept.removesuffix("\n").removesuffix("\r")
    if alone_before or (forwards and not alone_after):
        return source[:start] + source[end:].lstrip(" \t")
    return source[:start].rstrip(" \t") + source[end:]
