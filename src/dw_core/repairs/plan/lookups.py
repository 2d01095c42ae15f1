"""Remedies for a join that finds no match."""

from __future__ import annotations

from functools import reduce

from dw_core.incidents.diagnosis import Finding, Join
from dw_core.repairs.edits.filters import remove_filter
from dw_core.repairs.edits.seeds import add_rows
from dw_core.repairs.edits.text import FILL_IN, UnsafeEdit
from dw_core.repairs.plan.data_tests import suggest_null_test, suggest_relationship
from dw_core.repairs.plan.drafts import PlanDraft
from dw_core.words import count


def mend_missing_keys(draft: PlanDraft, finding: Finding, join: Join) -> None:
    root = join.root or join.lookup
    node, keys = draft.node(root), count(join.missing_count, "missing key")
    is_seed = node is not None and node.resource_type == "seed"
    listed = join.missing_keys if draft.incident.policy.propose_keys else ()
    if node and is_seed and listed:
        what = f"Add rows to {node.path} for {keys}, and replace each {FILL_IN} with the right value."
        if join.missing_count > len(listed):
            what += (
                f" Only the commonest {len(listed)} are in the diff: the diagnosis's query lists the rest."
            )
        delimiter = str(node.config.get("delimiter") or ",")
        ordered = sorted(
            listed, key=lambda key: [(len(part), part) if part.isdigit() else (0, part) for part in key]
        )
        draft.fix(
            root, what, lambda text: add_rows(text, join.root_keys, ordered, delimiter), also=finding.table
        )
    elif node and is_seed:
        text = f"Add rows to {node.path} for {keys}, which the query lists."
        draft.ask(root, text, also=finding.table, query=finding.query)
    elif node and not node.source_name:
        text = f"Make {node.name} cover {keys}, which the query lists."
        draft.ask(root, text, also=finding.table, query=finding.query)
    else:
        draft.tell_upstream(root, finding, f"load {keys}, before the rebuild is approved.")
    suggest_null_test(draft, finding, cured=finding.rows if is_seed else None)
    suggest_relationship(draft, finding, join)


def mend_filtered_keys(draft: PlanDraft, finding: Finding, join: Join) -> None:
    table = join.filter_table or finding.table
    where = (
        f"the join to {join.alias} in"
        if join.filter_clause == "on" and table == finding.table
        else "the WHERE of"
    )
    filters = " and ".join(f"`{condition}`" for condition in join.filters) or "the filter"
    what = (
        f"Take {filters} out of {where} {draft.name(table)}, so that "
        f"{count(join.filtered_count, 'key')} can match again."
    )

    def change(source: str) -> str:
        dialect = _require_harmless(draft, finding, join, table)
        return reduce(lambda sql, f: remove_filter(sql, f, dialect, join.filter_clause), join.filters, source)

    draft.fix(table, what, change, also=finding.table)
    suggest_null_test(draft, finding, cured=finding.rows)


def _require_harmless(draft: PlanDraft, finding: Finding, join: Join, table: str) -> str:
    """Returns the warehouse's dialect."""
    if not join.filters:
        raise UnsafeEdit("the filter was not found in the SQL")
    on_the_way = {table, *draft.graph.downstream(table)} & set(draft.graph.upstream(finding.table))
    readers = {child for model in on_the_way for child in draft.graph.children(model)}
    if others := sorted(readers - on_the_way - {finding.table}):
        raise UnsafeEdit(f"{draft.name(others[0])} reads the filtered rows too, and may rely on the filter")
    unfiltered, key = (
        (join.lookup, join.lookup_keys) if table == finding.table else (join.root, join.root_keys)
    )
    copies = draft.measures.copies(unfiltered, key) if unfiltered and key else None
    if copies is None and join.root and join.root_keys:  # An ephemeral lookup has no table to measure.
        copies = draft.measures.copies(join.root, join.root_keys)
    if copies is None:
        raise UnsafeEdit("it could not be measured whether the join would then repeat rows")
    if copies.surplus:
        raise UnsafeEdit(
            f"the filter also picks one of several rows for {count(copies.keys, 'key')}, so the join would "
            "then repeat rows. Keep one row per key, preferring those that pass the filter"
        )
    return copies.dialect
