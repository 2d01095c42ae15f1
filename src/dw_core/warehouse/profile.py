"""Measuring a table: one pass for the default checks, and one query for each metric."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import date, datetime, timezone
from decimal import Decimal

import sqlglot
from sqlglot import exp

from dw_core.checks.facts import Key, Number, Problem, Profile
from dw_core.config.tables import Metric, TableSettings
from dw_core.errors import QueryError, UnknownName
from dw_core.warehouse.base import Relation, Warehouse

NULL_SEGMENT = "(null)"


def measure(
    warehouse: Warehouse, relation: Relation, settings: TableSettings, keys: Sequence[Key]
) -> Profile:
    aggregates: dict[object, exp.Expr] = {"rows": exp.Count(this=exp.Star())}
    for column in relation.columns:
        aggregates[column] = exp.Count(this=exp.column(column.name, quoted=True))
    problems: dict[object, Problem] = {}
    for key in keys:
        try:
            aggregates[key] = _surplus([_column(relation, name) for name in key])
        except UnknownName as error:
            problems[key] = Problem(str(error))
    zoned = False
    if settings.freshness:
        try:
            newest: exp.Expr = exp.Max(this=_column(relation, settings.freshness.column))
            zoned = "TIME ZONE" in relation.column(settings.freshness.column).type
            aggregates["newest"] = exp.cast(newest, exp.DataType.Type.TIMESTAMPNTZ) if zoned else newest
        except UnknownName as error:
            problems["newest"] = Problem(str(error))

    aliased = (exp.alias_(aggregate, f"m{index}") for index, aggregate in enumerate(aggregates.values()))
    (row,) = warehouse.query(exp.select(*aliased).from_(relation.table()))
    found = dict(zip(aggregates, row, strict=True)) | problems
    latest = found.get("newest")
    if zoned and isinstance(latest, datetime):
        latest = latest.replace(tzinfo=timezone.utc)
    elif not isinstance(latest, (date, Problem, type(None))):
        latest = Problem("the column holds neither dates nor timestamps; name one that does")
    return Profile(
        columns=relation.columns,
        rows=found["rows"],
        nulls={column.name: found["rows"] - found[column] for column in relation.columns},
        surplus={key: found[key] for key in keys},
        newest=latest,
        metrics={name: _metric(warehouse, relation, metric) for name, metric in settings.metrics.items()},
    )


def _column(relation: Relation, name: str) -> exp.Column:
    return exp.column(relation.column(name).name, quoted=True)


def _surplus(columns: list[exp.Column]) -> exp.Expr:
    """Rows beyond the first of each key. A row with a NULL in the key is no duplicate."""
    value: exp.Expr = columns[0]
    if len(columns) > 1:
        whole = exp.and_(*(column.is_(exp.null()).not_() for column in columns))
        value = exp.case().when(whole, exp.tuple_(*columns))
    return exp.Count(this=value.copy()) - exp.Count(this=exp.Distinct(expressions=[value.copy()]))


def _metric(
    warehouse: Warehouse, relation: Relation, metric: Metric
) -> dict[str | None, Number | None] | Problem:
    try:
        value = sqlglot.parse_one(metric.expr, dialect=warehouse.dialect, into=exp.Condition)
        query = exp.select(exp.alias_(value, "m0")).from_(relation.table())
        if metric.by:
            query = query.select(_column(relation, metric.by)).group_by(_column(relation, metric.by))
        rows = warehouse.query(query)
    except sqlglot.errors.SqlglotError:
        return Problem(f"`{metric.expr}` is not one SQL expression, such as count(*)")
    except (QueryError, UnknownName) as error:
        return Problem(str(error))
    if not metric.by and len(rows) != 1:
        return Problem(f"returned {len(rows)} rows, not one; use an aggregate such as sum()")
    if not all(isinstance(row[0], (int, float, Decimal, type(None))) for row in rows):
        return Problem("did not return a number")
    if not metric.by:
        return {None: rows[0][0]}
    return dict(sorted((NULL_SEGMENT if label is None else str(label), value) for value, label in rows))
