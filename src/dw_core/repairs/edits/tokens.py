"""A dbt model's source as tokens with positions. sqlglot cannot read Jinja, and rewrites layout."""

from __future__ import annotations

import re
from dataclasses import dataclass

from sqlglot import Dialect

from dw_core.names import Case, Part
from dw_core.repairs.edits.jinja_spans import jinja_spans
from dw_core.warehouse.engines import traits_of

_MASKS = {"value": "\x01", "tag": "\x02", "comment": " "}
"""What hides each kind of Jinja, character for character, while the SQL around it is split."""
_TOKEN = r"""
    (?P<comment>--[^\n]*|/\*.*?\*/{comments})
  | (?P<string>'(?:{escape}[^']|'')*'|\$\$.*?\$\$)
  | (?P<name>"(?:[^"]|"")*"|`[^`]*`)
  | (?P<value>\x01+) | (?P<tag>\x02+) | (?P<word>\w+) | (?P<sign>\S)
"""


@dataclass(frozen=True)
class Token:
    """A piece of SQL or Jinja, and where it is in the source."""

    kind: str
    """string, name (quoted), word, sign, value (`{{ }}`) or tag (`{% %}`)."""
    text: str
    start: int
    end: int

    @property
    def word(self) -> str:
        """A keyword or sign in lower case. Empty for anything quoted or templated."""
        if self.kind in ("word", "sign"):
            return self.text.lower()
        return ""


def tokens_of(source: str, dialect: str) -> list[Token]:
    """The source's tokens, without the comments of either language."""
    masked = list(source)
    for span in jinja_spans(source):
        masked[span.start : span.end] = _MASKS[span.kind] * (span.end - span.start)
    tokens = []
    for match in _token_pattern(dialect).finditer("".join(masked)):
        if match.lastgroup != "comment":
            start, end = match.span()
            tokens.append(Token(str(match.lastgroup), source[start:end], start, end))
    return tokens


def without_jinja(source: str, placeholder: str) -> str:
    """The source with `placeholder` for each value, and a space for each tag and comment."""
    pieces = []
    position = 0
    for span in jinja_spans(source):
        pieces.append(source[position : span.start])
        pieces.append(placeholder if span.kind == "value" else " ")
        position = span.end
    return "".join(pieces) + source[position:]


def spelt(name: str, dialect: str) -> str:
    """A stored name as a person would write it in a model: in quotes only if it needs them."""
    traits = traits_of(dialect)
    folded = traits.case.stored(Part(name, quoted=False))
    reserved = Dialect.get_or_raise(traits.reserved_words_from).generator_class.RESERVED_KEYWORDS
    is_plain = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name.lower() not in reserved
    if name != folded or not is_plain:
        return traits.quote(name)
    if traits.case is Case.UPPER:  # People write in lower case, and the engine folds it.
        return name.lower()
    return name


def _token_pattern(dialect: str) -> re.Pattern[str]:
    traits = traits_of(dialect)
    comments = "".join(rf"|{re.escape(start)}[^\n]*" for start in traits.extra_line_comments)
    escape = r"\\.|" if traits.backslash_escapes else ""
    return re.compile(_TOKEN.format(comments=comments, escape=escape), re.DOTALL | re.VERBOSE)
