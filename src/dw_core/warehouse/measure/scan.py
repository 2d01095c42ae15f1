"""Many aggregates over one table, in as few passes as the engine allows."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from sqlglot import exp

from dw_core.checks.inputs import NotMeasured
from dw_core.errors import QueryError
from dw_core.warehouse.base import QueryTimeout, TooCostly
from dw_core.warehouse.measure.counts import all_rows
from dw_core.warehouse.measure.scope import Scope


def scan(scope: Scope, aggregates: Mapping[Hashable, exp.Expr]) -> dict[Hashable, tuple[int, Any]]:
    """Each aggregate's value, or its Problem, with the row count of the pass that gave it.

    A table can change between passes, so a count means something only beside its own pass's rows.
    Raises QueryError if the table cannot be read at all.
    """
    values, size = list(aggregates.values()), scope.warehouse.max_columns - 1
    found: list[tuple[int, Any]] = []
    for start in range(0, len(values), size):
        found += _isolating(scope, values[start : start + size], None)
    return dict(zip(aggregates, found, strict=True))


def _isolating(scope: Scope, values: Sequence[exp.Expr], rows: int | None) -> list[tuple[int, Any]]:
    """Halves a refused query until what is at fault stands alone."""
    try:
        counted, *answers = _ask(scope, values)
        return [(counted, answer) for answer in answers]
    except (QueryTimeout, TooCostly):
        raise
    except QueryError as error:
        if rows is None:
            (rows,) = _ask(scope, ())
        if len(values) == 1:
            return [(rows, NotMeasured(str(error)))]
    half = len(values) // 2
    return _isolating(scope, values[:half], rows) + _isolating(scope, values[half:], rows)


def _ask(scope: Scope, values: Sequence[exp.Expr]) -> tuple[Any, ...]:
    aliased = (
        exp.Alias(this=value, alias=exp.Identifier(this=f"m{index}", quoted=False))
        for index, value in enumerate((all_rows(), *values))
    )
    (row,) = scope.warehouse.query(scope.select(*aliased))
    return row
