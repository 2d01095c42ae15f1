"""Where the Jinja is in a model's source, as Jinja's own lexer reads it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from dw_core.repairs.edits.text import UnsafeEdit

JinjaKind = Literal["value", "tag", "comment"]

_KIND_BY_CLOSING_TOKEN: dict[str, JinjaKind] = {
    "variable_end": "value",
    "block_end": "tag",
    "raw_end": "tag",
    "comment_end": "comment",
}


@dataclass(frozen=True)
class JinjaSpan:
    """One value (`{{ }}`), tag (`{% %}`) or comment (`{# #}`). A whole raw block is one tag."""

    kind: JinjaKind
    start: int
    end: int


def jinja_spans(source: str) -> list[JinjaSpan]:
    """Each piece of Jinja, from its opening brace to its closing one. Raises UnsafeEdit if it is broken."""
    from jinja2 import Environment, TemplateSyntaxError

    # The lexer would shorten CRLF to LF, and so shift every position after it.
    source = source.replace("\r", " ")
    try:
        tokens = list(Environment(keep_trailing_newline=True).lex(source))
    except TemplateSyntaxError as error:
        raise UnsafeEdit(f"its Jinja cannot be read at line {error.lineno}") from None
    spans = []
    start = position = 0
    for _, token_type, text in tokens:
        # The lexer gives no positions, and leaves out the whitespace that `{{-` strips.
        position = source.index(text, position)
        if token_type.endswith("_begin"):
            start = position
        elif token_type in _KIND_BY_CLOSING_TOKEN:
            # `-}}` comes with the whitespace that it strips.
            end = position + len(text.rstrip())
            spans.append(JinjaSpan(_KIND_BY_CLOSING_TOKEN[token_type], start, end))
        position += len(text)
    return spans
