"""Rewriting an aggregate so that it gives, for each period, its value over all the rows up to there."""

from __future__ import annotations

from collections.abc import Callable

from sqlglot import exp

from dw_core.errors import QueryError

Carry = Callable[[type[exp.AggFunc], exp.Expr], exp.Expr]
"""Given a combining function, such as SUM, and one period's aggregate, gives the total up to that period."""


def running_total(value: exp.Expr, carry: Carry) -> exp.Expr:
    """Copy `value`, with each aggregate in it replaced by its running total.

    Raises QueryError for an aggregate that cannot be put together from periods.
    """

    def rewrite(part: exp.Expr) -> exp.Expr:
        aggregate = part.this if isinstance(part, exp.Filter) else part
        if isinstance(part, exp.Column) or part.find(exp.Distinct, exp.Window, exp.Select):
            raise QueryError("only count, sum, avg, min and max, without DISTINCT, make running totals")
        if isinstance(aggregate, (exp.Count, exp.CountIf)):  # A sum of counts would divide otherwise.
            return exp.cast(carry(exp.Sum, part.copy()), exp.DataType.Type.BIGINT)
        if isinstance(aggregate, (exp.Sum, exp.Min, exp.Max)):
            return carry(type(aggregate), part.copy())
        if isinstance(aggregate, exp.Avg):
            total = carry(exp.Sum, _with_function(exp.Sum, part))
            count = carry(exp.Sum, _with_function(exp.Count, part))
            divisor = exp.Nullif(this=count, expression=exp.Literal.number(0))
            return exp.paren(exp.cast(total, exp.DataType.Type.DOUBLE) / divisor)
        return part

    return value.transform(rewrite)


def _with_function(function: type[exp.AggFunc], part: exp.Expr) -> exp.Expr:
    """The same argument and FILTER, under another function."""
    if isinstance(part, exp.Filter):
        return exp.Filter(this=_with_function(function, part.this), expression=part.expression.copy())
    return function(this=part.this.copy())
