"""Counting a source's rows, and its wrong rows, by the load that wrote them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import time
from typing import Any

from sqlglot import exp

from dw_core.diagnosis.rules.load_findings import SourceLoads
from dw_core.diagnosis.rules.loads import Batch, into_loads
from dw_core.diagnosis.search.load_columns import LoadColumns
from dw_core.diagnosis.search.probe import Probe
from dw_core.diagnosis.search.time_values import read_time
from dw_core.sql.expressions import Conditions, count_star, count_where, is_null, none_null, output_columns
from dw_core.sql.fragments import from_output
from dw_core.sql.query_node import QueryNode

MOST_BATCHES = 20_000
_UP_TO_THE_MINUTE = len("2026-03-04 02:10")


@dataclass(frozen=True)
class SourceRows:
    """The rows of a source that are read, and which of them are wrong."""

    node: QueryNode
    scope: Conditions = ()
    is_wrong: exp.Expr | None = None
    repeated_key: Sequence[str] = ()
    """Set if the wrong rows are the later copies of this key."""


def later_copies(key: Sequence[str], columns: LoadColumns | None) -> exp.Expr:
    """The condition that an earlier row has the same key. It holds a window function."""
    keys = output_columns(key)
    order = columns.stamp if columns else keys[0]
    oldest_first = exp.Order(expressions=[exp.Ordered(this=order.copy(), nulls_first=True)])
    position = exp.Window(this=exp.RowNumber(), partition_by=keys, order=oldest_first)
    return exp.and_(position > 1, *none_null(keys))


def flag(condition: exp.Expr) -> exp.Expr:
    """1 where a condition holds, and otherwise 0."""
    return exp.case().when(condition, "1").else_("0")


def count_by_load(probe: Probe, rows: SourceRows, columns: LoadColumns) -> SourceLoads | None:
    """Run one query. None if no row has a time."""
    answer = probe.fetch(_by_batch(_marked(rows, columns)), rows.node)
    batches = [batch for batch in map(_batch, answer) if batch]
    if not batches:
        return None
    is_bounded = bool(rows.scope or probe.reading.bound_of(rows.node.model))
    return SourceLoads(
        columns.loader,
        columns.name,
        into_loads(batches),
        rows=sum(int(total) for total, *_ in answer),
        wrong_rows=sum(int(wrong) for _, wrong, *_ in answer),
        is_complete=not is_bounded and len(answer) < MOST_BATCHES,
    )


def _marked(rows: SourceRows, columns: LoadColumns) -> exp.Select:
    """Each row with its load, and with flags for what is counted."""
    values = {"dw_stamp": columns.stamp, "dw_wrong": flag(rows.is_wrong or exp.false())}
    in_question = rows.is_wrong or exp.true()
    if rows.repeated_key:
        keys = output_columns(rows.repeated_key)
        values["dw_original"] = exp.Window(this=exp.Min(this=columns.stamp.copy()), partition_by=keys)
        copies = exp.Window(this=count_star(), partition_by=output_columns(rows.repeated_key))
        in_question = exp.and_(copies > 1, *none_null(keys))
    if columns.is_deleted:
        values["dw_deleted"] = flag(exp.and_(columns.is_deleted, in_question))
    if columns.generation:
        values["dw_generation"] = columns.generation

    # As text, every engine's times and dates are cut alike.
    length = exp.Literal.number(_UP_TO_THE_MINUTE)
    minute = exp.Substring(this=exp.cast(columns.stamp, "text"), start=exp.Literal.number(1), length=length)
    values["dw_minute"] = minute
    if columns.load_id:
        values["dw_load"] = columns.load_id
        values["dw_minute"] = exp.case().when(is_null(columns.load_id), minute)
    named = [exp.alias_(value, name) for name, value in values.items()]
    return from_output(rows.node, rows.scope).select(*named)


def _by_batch(marked: exp.Select) -> exp.Select:
    """The newest batches, each with the values that `_batch` takes."""
    present = marked.named_selects

    def if_present(name: str, value: exp.Expr) -> exp.Expr:
        return value if name in present else exp.null()

    is_wrong = exp.column("dw_wrong").eq(1)
    newest_original = exp.Max(this=exp.case().when(is_wrong, exp.column("dw_original")))
    values = [
        count_star(),
        count_where(is_wrong),
        if_present("dw_deleted", count_where(exp.column("dw_deleted").eq(1))),
        exp.Min(this=exp.column("dw_stamp")),
        exp.Max(this=exp.column("dw_stamp")),
        if_present("dw_original", newest_original),
        if_present("dw_load", exp.column("dw_load")),
        if_present("dw_generation", exp.column("dw_generation")),
    ]
    named = [exp.alias_(value, f"m{index}") for index, value in enumerate(values)]
    groups = [exp.column(name) for name in ("dw_minute", "dw_load", "dw_generation") if name in present]
    by_batch = exp.select(*named).from_(marked.subquery("dw_rows")).group_by(*groups)
    newest_first = exp.Ordered(this=exp.column("m4"), desc=True, nulls_first=False)
    return by_batch.order_by(newest_first).limit(MOST_BATCHES)


def _batch(values: tuple[Any, ...]) -> Batch | None:
    rows, wrong, deleted, first, last, original, load_id, generation = values
    started_at, ended_at = read_time(first), read_time(last)
    if started_at is None or ended_at is None:
        return None
    is_whole_day = load_id is None and started_at == ended_at and ended_at.time() == time()
    return Batch(
        started_at,
        ended_at,
        int(rows),
        int(wrong),
        int(deleted or 0),
        load_id=None if load_id is None else str(load_id),
        generation=None if generation is None else str(generation),
        newest_original=read_time(original),
        is_one_load=not is_whole_day,
    )
