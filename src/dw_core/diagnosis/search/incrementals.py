"""Which incremental models and snapshots have taken wrong rows in, and so will keep them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from dw_core.diagnosis.rules.history import Key
from dw_core.diagnosis.search.duplicate_counts import count_surplus, current_version_filter
from dw_core.diagnosis.search.probe import OverBudget, Probe
from dw_core.errors import logged_and_ignored
from dw_core.incidents.diagnosis import AffectedIncremental
from dw_core.lineage.columns import ColumnRef
from dw_core.sql.expressions import output_column
from dw_core.sql.fragments import from_output
from dw_core.sql.query_node import QueryNode, Untraceable, column_path


def incrementals_downstream(probe: Probe, origin: str) -> tuple[AffectedIncremental, ...]:
    """Every incremental model and snapshot from the origin on, in build order. Nothing is measured."""
    incrementals = []
    for table in probe.graph.in_build_order((origin, *probe.graph.downstream(origin))):
        if probe.keeps_rows(table):
            is_snapshot = probe.dbt.nodes[table].materialized == "snapshot"
            incrementals.append(AffectedIncremental(table, "snapshot" if is_snapshot else "incremental"))
    return tuple(incrementals)


def incrementals_with_duplicates(probe: Probe, origin: str, key: Key) -> tuple[AffectedIncremental, ...]:
    """Those that may have taken in the origin's duplicates of `key`, each with its surplus if it has the key.

    Only those are left out that are shown to be clean, or to be fed by clean tables alone.
    """
    graph = probe.graph
    incrementals = {entry.table: entry for entry in incrementals_downstream(probe, origin)}
    on_the_way = {*incrementals, *graph.upstream(*incrementals)} & {origin, *graph.downstream(origin)}
    keys = {origin: key} if key else {}
    may_have_duplicates = {origin}
    affected = []
    for table in graph.in_build_order(on_the_way):
        if table != origin and may_have_duplicates.isdisjoint(graph.parents(table)):
            continue
        surplus = None
        with logged_and_ignored(Untraceable, OverBudget):
            if table_key := _key_in(probe, table, keys):
                keys[table] = table_key
                surplus = _surplus_of_current_rows(probe, table, table_key)
        incremental = incrementals.get(table)
        # A snapshot may have recorded a duplicate as a change, which no count of keys would show.
        is_snapshot = incremental is not None and incremental.kind == "snapshot"
        if surplus == 0 and not is_snapshot:
            continue
        may_have_duplicates.add(table)
        if incremental:
            affected.append(replace(incremental, key=keys.get(table, ()), surplus=surplus))
    return tuple(affected)


def _key_in(probe: Probe, table: str, keys: Mapping[str, Key]) -> Key:
    """The table's names for the key, if it takes that unchanged from one of the tables in `keys`."""
    if not probe.graph.nodes[table].relation:
        return ()
    if table in keys:
        return keys[table]
    definition = probe.query_graph.definition(table)
    if definition is None or "*" in definition.columns:
        return ()
    passed_on = _columns_passed_on(definition)
    for parent, key in keys.items():
        parts = [ColumnRef(parent, column.lower()) for column in key]
        if all(part in passed_on for part in parts):
            stored = probe.query_graph.stored(table)
            return tuple(stored.spelt(passed_on[part]) for part in parts)
    return ()


def _columns_passed_on(definition: QueryNode) -> dict[ColumnRef, str]:
    """A model's name for each stored column (in lower case) that it selects unchanged and ungrouped."""
    names: dict[ColumnRef, str] = {}
    for column in definition.columns:
        *on_the_way, origin = column_path(definition, column)
        is_grouped = any(node.aggregates for node, _ in on_the_way)
        if origin.node.is_stored and not is_grouped:
            names.setdefault(ColumnRef(origin.node.model, origin.name.lower()), column)
    return names


def _surplus_of_current_rows(probe: Probe, table: str, key: Key) -> int:
    node = probe.query_graph.stored(table)
    keys = [output_column(node.find(column) or column) for column in key]
    return count_surplus(probe, from_output(node, current_version_filter(probe, table)), node, keys)
