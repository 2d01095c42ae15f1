"""Rewriting an aggregate so that it gives, for each period, its value over all the rows up to there."""

from __future__ import annotations

from collections.abc import Callable

from sqlglot import exp

from dw_core.errors import QueryError

Carry = Callable[[type[exp.AggFunc], exp.Expr], exp.Expr]
"""Takes an aggregate of one period, and the function that combines it with those of earlier periods."""


def running(value: exp.Expr, carry: Carry) -> exp.Expr:
    """Raises QueryError if `value` has an aggregate that cannot be put together from periods."""

    def rewrite(node: exp.Expr) -> exp.Expr:
        aggregate = node.this if isinstance(node, exp.Filter) else node
        if isinstance(node, exp.Column) or node.find(exp.Distinct, exp.Window, exp.Select):
            raise QueryError("only count, sum, avg, min and max, without DISTINCT, make running totals")
        if isinstance(aggregate, (exp.Count, exp.CountIf)):  # A sum of counts would divide otherwise.
            return exp.cast(carry(exp.Sum, node.copy()), exp.DataType.Type.BIGINT)
        if isinstance(aggregate, (exp.Sum, exp.Min, exp.Max)):
            return carry(type(aggregate), node.copy())
        if isinstance(aggregate, exp.Avg):
            total, count = (carry(exp.Sum, _with(kind, node)) for kind in (exp.Sum, exp.Count))
            divisor = exp.Nullif(this=count, expression=exp.Literal.number(0))
            return exp.paren(exp.cast(total, exp.DataType.Type.DOUBLE) / divisor)
        return node

    return value.transform(rewrite)


def _with(kind: type[exp.AggFunc], node: exp.Expr) -> exp.Expr:
    """The same argument and FILTER, under another function."""
    if isinstance(node, exp.Filter):
        return exp.Filter(this=_with(kind, node.this), expression=node.expression.copy())
    return kind(this=node.this.copy())
