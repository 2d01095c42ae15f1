"""Rows that changed segment while the total held."""

from __future__ import annotations

from dataclasses import replace

from sqlglot import exp

from dw_core.diagnosis.rules.history import BuildHistory
from dw_core.diagnosis.rules.segments import NULL_SEGMENT
from dw_core.diagnosis.rules.symptoms import SegmentMove
from dw_core.diagnosis.search.nulls import count_nulls, trace_nulls
from dw_core.diagnosis.search.position import Position, start_in_table, upstream_of_table
from dw_core.diagnosis.search.probe import Probe
from dw_core.errors import log_handled
from dw_core.incidents.diagnosis import Finding
from dw_core.lineage.column_sources import ROWS
from dw_core.lineage.columns import ColumnLineage, ColumnRef
from dw_core.sql.expressions import Conditions, count_star, output_column
from dw_core.sql.fragments import from_inputs, from_output
from dw_core.sql.query_node import Untraceable, column_path


def find_move_to_null(
    probe: Probe, symptom: SegmentMove, scope: Conditions, list_keys: bool
) -> list[Finding]:
    """The causes, if the rows went to NULL or to the default in a COALESCE. Otherwise empty."""
    shift = symptom.shift
    went_to_default = shift.target != NULL_SEGMENT
    try:
        start = start_in_table(probe, symptom.table, [symptom.column], scope)
        at = _without_default(probe, start, shift.target) if went_to_default else start
        if at is None or not shift.target_size:
            return []
        nulls = count_nulls(probe, at)
        excess = nulls * shift.gained / shift.target_size
        findings = trace_nulls(probe, at, nulls, excess, list_keys, symptom.column)
    except Untraceable:
        log_handled()
        return []
    if not went_to_default:
        return findings
    sentence = f"A NULL {symptom.column} is then stored as {shift.target}."
    return [replace(finding, summary=f"{finding.summary} {sentence}") for finding in findings]


def _without_default(probe: Probe, start: Position, default: str) -> Position | None:
    """The column as it would be if its COALESCE did not end in `default`. None if it has no such COALESCE."""
    at = _where_computed(probe, start)
    if at is None:
        return None
    node, column = at.node, at.columns[0]
    formula = node.formula(column)
    if not isinstance(formula, exp.Coalesce) or not formula.expressions:
        return None
    first, *others, last = (argument.copy() for argument in (formula.this, *formula.expressions))
    if not isinstance(last, exp.Literal) or last.name != default:
        return None
    value = exp.Coalesce(this=first, expressions=others) if others else first
    query = from_inputs(node, node.where).select(exp.alias_(value, column, quoted=True))
    without_default = probe.query_graph.add_query("without_default", node.model, query)
    without_default.inputs = node.inputs
    return at.move_to(without_default, at.columns)


def _where_computed(probe: Probe, at: Position) -> Position | None:
    """Follow a column upstream for as long as it is unchanged. None if that leads to a source."""
    while at.node.is_stored:
        upstream = upstream_of_table(probe, at)
        if upstream is None:
            return None
        at = upstream
        for node, column in column_path(upstream.node, upstream.columns[0]):
            at = at.move_to(node, [column])
    return at


def segment_move_finding(probe: Probe, symptom: SegmentMove, history: BuildHistory) -> Finding:
    """The finding that rows changed segment, at the one place that can have changed them if there is one."""
    table, column = symptom.table, symptom.column
    summary = f"Rows of {table} changed {column}, and the total holds: {symptom.shift}."
    origin = ColumnRef(table, column)
    if located := _locate_change(probe, origin, history):
        origin, reason = located
        summary += f" {reason}"
    node = probe.query_graph.stored(table)
    label = output_column(node.find(column) or column)
    rows_per_label = from_output(node).select(label, exp.alias_(count_star(), "row_count")).group_by("1")
    return Finding(
        "segment_moved",
        origin.table,
        summary,
        query=probe.owner_query(rows_per_label),
        column=origin.column,
        segment=symptom.shift.source,
    )


def _locate_change(probe: Probe, failed: ColumnRef, history: BuildHistory) -> tuple[ColumnRef, str] | None:
    """A column's only edited model upstream, or with no edits its only source; and a sentence why."""
    lineage = ColumnLineage(probe.graph, probe.query_graph)
    upstream = lineage.upstream(failed)
    if not history.good or lineage.gaps:
        return None
    edited = {}
    sources = {}
    for ref, inputs in upstream.items():
        if ref.column == ROWS:
            continue
        if ref.table in history.edited:
            edited[ref.table] = ref
        if not inputs and not _is_seed(probe, ref.table):  # A seed that has changed is among the edited.
            sources[ref.table] = ref

    if len(edited) == 1:
        (origin,) = edited.values()
        return origin, f"Of all that it comes from, only {origin.table} has been edited."
    if not edited and len(sources) == 1:
        (origin,) = sources.values()
        if origin != failed:
            return origin, f"It comes from {origin}, and no model or seed on the way has changed."
    return None


def _is_seed(probe: Probe, table: str) -> bool:
    return table in probe.dbt.nodes and probe.dbt.nodes[table].resource_type == "seed"
