"""Which incremental models and snapshots have taken wrong rows in, and so will keep them."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from dw_core.diagnosis.search.probe import OverBudget, Probe
from dw_core.diagnosis.search.repeats import current_rows, surplus
from dw_core.incidents.diagnosis import AffectedIncremental
from dw_core.sql.fragments import output
from dw_core.sql.query_node import Untraceable, own, passage

Key = tuple[str, ...]


def keeping_rows(probe: Probe, origin: str) -> tuple[AffectedIncremental, ...]:
    """All those that the origin reaches, unmeasured."""
    reached = probe.graph.in_build_order((origin, *probe.graph.downstream(origin)))
    return tuple(
        AffectedIncremental(
            table, "snapshot" if probe.dbt.nodes[table].materialized == "snapshot" else "incremental"
        )
        for table in reached
        if probe.keeps_rows(table)
    )


def absorbed_duplicates(probe: Probe, origin: str, key: Key) -> tuple[AffectedIncremental, ...]:
    """Leaves out only those that are shown to be clean, or to be fed by clean tables alone."""
    graph = probe.graph
    keepers = {keeper.table: keeper for keeper in keeping_rows(probe, origin)}
    between = {*keepers, *graph.upstream(*keepers)}.intersection((origin, *graph.downstream(origin)))
    keys = {origin: key} if key else {}
    affected, found = {origin}, []
    for table in graph.in_build_order(between):
        if table != origin and not affected.intersection(graph.parents(table)):
            continue
        keeper, extra = keepers.get(table), None
        with suppress(Untraceable, OverBudget):
            if graph.nodes[table].relation and (carried := keys.get(table) or _carried(probe, table, keys)):
                keys[table] = carried
                extra = _surplus(probe, table, carried)
        # A snapshot may have recorded a copy as a change, which no count of keys would show.
        if extra != 0 or (keeper and keeper.kind == "snapshot"):
            affected.add(table)
            if keeper:
                found.append(AffectedIncremental(table, keeper.kind, keys.get(table, ()), extra))
    return tuple(found)


def _carried(probe: Probe, table: str, keys: Mapping[str, Key]) -> Key:
    """The table's names for the key, if it takes each row's over unchanged."""
    last = probe.steps.built(table)
    if last is None or "*" in last.columns:
        return ()
    names: dict[tuple[str, str], str] = {}
    for column in last.columns:
        *way, (source, name) = passage(last, column)
        if source.stored and not any(step.aggregates for step, _ in way):
            names.setdefault((source.owner, name.lower()), column)
    for parent, key in keys.items():
        if all((parent, column.lower()) in names for column in key):
            return tuple(probe.steps.stored(table).spelt(names[parent, column.lower()]) for column in key)
    return ()


def _surplus(probe: Probe, table: str, key: Key) -> int:
    rows = probe.steps.stored(table)
    keys = [own(rows.find(column) or column) for column in key]
    return surplus(probe, output(rows, current_rows(probe, table)), rows, keys)
