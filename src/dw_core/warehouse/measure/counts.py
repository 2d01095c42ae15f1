"""The SQL that counts a table's faulty rows."""

from __future__ import annotations

import re
from collections.abc import Sequence

from sqlglot import exp

from dw_core.checks.inputs import Column
from dw_core.errors import QueryError
from dw_core.warehouse.base import Family
from dw_core.warehouse.measure.scope import Scope, stored_column

_NUMBER = re.compile(r"-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_YEAR_LAST = re.compile(r"\s*\d{1,2}[-./ ]+\d{1,2}[-./ ]+\d")


def all_rows() -> exp.Expr:
    return exp.Count(this=exp.Star())


def filled(scope: Scope, column: str) -> exp.Expr:
    """Values that are not NULL. Raises QueryError if the role may not read them."""
    if column in scope.relation.unreadable:
        raise QueryError(
            f"The warehouse role may not read {column}. Grant SELECT on it, or list it under `ignore`."
        )
    if scope.counts_empty_as_null(column):
        return _rows_where(scope.is_filled(column))
    return exp.Count(this=stored_column(column))


def filled_with_json(scope: Scope, column: Column) -> exp.Expr:
    """Values that are neither NULL nor a JSON null."""
    if scope.relation.family(column) is not Family.JSON:
        raise QueryError(f"`json_null` is set, but {column.name} is {column.type}, not JSON. Remove it.")
    return _rows_where(scope.warehouse.engine.is_not_json_null(stored_column(column.name), column.type))


def surplus(scope: Scope, key: Sequence[str], among: exp.Expr | None = None) -> exp.Expr:
    """Rows beyond the first of each key, of those that meet `among`. A key with a NULL is no duplicate."""
    columns: list[exp.Expr] = [stored_column(name) for name in key]
    if among:
        columns = [exp.case().when(among, column) for column in columns]
    if len(key) == 1:
        return exp.Count(this=columns[0].copy()) - exp.Count(this=exp.Distinct(expressions=columns))
    complete = exp.and_(*(column.is_(exp.null()).not_() for column in columns))
    distinct = exp.Distinct(expressions=scope.warehouse.engine.distinct_key(columns, complete))
    return _rows_where(complete) - exp.Count(this=distinct)


def repeated_keys(scope: Scope, key: Sequence[str]) -> exp.Select:
    """A query for how many keys have more than one row, which is what dbt's tests count."""
    columns = [stored_column(name) for name in key]
    complete = [column.is_(exp.null()).not_() for column in columns]
    repeats = scope.select(all_rows().as_("n")).where(*complete).group_by(*columns).having(all_rows() > 1)
    return exp.select(all_rows()).from_(repeats.subquery("repeats"))


def not_among(scope: Scope, column: Column, accepted: Sequence[str]) -> exp.Expr:
    """Values that are none of `accepted`. A NULL is not counted."""
    return _rows_where(is_not_among(scope, column, accepted))


def is_not_among(scope: Scope, column: Column, accepted: Sequence[str]) -> exp.Expr:
    """The condition that `not_among` counts."""
    value: exp.Expr = stored_column(column.name)
    if scope.relation.family(column) is Family.TEXT:  # An enum refuses a label that it lacks.
        value = exp.cast(value, exp.DataType.Type.TEXT)
    constants = [constant(scope, column, text) for text in accepted]
    return exp.not_(value.isin(*constants))


def outside(scope: Scope, column: Column, low: str | None, high: str | None) -> exp.Expr:
    """Values below `low` or above `high`."""
    return _rows_where(is_outside(scope, column, low, high))


def is_outside(scope: Scope, column: Column, low: str | None, high: str | None) -> exp.Expr:
    """The condition that `outside` counts."""
    value = stored_column(column.name)
    breaches: list[exp.Expr] = []
    if low is not None:
        breaches.append(value < constant(scope, column, low))
    if high is not None:
        breaches.append(value > constant(scope, column, high))
    return exp.or_(*breaches)


def orphans(scope: Scope, column: Column, parent: Scope, parent_column: str) -> exp.Select:
    """A query for the rows whose value is neither NULL nor in the other table."""
    children = scope.select(exp.alias_(stored_column(column.name), "k")).subquery("c")
    parents = parent.select(exp.alias_(parent.column(parent_column), "k")).subquery("p")
    child_key, parent_key = exp.column("k", "c"), exp.column("k", "p")
    joined = exp.select(all_rows()).from_(children)
    joined = joined.join(parents, on=child_key.eq(parent_key), join_type="left")
    return joined.where(parent_key.is_(exp.null()), child_key.is_(exp.null()).not_())


def constant(scope: Scope, column: Column, text: str) -> exp.Expr:
    """A value from dw.yml as a constant of the column's type. Raises QueryError if it cannot be one.

    Every engine reads a quoted date or time as the column's type, but not a quoted number.
    """
    family = scope.relation.family(column)
    if family is Family.BOOLEAN and text.lower() in ("true", "false"):
        return exp.Boolean(this=text.lower() == "true")
    if family.numeric and _NUMBER.fullmatch(text):
        quoted = family is Family.FLOAT and scope.warehouse.engine.quotes_floats
        return exp.Literal(this=text, is_string=quoted)
    if family.numeric or family is Family.BOOLEAN:
        raise QueryError(f'{column.name} is {column.type}, which "{text}" is not. Correct it in dw.yml.')
    if family.temporal and _YEAR_LAST.match(text):  # An engine may guess which is the month.
        raise QueryError(f'For {column.name}, write "{text}" with the year first, as 2026-01-31, in dw.yml.')
    return exp.Literal.string(text)


def _rows_where(condition: exp.Expr) -> exp.Expr:
    return exp.Count(this=exp.case().when(condition, exp.Literal.number(1)))
