"""A dbt model's source as tokens with positions. sqlglot cannot read Jinja, and rewrites layout."""

from __future__ import annotations

import re
from dataclasses import dataclass

from sqlglot import Dialect

from dw_core.names import Case, Part
from dw_core.warehouse.engines import traits_of

_JINJA = re.compile(r"\{#.*?#\}|\{%-?\s*raw\s*-?%\}.*?endraw\s*-?%\}|\{%.*?%\}|\{\{.*?\}\}", re.DOTALL)
_VALUE, _TAG = "\x01", "\x02"
_TOKEN = r"""
    (?P<comment>--[^\n]*|/\*.*?\*/{comments})
  | (?P<string>'(?:{escape}[^']|'')*'|\$\$.*?\$\$)
  | (?P<name>"(?:[^"]|"")*"|`[^`]*`)
  | (?P<value>\x01+) | (?P<tag>\x02+) | (?P<word>\w+) | (?P<sign>\S)
"""


@dataclass(frozen=True)
class Token:
    kind: str
    """string, name (quoted), word, sign, value (`{{ }}`) or tag (`{% %}`)."""
    text: str
    start: int
    end: int

    @property
    def word(self) -> str:
        """A keyword or sign in lower case. Empty for anything quoted or templated."""
        return self.text.lower() if self.kind in ("word", "sign") else ""


def tokens_of(source: str, dialect: str) -> list[Token]:
    """Comments of both languages are left out."""
    traits = traits_of(dialect)
    comments = "".join(rf"|{re.escape(start)}[^\n]*" for start in traits.extra_line_comments)
    escape = r"\\.|" if traits.backslash_escapes else ""
    pattern = _TOKEN.format(comments=comments, escape=escape)
    masked = _JINJA.sub(lambda m: {"#": " ", "%": _TAG, "{": _VALUE}[m[0][1]] * len(m[0]), source)
    return [
        Token(str(match.lastgroup), source[match.start() : match.end()], *match.span())
        for match in re.finditer(pattern, masked, re.DOTALL | re.VERBOSE)
        if match.lastgroup != "comment"
    ]


def without_jinja(source: str, filler: str) -> str:
    return _JINJA.sub(lambda match: filler if match[0][1] == "{" else " ", source)


def spelt(name: str, dialect: str) -> str:
    """A stored name as a person would write it in a model: in quotes only if it needs them."""
    traits = traits_of(dialect)
    folded = traits.case.stored(Part(name, quoted=False))
    reserved = Dialect.get_or_raise(traits.reserved_words_from).generator_class.RESERVED_KEYWORDS
    if name == folded and re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name.lower() not in reserved:
        return name.lower() if traits.case is Case.UPPER else name
    return traits.quote(name)
