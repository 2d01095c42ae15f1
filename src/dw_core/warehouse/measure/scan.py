"""Many aggregates over one table, in as few passes as the engine allows."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlglot import exp

from dw_core.checks.inputs import NotMeasured
from dw_core.errors import QueryError
from dw_core.warehouse.base import QueryTimeout, TooCostly
from dw_core.warehouse.measure.counts import all_rows
from dw_core.warehouse.measure.scope import Scope


class Scanned(NamedTuple):
    """An aggregate's value, or NotMeasured, with the row count of the pass that gave it.

    A table can change between passes, so a count means something only beside its own pass's rows.
    """

    rows: int
    value: Any


def scan(scope: Scope, aggregates: Mapping[Hashable, exp.Expr]) -> dict[Hashable, Scanned]:
    """Compute each of `aggregates`. Raises QueryError if the table cannot be read at all."""
    values = list(aggregates.values())
    batch_size = scope.warehouse.max_columns - 1
    found: list[Scanned] = []
    for start in range(0, len(values), batch_size):
        found += _scan_batch(scope, values[start : start + batch_size], None)
    return dict(zip(aggregates, found, strict=True))


def _scan_batch(scope: Scope, values: Sequence[exp.Expr], rows: int | None) -> list[Scanned]:
    """Compute `values` in one query. If it is refused, halve it until what is at fault stands alone."""
    try:
        counted, *answers = _fetch_with_count(scope, values)
        return [Scanned(counted, answer) for answer in answers]
    except (QueryTimeout, TooCostly):
        raise
    except QueryError as error:
        if rows is None:
            (rows,) = _fetch_with_count(scope, ())
        if len(values) == 1:
            return [Scanned(rows, NotMeasured(str(error)))]
    half = len(values) // 2
    return _scan_batch(scope, values[:half], rows) + _scan_batch(scope, values[half:], rows)


def _fetch_with_count(scope: Scope, values: Sequence[exp.Expr]) -> tuple[Any, ...]:
    """The row count, followed by each of `values`."""
    aliased = (
        exp.Alias(this=value, alias=exp.Identifier(this=f"m{index}", quoted=False))
        for index, value in enumerate((all_rows(), *values))
    )
    rows = scope.warehouse.query(scope.select(*aliased))
    if len(rows) != 1 or len(rows[0]) != len(values) + 1:  # As with `unnest` in someone's metric.
        raise QueryError("did not return a single value")
    return rows[0]
