"""Find the conditions that AND joins in each ON and WHERE of a model, among its tokens."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from dw_core.repairs.edits.tokens import Token

_JOIN_WORDS = {"left", "right", "full", "inner", "cross", "natural", "asof", "semi", "anti", "positional"}
_AFTER_JOIN_WORD = {"join", "outer", *_JOIN_WORDS}
_CLAUSE_ENDS = {"join", "where", "group", "having", "qualify", "window", "order", "limit", "union", "except"}
_CLAUSE_ENDS |= {"intersect", "minus", "select", "on", ",", ";"}
_PARENTHESES = {"(": 1, ")": -1}
_BRACKETS = {**_PARENTHESES, "[": 1, "]": -1}
_BRACKETS_AND_CASE = {**_BRACKETS, "case": 1, "end": -1}


@dataclass(frozen=True)
class Condition:
    """One condition as it is written. `clause` is "on" or "where"."""

    clause: str
    tokens: list[Token]
    keyword: Token | None
    """The AND that goes with it, or the WHERE if it stands alone. None if it cannot be taken out."""

    @property
    def start(self) -> int:
        return self.tokens[0].start

    @property
    def end(self) -> int:
        return self.tokens[-1].end


def find_conditions(tokens: list[Token]) -> Iterator[Condition]:
    """Every condition, including those that AND joins inside parentheses."""
    for index, token in enumerate(tokens):
        # Not DISTINCT ON, FILTER (WHERE ...), or a column that happens to be called so.
        if _word_at(tokens, index - 1) in ("distinct", "(", "."):
            continue
        if token.word == "where":
            yield from _split("where", _clause_body(tokens, index + 1), token)
        elif token.word == "on":
            yield from _split("on", _clause_body(tokens, index + 1), None)


def _word_at(tokens: list[Token], index: int) -> str:
    if 0 <= index < len(tokens):
        return tokens[index].word
    return ""


def _clause_body(tokens: list[Token], first: int) -> list[Token]:
    """The tokens from index `first` to the end of their clause."""
    depth = 0
    for index in range(first, len(tokens)):
        depth += _BRACKETS.get(tokens[index].word, 0)
        if depth < 0 or (depth == 0 and _ends_clause(tokens, index)):
            return tokens[first:index]
    return tokens[first:]


def _ends_clause(tokens: list[Token], index: int) -> bool:
    if _word_at(tokens, index - 1) == ".":
        return False
    word = tokens[index].word
    starts_join = word in _JOIN_WORDS and _word_at(tokens, index + 1) in _AFTER_JOIN_WORD
    return word in _CLAUSE_ENDS or starts_join


def _split(clause: str, body: list[Token], keyword_if_alone: Token | None) -> Iterator[Condition]:
    """The conditions of one clause, or of one pair of parentheses."""
    ands = _top_level_ands(body)
    start = 0
    for end in [*ands, len(body)]:
        part = _without_trailing_tags(body[start:end])
        if start > 0:
            keyword: Token | None = body[start - 1]
        elif not ands:
            keyword = keyword_if_alone
        elif len(part) == end:
            keyword = body[end]
        else:
            # The next AND would go in its place, which needs that AND to be there whatever Jinja decides.
            keyword = None
        start = end + 1
        if not part:
            continue
        yield Condition(clause, part, keyword)
        if _is_parenthesized(part):
            for inner in _split(clause, part[1:-1], None):
                if inner.keyword:
                    yield inner


def _top_level_ands(body: list[Token]) -> list[int]:
    """The indexes of the ANDs that join conditions. There are none beside an OR, which binds more loosely."""
    ands = []
    depth = 0
    in_between = False
    for index, token in enumerate(body):
        if _word_at(body, index - 1) == ".":
            continue
        depth += _BRACKETS_AND_CASE.get(token.word, 0)
        if depth != 0:
            continue
        if token.word == "or":
            return []
        if token.word == "and" and not in_between:
            ands.append(index)
        if token.word in ("between", "and"):
            in_between = token.word == "between"
    return ands


def _without_trailing_tags(part: list[Token]) -> list[Token]:
    while part and part[-1].kind == "tag":
        part = part[:-1]
    return part


def _is_parenthesized(part: list[Token]) -> bool:
    """Whether one pair of parentheses holds all of it, and is no subquery."""
    if part[0].word != "(":
        return False
    depth = 0
    for token in part:
        depth += _PARENTHESES.get(token.word, 0)
        if depth == 0:
            return token is part[-1] and part[1].word not in ("select", "with")
    return False
