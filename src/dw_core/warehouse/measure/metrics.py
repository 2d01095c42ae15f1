"""Running the SQL that users write for metrics and reconciliations."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from sqlglot import exp

from dw_core.checks.inputs import MetricValues, NotMeasured
from dw_core.config.tables import Query
from dw_core.errors import AmbiguousName, QueryError, UnknownName
from dw_core.warehouse.measure.counts import all_rows
from dw_core.warehouse.measure.scope import Scope

NULL_SEGMENT = "(null)"
CANNOT_MEASURE = (QueryError, UnknownName, AmbiguousName)


class TooManySegments(QueryError):
    """True of every metric with that `by`, so none is tried alone."""

    def __init__(self, by: str, most: int) -> None:
        super().__init__(
            f'"{by}" has more than {most:,} segments. Group by a coarser column, or raise `max_segments`.'
        )


def run_queries(
    scope: Scope, queries: Mapping[str, Query], most: int, rows: int
) -> dict[str, MetricValues | NotMeasured]:
    """Expressions that have the same `by` and `filter` share one pass, unless one of them breaks it."""
    found: dict[str, MetricValues | NotMeasured] = {}
    groups: dict[object, list[str]] = defaultdict(list)
    for name, query in queries.items():
        groups[name if query.sql else (query.by, query.filter)].append(name)
    pending = list(groups.values())
    for names in pending:
        try:
            _glance(scope, queries[names[0]], most, rows)
            found.update(zip(names, _run(scope, [queries[name] for name in names], most), strict=True))
        except CANNOT_MEASURE as error:
            if len(names) > 1 and not isinstance(error, TooManySegments):
                pending += [[name] for name in names]
            else:
                found.update(dict.fromkeys(names, NotMeasured(str(error))))
    return {name: found[name] for name in queries}


def _glance(scope: Scope, query: Query, most: int, rows: int) -> None:
    """Refuses to group a large table by an id, from its first rows, where a LIMIT makes that cheap."""
    cheap = scope.warehouse.engine.limit_reads_less and not (scope.relation.is_view or query.filter)
    if query.by and query.expr and cheap and rows > 100 * most:
        first = scope.select(exp.alias_(scope.column(query.by), "k")).limit(10 * most).subquery("q")
        ((segments,),) = scope.warehouse.query(exp.select("COUNT(DISTINCT k)").from_(first))
        if segments > most:
            raise TooManySegments(query.by, most)


def _run(scope: Scope, queries: Sequence[Query], most: int) -> list[MetricValues | NotMeasured]:
    by, sql = queries[0].by, queries[0].sql
    if sql:
        tree = _bound(scope, scope.warehouse.parse_query(sql))
        values: list[exp.Expr] = [tree.selects[-1].unalias()]
        query = exp.select("*").from_(tree.subquery("q"))
    else:
        values = [_bound(scope, scope.warehouse.parse_expression(each.expr or "")) for each in queries]
        # Beside count(*), the engine refuses an expression that is no aggregate.
        selected = [*([scope.column(by)] if by else []), *values, all_rows()]
        query = scope.narrowed(queries[0].filter).select(
            *(exp.alias_(value, f"m{index}") for index, value in enumerate(selected))
        )
        if by:
            query = query.group_by(exp.Literal.number(1))
    limit = most + 1 if by else 2
    rows = scope.warehouse.query(query.limit(limit))
    if by and len(rows) > most:
        raise TooManySegments(by, most)
    if not by and len(rows) != 1:
        raise QueryError(f"returned {'several rows' if rows else 'no rows'}; it must return exactly one")
    if sql and rows and len(rows[0]) != (2 if by else 1):
        wanted = "the segment and then its value" if by else "one value"
        raise QueryError(f"returned {len(rows[0])} columns; it must return {wanted}")
    labels = [segment_label(row[0]) if by else None for row in rows]
    if len(set(labels)) < len(labels):
        raise QueryError(f"returned several rows for one {by}; group by it")
    return [
        measured(value, labels, [row[index] for row in rows])
        for index, value in enumerate(values, start=1 if by else 0)
    ]


def measured(value: exp.Expr, labels: list[str | None], answers: list[Any]) -> MetricValues | NotMeasured:
    if not all(isinstance(answer, (int, float, Decimal, type(None))) for answer in answers):
        return NotMeasured("did not return a number")
    numbers = (int(answer) if isinstance(answer, bool) else answer for answer in answers)
    aggregate = value.this if isinstance(value, exp.Filter) else value
    counts = isinstance(aggregate, (exp.Count, exp.CountIf, exp.ApproxDistinct))
    return MetricValues(
        dict(sorted(zip(labels, numbers, strict=True), key=lambda pair: pair[0] or "")), counts
    )


def segment_label(segment: object) -> str:
    return NULL_SEGMENT if segment is None else str(segment).replace("\0", "?")


def _bound(scope: Scope, tree: Any) -> Any:
    """Puts the checked rows in place of the table `this`, and the window in place of its two names."""
    own_name = any(cte.alias.lower() == "this" for cte in tree.find_all(exp.CTE))

    def bind(node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Table) and node.name.lower() == "this" and not node.db and not own_name:
            rows = scope.select(exp.Star()).subquery("this")
            rows.args.update({key: value for key, value in node.args.items() if key != "this" and value})
            return exp.maybe_copy(rows)
        if isinstance(node, exp.Placeholder) and node.name in ("window_start", "window_end"):
            if scope.window is None:
                raise QueryError(f":{node.name} needs a window. Give the table a `window` in dw.yml.")
            edge = getattr(scope.window, node.name.removeprefix("window_"))
            return exp.cast(exp.Literal.string(str(edge)), exp.DataType.Type.TIMESTAMPTZ)
        return node

    return tree.transform(bind)
