"""Remedies for a join that finds no match."""

from __future__ import annotations

from dw_core.incidents.diagnosis import Finding, Join
from dw_core.lineage.dbt_project import DbtNode
from dw_core.repairs.edits.duplicate_rows import DuplicateRows
from dw_core.repairs.edits.filters import remove_filter
from dw_core.repairs.edits.seeds import add_rows
from dw_core.repairs.edits.text import FILL_IN, UnsafeEdit
from dw_core.repairs.plan.data_tests import suggest_null_test, suggest_relationship
from dw_core.repairs.plan.drafts import PlanDraft, seed_delimiter
from dw_core.words import count


def mend_missing_keys(draft: PlanDraft, finding: Finding, join: Join) -> None:
    """Have the keys added where the lookup's rows come from: in a seed, a model or a source."""
    root = join.root or join.lookup
    node = draft.node(root)
    keys = count(join.missing_count, "missing key")
    cured = None
    if node is None or node.source_name:
        draft.tell_upstream(root, finding, f"load {keys}, before the rebuild is approved.")
    elif node.resource_type == "seed":
        _add_to_seed(draft, finding, join, root, node)
        cured = finding.rows
    else:
        text = f"Make {node.name} cover {keys}, which the query lists."
        draft.ask(root, text, also_watch=finding.table, query=finding.query)
    suggest_null_test(draft, finding, cured=cured)
    suggest_relationship(draft, finding, join)


def mend_filtered_keys(draft: PlanDraft, finding: Finding, join: Join) -> None:
    """Take out the filters that keep keys from matching, if nothing else relies on them."""
    table = join.filter_table or finding.table
    place = "the WHERE of"
    if join.filter_clause == "on" and table == finding.table:
        place = f"the join to {join.alias} in"
    filters = " and ".join(f"`{condition}`" for condition in join.filters) or "the filter"
    text = (
        f"Take {filters} out of {place} {draft.name(table)}, so that "
        f"{count(join.filtered_count, 'key')} can match again."
    )

    def remove_filters(source: str) -> str:
        if not join.filters:
            raise UnsafeEdit("the filter was not found in the SQL")
        _require_no_other_readers(draft, finding, table)
        unfiltered = _require_unique_without_filter(draft, finding, join, table)
        for condition in join.filters:
            source = remove_filter(source, condition, unfiltered.dialect, join.filter_clause)
        return source

    draft.fix(table, text, remove_filters, also_watch=finding.table)
    suggest_null_test(draft, finding, cured=finding.rows)


def _add_to_seed(draft: PlanDraft, finding: Finding, join: Join, table: str, seed: DbtNode) -> None:
    """Put the missing keys in the diff, or only ask for them if their values must stay out of the plan."""
    opening = f"Add rows to {seed.path} for {count(join.missing_count, 'missing key')}"
    if not (draft.incident.policy.propose_keys and join.missing_keys):
        draft.ask(table, f"{opening}, which the query lists.", also_watch=finding.table, query=finding.query)
        return
    keys = sorted(join.missing_keys, key=_natural_order)
    text = f"{opening}, and replace each {FILL_IN} with the right value."
    if join.missing_count > len(keys):
        text += f" Only the commonest {len(keys)} are in the diff: the diagnosis's query lists the rest."

    def add_keys(content: str) -> str:
        return add_rows(content, join.root_keys, keys, seed_delimiter(seed))

    draft.fix(table, text, add_keys, also_watch=finding.table)


def _natural_order(key: tuple[str, ...]) -> list[tuple[int, str]]:
    """A sort key that puts 9 before 10."""
    order = []
    for part in key:
        digits = len(part) if part.isdigit() else 0
        order.append((digits, part))
    return order


def _require_no_other_readers(draft: PlanDraft, finding: Finding, table: str) -> None:
    """Raise UnsafeEdit if the filtered rows also reach a model that does not lead to the join."""
    from_filter = {table, *draft.graph.downstream(table)}
    on_the_way = from_filter & set(draft.graph.upstream(finding.table))
    readers: set[str] = set()
    for model in on_the_way:
        readers.update(draft.graph.children(model))
    others = readers - on_the_way - {finding.table}
    if others:
        raise UnsafeEdit(f"{draft.name(min(others))} reads the filtered rows too, and may rely on the filter")


def _require_unique_without_filter(
    draft: PlanDraft, finding: Finding, join: Join, table: str
) -> DuplicateRows:
    """Measure the lookup's rows before the filter. Raises UnsafeEdit unless each key has one row."""
    measured = None
    if table == finding.table and join.lookup and join.lookup_keys:
        measured = draft.measures.duplicates(join.lookup, join.lookup_keys)
    # The filter lies above the lookup, or the lookup is ephemeral and has no table to measure.
    if measured is None and join.root and join.root_keys:
        measured = draft.measures.duplicates(join.root, join.root_keys)
    if measured is None:
        raise UnsafeEdit("it could not be measured whether the join would then repeat rows")
    if measured.surplus:
        raise UnsafeEdit(
            f"the filter also picks one of several rows for {count(measured.keys, 'key')}, so the join would "
            "then repeat rows. Keep one row per key, preferring those that pass the filter"
        )
    return measured
