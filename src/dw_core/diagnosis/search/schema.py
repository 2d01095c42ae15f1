"""A lost or retyped column: the ancestor that changed, and what depends on the column."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from sqlglot import exp

from dw_core.checks.inputs import Column
from dw_core.diagnosis.rules.history import BuildHistory
from dw_core.diagnosis.rules.symptoms import SchemaChange
from dw_core.diagnosis.search.probe import OverBudget, Probe
from dw_core.errors import log_handled
from dw_core.incidents.diagnosis import Finding
from dw_core.lineage.column_sources import ROWS
from dw_core.lineage.columns import ColumnLineage, ColumnRef
from dw_core.lineage.resolver import LineageResolver
from dw_core.sql.fragments import from_output
from dw_core.sql.query_graph import QueryGraph, StoredTable
from dw_core.sql.query_node import Untraceable, column_origin
from dw_core.words import listed

MOST_COLUMNS = 10
MOST_DEPENDENTS = 200


class _Cause(NamedTuple):
    """The column where a change began, and a clause that says what happened to it."""

    origin: ColumnRef
    reason: str


def find_schema_changes(probe: Probe, symptom: SchemaChange, history: BuildHistory) -> Iterator[Finding]:
    """A finding for each column that is gone or retyped, and whose cause can be told."""
    table = symptom.table
    changed = []
    for before in history.columns(table):
        if _type_now(probe, table, before.name) != before.type and before.name in symptom.detail:
            changed.append(before)
    if not changed:
        raise Untraceable(f"{table} has its accepted columns now.")

    for before in changed[:MOST_COLUMNS]:
        failed = ColumnRef(table, before.name)
        new_type = _type_now(probe, table, before.name)
        try:
            if new_type:
                cause = _cause_of_new_type(probe, failed, history)
            else:
                cause = _cause_of_loss(probe, failed, history)
        except Untraceable as reason:
            log_handled()
            probe.ruled_out.append(str(reason))
        else:
            yield _finding(probe, failed, before.type, new_type, cause)


def _finding(probe: Probe, failed: ColumnRef, old_type: str, new_type: str | None, cause: _Cause) -> Finding:
    origin = cause.origin
    dependents = _dependents(probe, origin, is_lost=not new_type)
    evidence = (f"What depends on it: {listed(dependents)}.",) if dependents else ()
    change = f"was {old_type} and is now {new_type}" if new_type else "is gone"
    # An ephemeral model has no table whose columns could be shown.
    shown_table = origin.table if probe.graph.nodes[origin.table].relation else failed.table
    columns_query = from_output(probe.query_graph.stored(shown_table)).select("*").limit(0)
    return Finding(
        "schema",
        origin.table,
        f"{failed} {change}, as {cause.reason}.",
        evidence,
        probe.owner_query(columns_query),
        column=origin.column,
        failed_column=failed.column,
        dependents=dependents,
    )


def _cause_of_loss(probe: Probe, failed: ColumnRef, history: BuildHistory) -> _Cause:
    """The one source that had the column and lacks it now, or else the one edited model that lacks it."""
    column = failed.column
    lacking = _nodes_lacking(probe, failed)
    had_it = [table for table in lacking if _recorded_column(history, table, column)]
    furthest = [table for table in had_it if set(had_it).isdisjoint(probe.graph.upstream(table))]
    if len(furthest) == 1 and not probe.graph.parents(furthest[0]):
        return _source_lost_column(probe, ColumnRef(furthest[0], column), history)

    edited = [table for table in lacking if table in history.edited]
    if len(edited) > 1:  # Then the one that reads the column and does not pass it on.
        edited = [table for table in edited if _has_parent_with(probe, table, column)]
    if len(edited) == 1:
        return _Cause(ColumnRef(edited[0], column), f"{edited[0]} has been edited and no longer selects it")
    raise Untraceable(f"No one source or edited model upstream is known to have had {column}.")


def _nodes_lacking(probe: Probe, failed: ColumnRef) -> list[str]:
    """The failed table, and its ancestors as far up as they lack a column of the same name.

    A model that named a lost column would not build, so on the way here the column has kept its name.
    """
    lacking = [failed.table]
    queue = deque(lacking)
    while queue:
        for parent in probe.graph.parents(queue.popleft()):
            if parent in lacking:
                continue
            if not probe.graph.nodes[parent].relation or not _type_now(probe, parent, failed.column):
                lacking.append(parent)
                queue.append(parent)
    return lacking


def _source_lost_column(probe: Probe, lost: ColumnRef, history: BuildHistory) -> _Cause:
    """Name any columns that the source has gained too, as one may be the lost one renamed."""
    names_now = {column.name for column in probe.relation(lost.table).columns}
    names_before = {column.name for column in history.columns(lost.table)}
    reason = f"{probe.title(lost.table)} has lost it"
    if gained := names_now - names_before:
        reason += f" and gained {listed(sorted(gained))}"
    return _Cause(lost, reason)


def _has_parent_with(probe: Probe, table: str, column: str) -> bool:
    return any(_type_now(probe, parent, column) for parent in probe.parent_tables(table))


def _cause_of_new_type(probe: Probe, failed: ColumnRef, history: BuildHistory) -> _Cause:
    """An edited cast, or else a source whose column has a new type, or else the one edited model."""
    lineage = [failed]
    while definition := probe.query_graph.definition(lineage[-1].table):
        current = lineage[-1]
        node, name = column_origin(definition, definition.find(current.column) or current.column)
        if node.is_stored:
            source = ColumnRef(node.model, node.spelt(name))
            if source in lineage:  # A model may read its own table.
                break
            lineage.append(source)
        elif node.branches or not isinstance(node.formula(name), exp.Cast):
            # The column is computed here, so any of its inputs may have decided its type.
            _, *inputs = ColumnLineage(probe.graph, probe.query_graph).upstream(current)
            lineage += [ref for ref in inputs if ref.column != ROWS]  # Which rows there are decides no type.
            break
        elif node.model in history.edited:
            return _Cause(ColumnRef(node.model, current.column), f"{node.model} has been edited and casts it")
        else:  # A cast fixes the type, so nothing upstream of it can be the cause.
            return _only_edited_model(lineage, history)
    return _retyped_source(probe, lineage, history) or _only_edited_model(lineage, history)


def _retyped_source(probe: Probe, lineage: list[ColumnRef], history: BuildHistory) -> _Cause | None:
    """The furthest source column in `lineage` whose type has changed. The failed column comes first there."""
    has_parents = probe.graph.parents(lineage[0].table)
    columns = lineage[1:] if has_parents else lineage
    for ref in reversed(columns):
        before = _recorded_column(history, ref.table, ref.column)
        new_type = _type_now(probe, ref.table, ref.column)
        if before and new_type and before.type != new_type and not probe.graph.parents(ref.table):
            return _Cause(
                ref, f"{ref.column} in {probe.title(ref.table)} went from {before.type} to {new_type}"
            )
    return None


def _only_edited_model(lineage: list[ColumnRef], history: BuildHistory) -> _Cause:
    """The one edited model in a failed column's lineage. Raises Untraceable if there are none or several."""
    edited = {ref.table: ref for ref in lineage if ref.table in history.edited}
    if len(edited) != 1:
        raise Untraceable(f"No one source or edited model upstream explains the type of {lineage[0].column}.")
    (origin,) = edited.values()
    return _Cause(origin, f"{origin.table} has been edited, and nothing else that it comes from has changed")


