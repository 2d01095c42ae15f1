"""Following changed columns and rows to the tables, consumers and owners that they reach."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from dw_core.lineage.column_sources import ROWS, stored_sources
from dw_core.review.consumers import CHECKS, Consumer
from dw_core.review.findings import Change, Reached
from dw_core.review.models import Models
from dw_core.review.reads import reads_of
from dw_core.sql.query_node import NodeColumn, QueryNode

_SEMANTIC = ("semantic_model", "metric", "saved_query")


def reached_by(
    changes: Sequence[Change], base: Models, head: Models, consumers: Mapping[str, Sequence[Consumer]]
) -> list[Reached]:
    """Tables in build order, then consumers. A changed table is listed only if another change reaches it."""
    differing: dict[str, set[str]] = {}
    for change in changes:
        columns = {*change.altered, *change.removed, *change.retyped}
        if change.rows_may_differ or change.kind == "removed":
            columns = {ROWS}
        if columns:
            differing[change.id] = columns
    broken = {each.reader for change in changes for each in change.breaks if each.reader != change.id}

    side, reached = head.side, {}
    for uid in side.graph.in_build_order({*differing, *broken, *side.graph.downstream(*differing, *broken)}):
        kind = side.entries.all.get(uid, {}).get("resource_type")
        if kind not in _SEMANTIC and uid not in side.tables:
            continue
        columns = {ROWS} if uid in broken else _inherited(uid, differing, base, head)
        if columns:
            differing[uid] = differing.get(uid, set()) | columns
            named = () if ROWS in columns else tuple(sorted(columns))
            reached[uid] = Reached(uid, str(kind), side.entries.owners(side.entry(uid)), named)

    for table, columns in differing.items():
        for consumer in consumers.get(table, ()):
            if ROWS in columns or any(map(consumer.uses, columns)):
                reached |= {each.id: each for each in (consumer.reader, *consumer.below)}
    reached.pop(CHECKS, None)
    return list(reached.values())


def _inherited(uid: str, differing: Mapping[str, set[str]], base: Models, head: Models) -> set[str]:
    """The columns of a node that differ because its parents' do. With unreadable SQL, all may."""
    above = {parent: differing[parent] for parent in head.side.graph.parents(uid) if parent in differing}
    if not above:
        return set()
    if uid not in head.side.tables or any(ROWS in columns for columns in above.values()):
        return {ROWS}
    definition = head.definition(uid)
    if definition is None or head.side.tables[uid].resource_type == "snapshot":
        return {ROWS}

    def is_reached(models: Models, node: QueryNode, name: str) -> bool:
        sources = stored_sources(models.graph, NodeColumn(node, name))
        return any(source.name.lower() in above.get(source.node.model, ()) for source in sources)

    later = head.definition(uid, later_runs=True)
    if is_reached(head, definition, ROWS) or (later and is_reached(head, later, ROWS)):
        return {ROWS}
    names = {*definition.columns, *head.columns(uid).names} - {"*"}
    if "*" in definition.columns:
        names.update(*above.values())
    found = {name.lower() for name in names if is_reached(head, definition, name)}
    if before := base.definition(uid):  # What a `*` no longer passes on.
        gone = set(base.columns(uid).names) - names
        found |= {name.lower() for name in gone if is_reached(base, before, name)}
    is_read = any(name in above.get(table, ()) for table, name in reads_of(head, uid).columns)
    # Lineage does not see every use, such as a join's key that only multiplies rows.
    return found or ({ROWS} if is_read and definition.joins else set())
