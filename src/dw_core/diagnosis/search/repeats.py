"""Measuring a repeated key in one place."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from sqlglot import exp

from dw_core.diagnosis.search.position import Position, title
from dw_core.diagnosis.search.probe import Probe
from dw_core.incidents.diagnosis import Duplicates, Finding
from dw_core.sql.fragments import all_present, is_null, key_counts, output
from dw_core.sql.query_node import Conditions, QueryNode, Untraceable, own
from dw_core.words import count, listed

MOST_COMPARED = 150
"""In a wider table, copies are not compared column by column."""


def surplus(probe: Probe, frame: exp.Select, about: QueryNode, keys: Sequence[exp.Expr]) -> int:
    """Rows beyond the first of each key. A row with a NULL in the key is no duplicate."""
    grouped = key_counts(frame, keys, [f"k{i}" for i in range(len(keys))]).subquery("dw_keys")
    (found,) = probe.values(exp.Select().from_(grouped), about, exp.Sum(this=exp.column("copies") - 1))
    return int(found or 0)


def surplus_at(probe: Probe, at: Position) -> int:
    return surplus(probe, output(at.rows, at.keep), at.rows, [own(column) for column in at.columns])


def current_rows(probe: Probe, table: str) -> Conditions:
    """What picks the latest version of each row, if the table is a snapshot."""
    node = probe.dbt.nodes.get(table)
    if node is None or node.materialized != "snapshot":
        return ()
    name = (node.config.get("snapshot_meta_column_names") or {}).get("dbt_valid_to") or "dbt_valid_to"
    if not (column := probe.steps.stored(table).find(name)):
        return ()
    if mark := node.config.get("dbt_valid_to_current"):
        return (is_null(own(column)).or_(own(column).eq(probe.warehouse.parse_expression(mark))),)
    return (is_null(own(column)),)


def repeated(frame: exp.Select, keys: Sequence[exp.Expr], names: Sequence[str]) -> exp.Select:
    more = exp.Count(this=exp.Star()) > 1
    return key_counts(frame, keys, names).having(more).order_by(exp.column("copies").desc())


def repeated_at(at: Position) -> exp.Select:
    return repeated(output(at.rows), [own(column) for column in at.columns], at.columns)


def duplicates_in(probe: Probe, at: Position) -> Duplicates:
    """In the whole of the node's table, if it has one."""
    rows, columns = at.rows, at.columns
    if not rows.stored and probe.graph.nodes[rows.owner].relation:
        rows = probe.steps.stored(rows.owner)
        columns = tuple(rows.find(name) or name for name in at.names)
    (total,) = probe.counts(output(rows), rows)
    extra = surplus(probe, output(rows), rows, [own(column) for column in columns])
    return Duplicates(at.names, total, extra, path=at.path[-2::-1])


def source_duplicates(probe: Probe, at: Position) -> Finding:
    table, found = at.rows.owner, duplicates_in(probe, at)
    found = replace(found, in_scope=surplus_at(probe, at))
    evidence = []
    with suppress(Untraceable):
        found = replace(found, differing=_differing(probe, at))
        differences = f"differ only in {listed(found.differing)}" if found.differing else "are identical"
        evidence.append(f"The copies of a key {differences}.")
    if found.path:
        evidence.append("They are passed on to " + " -> ".join(node for node, _ in found.path) + ".")
    summary = (
        f"The duplicates begin in {title(probe, table)}: {found.surplus:,} of {count(found.rows, 'row')} "
        f"repeat another's {listed(found.key)}."
    )
    if found.in_scope != found.surplus:
        summary += f" Among the rows that pass the filters on the way, {found.in_scope:,} do."
    query = probe.text(repeated_at(at))
    return Finding(
        "source_duplicates", table, summary, tuple(evidence), query, rows=found.surplus, duplicates=found
    )


def _differing(probe: Probe, at: Position) -> tuple[str, ...]:
    relation = probe.relation(at.rows.owner)
    others = [column for column in at.rows.columns if column not in at.columns]
    comparable = {column.name for column in relation.columns if relation.family(column).comparable}
    if len(others) > MOST_COMPARED:
        raise Untraceable(f"{at.rows.owner} is too wide to compare.")
    if not others:
        return ()

    def variants(column: str) -> exp.Expr:
        value: exp.Expr = own(column)
        if at.rows.spelt(column) not in comparable:
            value = probe.warehouse.engine.as_text(value)
        has_null = exp.case().when(exp.Count(this=own(column)) < exp.Count(this=exp.Star()), "1").else_("0")
        return exp.Count(this=exp.Distinct(expressions=[value])) + has_null

    keys = [own(column) for column in at.columns]
    groups = output(at.rows, all_present(keys)).group_by(*keys).having(exp.Count(this=exp.Star()) > 1)
    groups = groups.select(*(exp.alias_(variants(column), f"v{i}") for i, column in enumerate(others)))
    most = (exp.Max(this=exp.column(f"v{i}")) for i in range(len(others)))
    found = probe.values(exp.Select().from_(groups.subquery("dw_keys")), at.rows, *most)
    return tuple(at.rows.spelt(column) for column, n in zip(others, found, strict=True) if n and n > 1)
