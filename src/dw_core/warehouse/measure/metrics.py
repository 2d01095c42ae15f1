"""Running the SQL that users write for metrics and reconciliations."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

from sqlglot import exp

from dw_core.checks.inputs import MetricValues, NotMeasured
from dw_core.config.tables import Query
from dw_core.errors import AmbiguousName, QueryError, UnknownName
from dw_core.warehouse.measure.counts import all_rows
from dw_core.warehouse.measure.scope import Scope, stored_column
from dw_core.warehouse.measure.window_edges import fill_in_edges

NULL_SEGMENT = "(null)"
CANNOT_MEASURE = (QueryError, UnknownName, AmbiguousName)
Rows = Sequence[tuple[Any, ...]]


class TooManySegments(QueryError):
    """A `by` column has too many values. That holds for every metric on it, so none is tried alone."""

    def __init__(self, by: str, most: int) -> None:
        super().__init__(
            f'"{by}" has more than {most:,} segments. Group by a coarser column, or raise `max_segments`.'
        )


def run_queries(
    scope: Scope, queries: Mapping[str, Query], max_segments: int, table_rows: int
) -> dict[str, MetricValues | NotMeasured]:
    """Each query's values by segment, or why it has none.

    Expressions that have the same `by` and `filter` share one pass, unless one of them breaks it.
    """
    batches: dict[object, list[str]] = defaultdict(list)
    for name, query in queries.items():
        if query.sql:
            batches[name] = [name]  # A whole query runs alone.
        else:
            batches[query.by, query.filter].append(name)
    found: dict[str, MetricValues | NotMeasured] = {}
    pending = deque(batches.values())
    while pending:
        names = pending.popleft()
        batch = [queries[name] for name in names]
        try:
            _refuse_many_segments_early(scope, batch[0], max_segments, table_rows)
            found.update(zip(names, _run_batch(scope, batch, max_segments), strict=True))
        except CANNOT_MEASURE as error:
            try_alone = len(names) > 1 and not isinstance(error, TooManySegments)
            for name in names:
                if try_alone:
                    pending.append([name])
                else:
                    found[name] = NotMeasured(str(error))
    return {name: found[name] for name in queries}


def _refuse_many_segments_early(scope: Scope, query: Query, max_segments: int, table_rows: int) -> None:
    """Refuse to group a large table by an id, from its first rows, where a LIMIT makes that cheap."""
    cheap = scope.warehouse.engine.limit_reads_less and not (scope.relation.is_view or query.filter)
    if query.by and query.expr and cheap and table_rows > 100 * max_segments:
        sample = scope.select(exp.alias_(scope.column(query.by), "k")).limit(10 * max_segments)
        ((segments,),) = scope.warehouse.query(exp.select("COUNT(DISTINCT k)").from_(sample.subquery("q")))
        if segments > max_segments:
            raise TooManySegments(query.by, max_segments)


def batch_query(scope: Scope, batch: Sequence[Query]) -> tuple[exp.Select, list[exp.Expr]]:
    """The SELECT for a batch, whose rows have any segment and then the values; and the values' SQL."""
    first = batch[0]
    if first.sql:
        tree = _bind(scope, scope.warehouse.parse_query(first.sql))
        return exp.select("*").from_(tree.subquery("q")), [tree.selects[-1].unalias()]
    values = [_bind(scope, scope.warehouse.parse_expression(query.expr or "")) for query in batch]
    return _aggregate(scope, values, first), values


def _run_batch(scope: Scope, batch: Sequence[Query], max_segments: int) -> list[MetricValues | NotMeasured]:
    """Run one whole query, or several expressions that have the same `by` and `filter`."""
    first = batch[0]
    select, values = batch_query(scope, batch)
    labels: list[str | None]
    if first.by:
        rows = scope.warehouse.query(select.limit(max_segments + 1))
        labels = _segment_labels(rows, first.by, max_segments, whole_query=bool(first.sql))
        rows = [row[1:] for row in rows]
    else:
        rows = scope.warehouse.query(select.limit(2))
        _require_one_row(rows, whole_query=bool(first.sql))
        labels = [None]

    results = []
    for index, value in enumerate(values):
        answers = [row[index] for row in rows]
        results.append(measured(value, labels, answers))
    return results


