"""A lost or retyped column: the ancestor that changed, and what depends on the column."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from sqlglot import exp

from dw_core.checks.inputs import Column
from dw_core.diagnosis.rules.history import BuildHistory
from dw_core.diagnosis.search.position import title
from dw_core.diagnosis.search.probe import OverBudget, Probe
from dw_core.incidents.diagnosis import Finding
from dw_core.lineage.columns import ROWS, ColumnLineage, ColumnRef
from dw_core.sql.fragments import output
from dw_core.sql.query_graph import QueryGraph, Shape
from dw_core.sql.query_node import Untraceable, passage
from dw_core.words import listed

MOST_COLUMNS = 10
MOST_DEPENDENTS = 200


def find_schema_changes(probe: Probe, table: str, detail: str, past: BuildHistory) -> Iterator[Finding]:
    """`detail` is the check's own account, which leaves out the columns that the user ignores."""
    changed = [c for c in past.columns(table) if _type(probe, table, c.name) != c.type and c.name in detail]
    if not changed:
        raise Untraceable(f"{table} has its accepted columns now.")
    for before in changed[:MOST_COLUMNS]:
        now = _type(probe, table, before.name)
        try:
            origin, why = (_retyped if now else _lost)(probe, ColumnRef(table, before.name), past)
        except Untraceable as reason:
            probe.ruled_out.append(str(reason))
            continue
        dependents = _dependents(probe, origin, is_lost=not now)
        change = f"was {before.type} and is now {now}" if now else "is gone"
        evidence = (f"What depends on it: {listed(dependents)}.",) if dependents else ()
        rows = probe.steps.stored(origin.table if probe.graph.nodes[origin.table].relation else table)
        yield Finding(
            "schema",
            origin.table,
            f"{table}.{before.name} {change}, as {why}.",
            evidence,
            probe.text(output(rows).select("*").limit(0)),
            origin.column,
            failed_column=before.name,
            dependents=dependents,
        )


def _lost(probe: Probe, place: ColumnRef, past: BuildHistory) -> tuple[ColumnRef, str]:
    """A model that named a lost column would not build, so on the way here it has kept its name."""
    lacking = [place.table]
    for table in lacking:
        for parent in probe.graph.parents(table):
            is_table = probe.graph.nodes[parent].relation
            if parent not in lacking and not (is_table and _type(probe, parent, place.column)):
                lacking.append(parent)
    had = [t for t in lacking if _recorded(past, t, place.column)]
    first = [t for t in had if not set(had).intersection(probe.graph.upstream(t))]
    if len(first) == 1 and not probe.graph.parents(first[0]):
        new = {c.name for c in probe.relation(first[0]).columns} - {c.name for c in past.columns(first[0])}
        gained = f" and gained {listed(sorted(new))}" if new else ""
        return ColumnRef(first[0], place.column), f"{title(probe, first[0])} has lost it{gained}"
    edited = [table for table in lacking if table in past.edited]
    if len(edited) > 1:  # Then the one that reads the column and does not pass it on.
        edited = [t for t in edited if any(_type(probe, p, place.column) for p in probe.tables_read(t))]
    if len(edited) == 1:
        return ColumnRef(edited[0], place.column), f"{edited[0]} has been edited and no longer selects it"
    raise Untraceable(f"No one source or edited model upstream is known to have had {place.column}.")


def _retyped(probe: Probe, place: ColumnRef, past: BuildHistory) -> tuple[ColumnRef, str]:
    way = [place]
    while built := probe.steps.built(way[-1].table):
        rows, column = list(passage(built, built.find(way[-1].column) or way[-1].column))[-1]
        if not rows.stored:
            if not rows.branches and isinstance(rows.formula(column), exp.Cast):
                if rows.owner in past.edited:
                    return ColumnRef(rows.owner, way[-1].column), f"{rows.owner} has been edited and casts it"
                return _only_edit(way, past, place)
            way += list(ColumnLineage(probe.steps).upstream(way[-1]))[1:]
            break
        way.append(ColumnRef(rows.owner, rows.spelt(column)))
    for above in reversed(way[1:] if probe.graph.parents(place.table) else way):
        before, now = _recorded(past, above.table, above.column), _type(probe, above.table, above.column)
        if before and now and before.type != now and not probe.graph.parents(above.table):
            return above, f"{above.column} in {title(probe, above.table)} went from {before.type} to {now}"
    return _only_edit(way, past, place)


def _only_edit(way: list[ColumnRef], past: BuildHistory, place: ColumnRef) -> tuple[ColumnRef, str]:
    edited = {above.table: above for above in way if above.table in past.edited}
    if len(edited) != 1:
        raise Untraceable(f"No one source or edited model upstream explains the type of {place.column}.")
    (above,) = edited.values()
    return above, f"{above.table} has been edited, and nothing else that it comes from has changed"


def _dependents(probe: Probe, origin: ColumnRef, is_lost: bool) -> tuple[str, ...]:
    reached = set(probe.graph.downstream(origin.table))

    def as_it_was(table: str) -> Shape:
        shape = probe.shape(table)
        built = steps.built(table) if table in reached else None
        had_it = table == origin.table or (built and built.find(origin.column))
        lacks_it = origin.column.lower() not in map(str.lower, shape.columns)
        return replace(shape, columns=(*shape.columns, origin.column)) if had_it and lacks_it else shape

    steps = QueryGraph(probe.graph, probe.steps.dialect, as_it_was, probe.query) if is_lost else probe.steps
    with suppress(OverBudget):
        found = list(ColumnLineage(steps).downstream(origin))[1 : MOST_DEPENDENTS + 1]
        return tuple(f"the rows of {p.table}" if p.column == ROWS else str(p) for p in found)
    return ()


def _type(probe: Probe, table: str, column: str) -> str | None:
    types = {c.name: c.type for c in probe.relation(table).columns}
    return types.get(column) or next((t for name, t in types.items() if name.lower() == column.lower()), None)


def _recorded(past: BuildHistory, table: str, column: str) -> Column | None:
    return next((c for c in past.columns(table) if c.name.lower() == column.lower()), None)
