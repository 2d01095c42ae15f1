"""The columns in which a NULL makes a model's `sql_filter` hide the row."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import exp

from dw_core.lightdash.model import Model, expand, is_of_the_viewer

_NULL_IF_EITHER_IS = (
    *(exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Like, exp.ILike, exp.RegexpLike),
    *(exp.Add, exp.Sub, exp.Mul, exp.Div, exp.Mod, exp.ArrayContains, exp.Contains),
)
_NULL_IF_FIRST_IS = (
    *(exp.Paren, exp.Cast, exp.Neg, exp.Not, exp.In, exp.Between, exp.Nullif),
    *(exp.Lower, exp.Upper, exp.Trim, exp.Substring, exp.Left, exp.Right, exp.Length),
)


@dataclass(frozen=True)
class HidingColumn:
    """A column, in lower case, whose NULLs fail the filter."""

    name: str
    has_exemptions: bool
    """Whether some users see such rows all the same, as with `${ld.attr.is_admin} = 'true' or ...`."""


def hiding_columns(model: Model, parse: Callable[[str], exp.Expr]) -> list[HidingColumn]:
    """Only those of which it is certain. Raises QueryError if the filter cannot be read."""
    if not model.row_filter or model.reads_other_table:
        return []

    def sql_of(reference: str) -> str:
        if is_of_the_viewer(reference):
            return "0"  # Any constant will do, and this one may also stand inside quotes.
        table, _, field = reference.rpartition(".")
        return model.dimension_sql(field) if table in ("", model.name) else reference

    tree = parse(expand(model.row_filter, sql_of))
    for column in _columns_in(tree):
        if column.table.lower() == model.name.lower():
            column.set("table", None)
    found = []
    for name in dict.fromkeys(column.name.lower() for column in _columns_in(tree) if not column.table):
        if _is_never(True, tree, name, exempting=True):
            found.append(HidingColumn(name, not _is_never(True, tree, name, exempting=False)))
    return found


def _is_never(truth: bool, condition: exp.Expr, column: str, *, exempting: bool) -> bool:
    """Whether the condition cannot be `truth` in a row whose `column` is NULL.

    With `exempting`, an alternative that is only about the viewer is taken not to apply.
    """
    condition = condition.unnest()
    if isinstance(condition, exp.Not):
        return _is_never(not truth, condition.this, column, exempting=exempting)
    if isinstance(condition, (exp.And, exp.Or)):
        parts = [part for part in condition.flatten() if _columns_in(part) or not exempting]
        never = [_is_never(truth, part, column, exempting=exempting) for part in parts]
        needs_every_part = isinstance(condition, exp.And) == truth
        return any(never) if needs_every_part else bool(never) and all(never)
    if isinstance(condition, exp.Is) and _is_null(condition.this, column):
        answer = isinstance(condition.expression, exp.Null) != bool(condition.args.get("negate"))
        return answer != truth
    return _is_null(condition, column)


def _is_null(value: exp.Expr, column: str) -> bool:
    """Whether the value is NULL whenever the column is."""
    if isinstance(value, exp.Column):
        return not value.table and value.name.lower() == column
    if isinstance(value, _NULL_IF_EITHER_IS):
        return _is_null(value.this, column) or _is_null(value.expression, column)
    return isinstance(value, _NULL_IF_FIRST_IS) and _is_null(value.this, column)


def _columns_in(tree: exp.Expr) -> list[exp.Column]:
    """Those of a subquery are taken for another table's, unless they are qualified."""
    return [column for column in tree.find_all(exp.Column) if column.parent_select is None or column.table]
