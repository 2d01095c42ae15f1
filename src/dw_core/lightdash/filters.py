"""One of a metric's `filters`, such as `status: "!open"`, as the condition that Lightdash makes of it."""

from __future__ import annotations

import re
from typing import Any

from sqlglot import exp

from dw_core.lightdash.model import LeftOut

_COMPARISON = re.compile(r" *(>=|<=|>|<) *(\d+\.?\d*(?:[eE][-+]?\d+)?)")
_OPERATORS = {">": exp.GT, ">=": exp.GTE, "<": exp.LT, "<=": exp.LTE}
_NUMBER = re.compile(r"-?\d+\.?\d*(?:[eE][-+]?\d+)?")
_TERM = re.compile(r'(?P<negated>!?)(?P<before>%?)(?P<text>(?:[\\^][%_,!^-]|[^%"\\])+)(?P<after>%?)')
_ESCAPED = re.compile(r"[\\^]([%_,!^-])")
_QUOTED = re.compile(r'(!?)"(.+)"')


def condition(field: exp.Expr, kind: str, written: Any, *, case_sensitive: bool) -> exp.Expr:
    """The condition on a field whose type in Lightdash is `kind`. Raises LeftOut."""
    if written is None or written in ("null", "NULL"):
        return field.is_(exp.null())
    if written in ("!null", "!NULL"):
        return field.is_(exp.null()).not_()
    if written in ("", []):
        return exp.true()
    if not isinstance(written, str):
        values = written if isinstance(written, list) else [written]
        return _among(field, kind, values, case_sensitive)
    if written.lstrip().startswith(("inThePast", "inTheNext")):
        raise LeftOut("it reads the clock")
    if comparison := _COMPARISON.fullmatch(written):
        return _OPERATORS[comparison[1]](this=field, expression=exp.Literal.number(comparison[2]))
    return _of_term(field, kind, written, case_sensitive)


def _of_term(field: exp.Expr, kind: str, written: str, case_sensitive: bool) -> exp.Expr:
    """A value or a pattern, perhaps after `!`. What is negated keeps the NULLs."""
    quoted = _QUOTED.fullmatch(written)
    term = _TERM.fullmatch("".join(quoted.groups()) if quoted else written)
    if term is None or written.lstrip().startswith(("<", ">")) or term["text"] in ("empty", "EMPTY"):
        raise LeftOut("it has a filter that cannot be read")
    text = _ESCAPED.sub(r"\1", term["text"])
    if term["before"] or term["after"]:
        pattern = exp.Literal.string(f"{term['before']}{text}{term['after']}")
        matches: exp.Expr = _folded(field, case_sensitive).like(_folded(pattern, case_sensitive))
    else:
        matches = _among(field, kind, [text], case_sensitive)
    # Lightdash ignores the `!` before "starts with" and "ends with".
    if term["negated"] and term["before"] == term["after"]:
        return exp.or_(matches.not_(), field.is_(exp.null()))
    return matches


def _among(field: exp.Expr, kind: str, values: list[Any], case_sensitive: bool) -> exp.Expr:
    as_written = case_sensitive or kind != "string"
    constants = [_folded(_constant(value, kind), as_written) for value in values]
    return _folded(field, as_written).isin(*constants)


def _constant(value: Any, kind: str) -> exp.Expr:
    if not isinstance(value, (str, int, float)):
        raise LeftOut("it has a filter that cannot be read")
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if kind == "boolean":
        return exp.Boolean(this=text.lower() == "true")
    if kind == "number" and _NUMBER.fullmatch(text):
        return exp.Literal.number(text)
    return exp.Literal.string(text)


def _folded(value: exp.Expr, as_written: bool) -> exp.Expr:
    return value if as_written else exp.Upper(this=value.copy())
