"""The findings about a stage or a source that has been blamed for lost or extra rows."""

from __future__ import annotations

from sqlglot import exp

from dw_core.diagnosis.rules.history import BuildHistory, CountChange
from dw_core.diagnosis.rules.row_flow import RowFlow, RowSource, Stage
from dw_core.diagnosis.search.duplicate_counts import surplus_in
from dw_core.diagnosis.search.duplicates import find_duplicates, find_fan_out
from dw_core.diagnosis.search.nulls import find_rows_dropped_by_join
from dw_core.diagnosis.search.probe import Probe
from dw_core.errors import log_handled
from dw_core.incidents.diagnosis import Finding, Kind
from dw_core.sql.expressions import Conditions, columns_in, count_star, count_where
from dw_core.sql.fragments import from_inputs, row_count_query
from dw_core.sql.joins import lookup_join
from dw_core.sql.query_node import QueryNode, Untraceable, column_origin
from dw_core.words import count

_SURPLUS_TOLERANCE = 0.2
"""How far a likely key's surplus may be from a source's extra rows, as a share of those, to explain them."""


def stage_findings(
    probe: Probe, stage: Stage, history: BuildHistory, change: float, list_keys: bool
) -> list[Finding]:
    """Explain a stage that has moved the failed table by `change` rows. A join is looked into further."""
    node = stage.node
    rows = abs(stage.after - stage.before)
    if stage.is_build:
        is_snapshot = probe.graph.nodes[node.model].kind == "snapshot"
        if is_snapshot and stage.effect > 0:  # It keeps a row for each version, by design.
            return []
        reason = "it is older than" if stage.kind == "build" else "its incremental runs have not kept up with"
        summary = f"{describe_stage(probe, stage)}: {reason} its inputs."
        query = probe.owner_query(row_count_query(node, stage.scope))
        return [Finding("not_rebuilt", node.model, summary, query=query, rows=rows)]
    if stage.kind == "join" and (findings := _join_findings(probe, stage, history, change, list_keys)):
        return findings
    summary = f"{describe_stage(probe, stage)}."
    query = probe.owner_query(_stage_query(stage))
    return [Finding(_kind_of(change), node.model, summary, query=query, rows=rows)]


def _join_findings(
    probe: Probe, stage: Stage, history: BuildHistory, change: float, list_keys: bool
) -> list[Finding]:
    """Why a join adds or drops rows. Empty if that cannot be told."""
    node = stage.node
    rows = abs(stage.after - stage.before)
    join = lookup_join(node, node.aliases[stage.joins], stage.joins)
    if node.inputs[join.alias] and change > 0:
        return find_fan_out(probe, join, rows, history)
    if not join.keys or join.clause.kind in ("SEMI", "ANTI"):
        return []
    excess = min(rows, abs(change) / (stage.scale or 1))
    return find_rows_dropped_by_join(probe, join, (*stage.scope, *stage.conditions), rows, excess, list_keys)


def _stage_query(stage: Stage) -> exp.Select:
    """The query that shows an owner a join's, a filter's or a merge's effect."""
    if stage.kind == "filter":
        all_rows = exp.alias_(count_star(), "row_count")
        passing_rows = exp.alias_(count_where(exp.and_(*stage.conditions)), "rows_kept")
        return from_inputs(stage.node, stage.scope, joins=stage.joins).select(all_rows, passing_rows)
    if stage.kind == "merge":
        return row_count_query(stage.node, stage.scope)
    return row_count_query(stage.node)  # A join's scope is over the inputs, so it does not fit the output.


def describe_stage(probe: Probe, stage: Stage) -> str:
    """What a stage does to the rows, as a sentence without its full stop."""
    model = stage.node.model
    if stage.is_build:
        stored_rows = _rows_in_scope(stage.after, stage.scope)
        return f"{model} holds {stored_rows} where its SQL gives {stage.before:,} now"
    if stage.kind == "join":
        subject = f"join to {stage.node.aliases[stage.joins]}"
    elif stage.kind == "filter":
        subject = f"filter `{probe.readable(exp.and_(*stage.conditions), stage.node)}`"
    else:
        subject = "merging of rows"
    return f"In {model}, the {subject} turns {_rows_in_scope(stage.before, stage.scope)} into {stage.after:,}"


def source_findings(
    probe: Probe, source: RowSource, change: CountChange, flow: RowFlow, history: BuildHistory
) -> list[Finding]:
    """Explain a source that has moved: as duplicates if its extra rows are that, or else by its count."""
    node = probe.query_graph.stored(source.table)
    likely_key = _likely_key(node)
    if likely_key and change.difference > 0 and not any(map(_removes_duplicates, flow.stages)):
        # With no key declared, a likely one counts if it repeats just as often as there are extra rows.
        try:
            surplus = surplus_in(probe, node, [likely_key])
            if abs(surplus - change.difference) <= _SURPLUS_TOLERANCE * change.difference:
                return find_duplicates(probe, source.table, [likely_key], (), history)
        except Untraceable as reason:
            log_handled()
            probe.ruled_out.append(str(reason))

    which = "extra" if change.difference > 0 else "lost"
    summary = f"The {which} rows begin in {probe.title(source.table)}: it has {describe_source_rows(source)}"
    if change.expected:
        summary += f", where about {change.expected:,.0f} were expected"
    query = probe.owner_query(row_count_query(node, source.scope))
    rows = round(abs(change.difference)) or None
    return [
        Finding(_kind_of(change.difference), source.table, f"{summary}.", (change.basis,), query, rows=rows)
    ]


def describe_source_rows(source: RowSource) -> str:
    """How many rows a source has, for a sentence."""
    return _rows_in_scope(source.rows, source.scope)


def _rows_in_scope(rows: int, scope: Conditions) -> str:
    if scope:
        return f"{count(rows, 'row')} among those checked"
    return count(rows, "row")


def _kind_of(change: float) -> Kind:
    return "rows_added" if change > 0 else "rows_lost"


def _likely_key(table: QueryNode) -> str | None:
    """The column called `id`, or else the first column if its name ends in `id` or `key`."""
    if column := table.find("id"):
        return column
    if table.columns and table.columns[0].lower().endswith(("id", "key")):
        return table.columns[0]
    return None


def _removes_duplicates(stage: Stage) -> bool:
    """Whether a stage picks one row of several, so that duplicates may be usual in its source."""
    node = stage.node
    if stage.kind == "merge":
        return bool(node.clause("qualify") or node.clause("distinct"))
    if stage.kind == "filter":  # Such as `where row_number = 1`.
        return any(_is_window_result(node, column) for column in columns_in(stage.conditions))
    return False


def _is_window_result(node: QueryNode, column: exp.Column) -> bool:
    """Whether a column that a SELECT reads was computed by a window function in the same model."""
    source = node.inputs.get(column.table)
    if source is None:
        return False
    origin, name = column_origin(source, column.name)
    if origin.is_stored or origin.branches or name not in origin.columns:
        return False
    return origin.formula(name).find(exp.Window) is not None