def _dependents(probe: Probe, origin: ColumnRef, is_lost: bool) -> tuple[str, ...]:
    """The columns downstream that are made from `origin`. Empty if the budget runs out first."""
    query_graph = _query_graph_before_loss(probe, origin) if is_lost else probe.query_graph
    try:
        _, *downstream = ColumnLineage(probe.graph, query_graph).downstream(origin)
    except OverBudget:
        log_handled()
        return ()
    names = []
    for ref in downstream[:MOST_DEPENDENTS]:
        names.append(f"the rows of {ref.table}" if ref.column == ROWS else str(ref))
    return tuple(names)


def _query_graph_before_loss(probe: Probe, lost: ColumnRef) -> QueryGraph:
    """A query graph in which the origin, and each model that would then select it, still has the column."""
    downstream = set(probe.graph.downstream(lost.table))

    def describe(table: str) -> StoredTable:
        stored = probe.stored_table(table)
        definition = query_graph.definition(table) if table in downstream else None
        had_it = table == lost.table or (definition and definition.find(lost.column))
        lacks_it = lost.column.lower() not in map(str.lower, stored.columns)
        if had_it and lacks_it:
            return replace(stored, columns=(*stored.columns, lost.column))
        return stored

    query_graph = QueryGraph(
        LineageResolver(probe.graph, describe, probe.model_sql), probe.query_graph.dialect
    )
    return query_graph


def _type_now(probe: Probe, table: str, column: str) -> str | None:
    """A column's type in the warehouse, or None if it is gone. An exact spelling is preferred."""
    types = {known.name: known.type for known in probe.relation(table).columns}
    if types.get(column):
        return types[column]
    for name, column_type in types.items():
        if name.lower() == column.lower():
            return column_type
    return None


def _recorded_column(history: BuildHistory, table: str, name: str) -> Column | None:
    """A column as it was before the failure, if that is on record."""
    for column in history.columns(table):
        if column.name.lower() == name.lower():
            return column
    return None
