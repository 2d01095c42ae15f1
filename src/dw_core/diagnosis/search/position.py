"""Where a search has got to, and how it crosses from a stored table into whatever makes that table."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from dw_core.diagnosis.rules.leads import MATERIAL, Lead
from dw_core.diagnosis.search.probe import Probe
from dw_core.incidents.diagnosis import Finding
from dw_core.sql.fragments import output
from dw_core.sql.query_node import Conditions, QueryNode, Untraceable, column_names


@dataclass(frozen=True)
class Position:
    rows: QueryNode
    columns: tuple[str, ...]
    keep: Conditions = ()
    """What a row here must meet to reach the failed table."""
    weight: float = 0.0
    """How many of the failed table's wrong rows come through here."""
    path: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """Each node on the way here, with its names for the columns. The last is this one."""

    def to(self, rows: QueryNode, columns: Sequence[str], keep: Conditions, weight: float) -> Position:
        names = tuple(map(rows.spelt, columns))
        is_new = not self.path or self.path[-1][0] != rows.owner
        if is_new and any(table == rows.owner for table, _ in self.path):
            raise Untraceable(f"The lineage of {rows.owner} leads back to itself.")
        return Position(
            rows, tuple(columns), keep, weight, (*self.path, (rows.owner, names)) if is_new else self.path
        )

    @property
    def names(self) -> tuple[str, ...]:
        """The columns as this node's readers know them."""
        return self.path[-1][1]


def start(probe: Probe, table: str, columns: Sequence[str], keep: Conditions = ()) -> Position:
    rows = probe.steps.stored(table)
    found = [rows.find(column) for column in columns]
    if None in found:
        raise Untraceable(f"{table} has no column {columns[found.index(None)]}.")
    return Position(rows, ()).to(rows, [*filter(None, found)], keep, 0)


def follow(
    probe: Probe,
    first: Iterable[Position | Lead],
    step: Callable[[Position], Iterable[Position | Lead]],
    excess: float,
) -> list[Lead]:
    """Take steps until every wrong row is put down to a lead. Ways that end in one place share theirs."""
    leads: dict[str, Lead] = {}
    waiting = list(first)
    for at in waiting:
        if isinstance(at, Lead):
            known = leads.get(at.label)
            leads[at.label] = replace(known, weight=known.weight + at.weight) if known else at
        elif at.weight < MATERIAL * excess / 2:
            waiting.append(
                Lead(at.weight, f"too few to be the cause, and followed to {at.rows.owner}.{at.names[0]}")
            )
        else:
            try:
                waiting += list(step(at))
            except Untraceable as reason:
                probe.ruled_out.append(str(reason))
                waiting.append(Lead(at.weight, f"followed as far as {at.rows.owner}"))
    return list(leads.values())


def behind(probe: Probe, at: Position) -> Position | None:
    """The last step of a stored table's SQL; or, with no SQL, the one parent that has the same columns."""
    rows = probe.steps.built(at.rows.owner)
    if rows is None:
        parents = [probe.steps.stored(parent) for parent in probe.tables_read(at.rows.owner)]
        alike = [parent for parent in parents if set(at.columns) <= set(parent.columns)]
        if len(alike) != 1:
            if parents:
                raise Untraceable(f"No SQL is known for {at.rows.owner}, so its parents were not measured.")
            return None
        (rows,) = alike
    if lacking := [column for column in at.columns if column not in rows.columns]:
        raise Untraceable(f"The SQL of {at.rows.owner} does not show where {lacking[0]} comes from.")
    keep = tuple(c for c in at.keep if set(column_names([c])) <= set(rows.columns))
    return at.to(rows, at.columns, keep, at.weight)


def is_view_of(at: Position, further: Position) -> bool:
    """A view holds just what its SQL gives, so the two need no comparing."""
    return at.rows.is_view and not further.rows.stored


def not_rebuilt(probe: Probe, at: Position, fault: str, query: exp.Select) -> Finding:
    table = at.rows.owner
    why = (
        "It keeps rows from earlier runs."
        if probe.keeps_rows(table)
        else "It was not rebuilt since they changed."
    )
    summary = f"{table} holds {fault} that its SQL does not give on today's inputs. {why}"
    return Finding(
        "not_rebuilt", table, summary, (), probe.text(query), at.names[0] if len(at.names) == 1 else None
    )


def row_count(rows: QueryNode, keep: Conditions = ()) -> exp.Select:
    return output(rows, keep).select(exp.alias_(exp.Count(this=exp.Star()), "row_count"))


def title(probe: Probe, table: str) -> str:
    node = probe.graph.nodes.get(table)
    return f"the {node.kind} {table}" if node and node.kind in ("source", "seed") else table