def _aggregate(scope: Scope, values: Sequence[exp.Expr], query: Query) -> exp.Select:
    """A SELECT of `values` under the `by` and `filter` of `query`. The segment, if any, comes first."""
    # Beside count(*), the engine refuses an expression that is no aggregate.
    selected = [*values, all_rows()]
    if query.by:
        selected.insert(0, scope.column(query.by))
    aliased = [exp.alias_(value, f"m{index}") for index, value in enumerate(selected)]
    select = scope.narrowed(query.filter).select(*aliased)
    return select.group_by(exp.Literal.number(1)) if query.by else select


def _segment_labels(rows: Rows, by: str, max_segments: int, *, whole_query: bool) -> list[str | None]:
    """The segment of each row. Raises QueryError unless the rows are one for each segment."""
    if len(rows) > max_segments:
        raise TooManySegments(by, max_segments)
    if whole_query and rows and len(rows[0]) != 2:
        raise QueryError(f"returned {len(rows[0])} columns; it must return the segment and then its value")
    labels: list[str | None] = [segment_label(row[0]) for row in rows]
    if len(set(labels)) < len(labels):
        raise QueryError(f"returned several rows for one {by}; group by it")
    return labels


def _require_one_row(rows: Rows, *, whole_query: bool) -> None:
    """Raise QueryError unless a metric with no segments gave a single value."""
    if not rows:
        raise QueryError("returned no rows; it must return exactly one")
    if len(rows) > 1:
        raise QueryError("returned several rows; it must return exactly one")
    if whole_query and len(rows[0]) != 1:
        raise QueryError(f"returned {len(rows[0])} columns; it must return one value")


def measured(value: exp.Expr, labels: list[str | None], answers: list[Any]) -> MetricValues | NotMeasured:
    """The `answers` for the expression `value`, in the order of their segments, if all are numbers."""
    numbers = []
    for answer in answers:
        if not isinstance(answer, (int, float, Decimal, type(None))):
            return NotMeasured("did not return a number")
        numbers.append(int(answer) if isinstance(answer, bool) else answer)
    by_segment = sorted(zip(labels, numbers, strict=True), key=lambda pair: pair[0] or "")
    aggregate = value.this if isinstance(value, exp.Filter) else value
    is_count = isinstance(aggregate, (exp.Count, exp.CountIf, exp.ApproxDistinct))
    return MetricValues(dict(by_segment), is_count)


def segment_label(segment: object) -> str:
    """A segment's value as text that the store can hold."""
    return NULL_SEGMENT if segment is None else str(segment).replace("\0", "?")


def _bind(scope: Scope, tree: Any) -> Any:
    """Put the checked rows in place of the table `this`, and the window in place of its two placeholders."""
    wrapper = exp.paren(tree, copy=False)  # Gives the root a parent, so that it can be replaced too.
    fill_in_edges(scope, wrapper)
    has_own_this = any(cte.alias.lower() == "this" for cte in wrapper.find_all(exp.CTE))
    columns = _columns_of_this(scope, wrapper)
    for table in list(wrapper.find_all(exp.Table)):
        if table.name.lower() == "this" and not table.db and not has_own_this:
            rows = scope.select(*(column.copy() for column in columns)).subquery("this")
            for key, value in table.args.items():
                if key != "this" and value:
                    rows.set(key, value)
            table.replace(rows)
    return wrapper.this.pop()


def _columns_of_this(scope: Scope, tree: exp.Expr) -> list[exp.Expr]:
    """All but those that are ignored or may not be read. One that the SQL names is there regardless."""
    named = {identifier.name.lower() for identifier in tree.find_all(exp.Identifier)}
    left_out = {name for name in scope.ignored | scope.relation.unreadable if name.lower() not in named}
    if not left_out:
        return [exp.Star()]
    kept = [column.name for column in scope.relation.columns if column.name not in left_out]
    return [*map(stored_column, kept)] or [exp.alias_(exp.Literal.number(1), "dw_one")]
