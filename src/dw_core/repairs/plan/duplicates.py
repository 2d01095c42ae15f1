"""Remedies for a repeated key."""

from __future__ import annotations

from sqlglot import exp

from dw_core.incidents.diagnosis import Duplicates, Finding, Join
from dw_core.incidents.plan import Signal, Step
from dw_core.lineage.dbt_project import DbtNode
from dw_core.repairs.edits.cleanup import cleanup_of
from dw_core.repairs.edits.duplicate_rows import DuplicateRows, repeats_query
from dw_core.repairs.edits.guards import add_guard
from dw_core.repairs.edits.seeds import drop_repeats
from dw_core.repairs.plan.data_tests import suggest_unique
from dw_core.repairs.plan.drafts import PlanDraft
from dw_core.words import count


def mend_source_duplicates(draft: PlanDraft, finding: Finding, duplicates: Duplicates) -> None:
    table, key = finding.table, duplicates.key
    copies = draft.measures.copies(table, key)
    found = duplicates.surplus if duplicates.in_scope is None else duplicates.in_scope
    if copies and _repeats_by_design(draft, copies, found):
        request = (
            f"remove the {count(found, 'surplus row')} before the rebuild is approved. No cleanup is "
            f"proposed, as {', '.join(key)} also repeats in rows that the failed check does not cover."
        )
        draft.tell_upstream(table, finding, request)
    else:
        _mend_at_origin(draft, finding, table, key, also="")


def mend_fan_out(draft: PlanDraft, finding: Finding, join: Join) -> None:
    """Rows that differ may all be right, as in a history table. Then the join is at fault, not the data."""
    root, key = (
        (join.root, join.root_keys) if join.root and join.root_keys else (join.lookup, join.lookup_keys)
    )
    behind = {root, join.lookup, *draft.graph.upstream(join.lookup)}
    findings = draft.incident.diagnosis.findings if draft.incident.diagnosis else ()
    if any(
        other.table in behind and other.kind in ("source_duplicates", "model_duplicates", "fan_out")
        for other in findings
        if other != finding
    ):
        return  # The lookup is at fault, and has a remedy of its own.
    # Without `duplicates` the join is on a range, and its lookup repeats keys by design.
    node, at_root = draft.node(root), draft.measures.copies(root, key) if finding.duplicates else None
    is_input = node is None or node.resource_type in ("source", "seed")
    if is_input and at_root and at_root.surplus and not at_root.conflicts:
        _mend_at_origin(draft, finding, root, key, also=finding.table)
        return
    lookup, model = draft.node(join.lookup), draft.name(finding.table)
    copies = draft.measures.copies(join.lookup, join.lookup_keys) if finding.duplicates else None
    keys = ", ".join(join.lookup_keys)
    if lookup and copies and copies.surplus and not copies.conflicts:
        what = f"Make {model} read one row per {keys} from {draft.name(join.lookup)}. {copies.choice}"
        draft.fix(finding.table, what, lambda sql: add_guard(sql, _called(lookup), copies), also=join.lookup)
        suggest_unique(draft, join.lookup, join.lookup_keys, warn=True)
        return
    text = (
        f"The join to {join.alias} in {model} matches several rows, and only the owner knows "
        f"which is right. Remove the wrong rows from {draft.name(root)}, or narrow the join to one row."
    )
    if node and node.source_name:
        # The fix may be made in the warehouse, where no file would show it.
        draft.advise(finding.table, f"{text} Do so before the rebuild is approved.", finding.query)
        draft.tell_upstream(root, finding, f"is more than one row per {', '.join(key)} intended?")
    else:
        draft.ask(finding.table, text, also=root, query=finding.query)
    if finding.duplicates and finding.duplicates.path:
        suggest_unique(draft, *finding.duplicates.path[0])


def _repeats_by_design(draft: PlanDraft, copies: DuplicateRows, found: int) -> bool:
    """`found` counts the repeats within the check's window and the models' filters. A cleanup takes all.

    A table that keeps each day's copy of a row, or several kinds of row per key, must not lose those.
    """
    if copies.surplus <= found or not copies.differing:
        return False
    windowed = any(failure.window for failure in draft.incident.failures)
    return bool(copies.conflicts) or windowed or copies.surplus > 2 * found


def _mend_at_origin(draft: PlanDraft, finding: Finding, table: str, key: tuple[str, ...], also: str) -> None:
    node = draft.node(table)
    if node and node.resource_type == "seed":
        delimiter = str(node.config.get("delimiter") or ",")
        what = f"Leave one row per {', '.join(key)} in {node.path}."
        draft.fix(table, what, lambda text: drop_repeats(text, key, delimiter), also=also)
        suggest_unique(draft, table, key)
        return
    copies = draft.measures.copies(table, key)
    cleans = copies is not None and copies.surplus > 0 and not copies.is_view
    if copies and cleans:
        _clean(draft, table, copies)
    also_remove = "" if cleans else " Remove the repeats before the rebuild is approved."
    draft.tell_upstream(table, finding, f"stop the load from writing a key twice.{also_remove}")
    readers = [
        child
        for child in draft.graph.children(table)
        if (n := draft.node(child)) and n.resource_type == "model"
    ]
    guarded = [reader for reader in readers if node and copies and _guard(draft, reader, node, copies)]
    suggest_unique(draft, table, key, warn=bool(readers) and guarded == readers)


def _clean(draft: PlanDraft, table: str, copies: DuplicateRows) -> None:
    incident = draft.incident
    again = f"_{len(incident.verifications) + 1}" if incident.verifications else ""
    cleanup = cleanup_of(copies, f"inc{incident.number}{again}")
    # A failed table that dbt does not know may be written afresh by the rebuild, which then need not wait.
    needed = draft.node(table) is not None or table not in incident.tables
    text = (
        f"{'Remove' if needed else 'Unless the rebuild replaces the table, remove'} "
        f"{count(copies.surplus, 'surplus row')} from {table}, after saving a copy in {cleanup.saved}. "
        f"{copies.choice}"
    )
    surplus = repeats_query(copies.table(), copies.key, [], copies.dialect)
    query = exp.select(surplus.selects[0]).from_(surplus.args["from_"].this).sql(copies.dialect)
    signals = (Signal("query_is_zero", query),)
    draft.add(
        Step("cleanup", "cleanup", text, draft.owners(table), cleanup.sql, cleanup.undo, needed, signals)
    )


def _guard(draft: PlanDraft, reader: str, parent: DbtNode, copies: DuplicateRows) -> bool:
    what = f"Guard {draft.name(reader)} against a repeat, by reading one row per {', '.join(copies.key)}."
    if copies.order and not copies.conflicts:
        what += " It keeps the first row of a key, so it suits a table whose rows are never corrected."
    return draft.suggest(
        reader, what, lambda node: draft.bench.edit(node, lambda sql: add_guard(sql, _called(parent), copies))
    )


def _called(node: DbtNode) -> tuple[str, ...]:
    return (node.source_name, node.name) if node.source_name else (node.name,)
