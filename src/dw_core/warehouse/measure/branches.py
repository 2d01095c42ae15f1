"""CASE expressions that choose by binary search, so that a thousand values cost ten comparisons."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sqlglot import exp


def pick_by_number(counter: str, values: Sequence[exp.Expr]) -> exp.Expr:
    """The value whose position the column `counter` holds."""

    def reaches(position: int) -> exp.Expr:
        column = exp.Column(this=exp.Identifier(this=counter, quoted=False))
        return exp.GTE(this=column, expression=exp.Literal.number(position))

    return _search(values, 0, len(values) - 1, reaches)


def period_number(time: exp.Expr, starts: Sequence[exp.Expr], first: int = 0) -> exp.Expr:
    """How many of the ascending `starts` the time has reached, plus `first`. A NULL time has reached none."""

    def reaches(position: int) -> exp.Expr:
        return exp.GTE(this=time.copy(), expression=starts[position - 1].copy())

    numbers = [exp.Literal.number(first + number) for number in range(len(starts) + 1)]
    return _search(numbers, 0, len(starts), reaches)


def _search(values: Sequence[exp.Expr], low: int, high: int, reaches: Callable[[int], exp.Expr]) -> exp.Expr:
    if low == high:
        return values[low]
    middle = (low + high) // 2
    later = exp.If(this=reaches(middle + 1), true=_search(values, middle + 1, high, reaches))
    return exp.Case(ifs=[later], default=_search(values, low, middle, reaches))
