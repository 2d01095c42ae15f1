"""Remedies for a repeated key."""

from __future__ import annotations

from dw_core.incidents.diagnosis import Duplicates, Finding, Join
from dw_core.incidents.plan import Signal, Step
from dw_core.lineage.dbt_project import DbtNode
from dw_core.repairs.edits.cleanup import cleanup_of
from dw_core.repairs.edits.duplicate_rows import DuplicateRows, surplus_query
from dw_core.repairs.edits.guards import add_guard
from dw_core.repairs.edits.seeds import drop_repeats
from dw_core.repairs.plan.data_tests import suggest_unique
from dw_core.repairs.plan.drafts import PlanDraft, seed_delimiter
from dw_core.sql.bounds import readable_bound
from dw_core.words import count

_DUPLICATE_KINDS = ("source_duplicates", "model_duplicates", "fan_out")


def mend_source_duplicates(draft: PlanDraft, finding: Finding, duplicates: Duplicates) -> None:
    """Clean a source or seed that repeats its key, unless it does so by design in other rows."""
    table, key = finding.table, duplicates.key
    measured = draft.measures.duplicates(table, key)
    in_scope = duplicates.surplus if duplicates.in_scope is None else duplicates.in_scope
    if measured and _repeats_by_design(draft, measured, in_scope):
        action = (
            f"remove the {count(in_scope, 'surplus row')} before the rebuild is approved. No cleanup is "
            f"proposed, as {', '.join(key)} also repeats in rows that the failed check does not cover."
        )
        draft.tell_upstream(table, finding, action)
    else:
        _mend_at_origin(draft, finding, table, key)


def mend_fan_out(draft: PlanDraft, finding: Finding, join: Join) -> None:
    """Mend a join that matches several rows: at the lookup's origin, with a guard, or by asking the owner.

    Rows that differ may all be right, as in a history table. Then the join is at fault, not the data.
    """
    root, key = _root_of(join)
    if _lookup_has_own_finding(draft, finding, join, root):
        return
    # Without `duplicates` the join is on a range, and its lookup repeats keys by design.
    if finding.duplicates:
        if _is_input_with_repeats(draft, root, key):
            _mend_at_origin(draft, finding, root, key, also_watch=finding.table)
            return
        lookup = draft.node(join.lookup)
        at_lookup = draft.measures.duplicates(join.lookup, join.lookup_keys)
        if lookup and at_lookup and _are_mere_repeats(at_lookup):
            _guard_join(draft, finding, join, lookup, at_lookup)
            return
    _ask_which_row(draft, finding, join, root, key)


def mend_repeats_in_lookup(draft: PlanDraft, finding: Finding, join: Join, changed: str) -> None:
    """Clean the source or seed behind a join's lookup, if it is the table that `changed` and has copies."""
    root, key = _root_of(join)
    if root != changed or not finding.duplicates or _lookup_has_own_finding(draft, finding, join, root):
        return
    if _is_input_with_repeats(draft, root, key):
        _mend_at_origin(draft, finding, root, key, also_watch=finding.table)


def _root_of(join: Join) -> tuple[str, tuple[str, ...]]:
    """The table from which the lookup takes its keys, and its names for them."""
    if join.root and join.root_keys:
        return join.root, join.root_keys
    return join.lookup, join.lookup_keys


def _is_input_with_repeats(draft: PlanDraft, table: str, key: tuple[str, ...]) -> bool:
    node = draft.node(table)
    if node and node.resource_type not in ("source", "seed"):
        return False
    duplicates = draft.measures.duplicates(table, key)
    return duplicates is not None and _are_mere_repeats(duplicates)


def _lookup_has_own_finding(draft: PlanDraft, finding: Finding, join: Join, root: str) -> bool:
    """Whether another finding blames duplicates in or above the lookup, and so has a remedy of its own."""
    if draft.incident.diagnosis is None:
        return False
    feeding_join = {root, join.lookup, *draft.graph.upstream(join.lookup)}
    for other in draft.incident.diagnosis.findings:
        if other != finding and other.table in feeding_join and other.kind in _DUPLICATE_KINDS:
            return True
    return False


def _are_mere_repeats(duplicates: DuplicateRows) -> bool:
    """Whether keys repeat, in rows that differ only in a loader's columns."""
    return bool(duplicates.surplus) and not duplicates.conflicts


def _guard_join(
    draft: PlanDraft, finding: Finding, join: Join, lookup: DbtNode, duplicates: DuplicateRows
) -> None:
    """Fix the joining model by having it read one row per key from the lookup."""
    text = (
        f"Make {draft.name(finding.table)} read one row per {', '.join(join.lookup_keys)} "
        f"from {draft.name(join.lookup)}. {duplicates.choice}"
    )
    parent = _call_names(lookup)
    draft.fix(finding.table, text, lambda sql: add_guard(sql, parent, duplicates), also_watch=join.lookup)
    suggest_unique(draft, finding, join.lookup, join.lookup_keys, warn=True)


def _ask_which_row(draft: PlanDraft, finding: Finding, join: Join, root: str, key: tuple[str, ...]) -> None:
    """Leave it to the owner to remove the wrong rows or to narrow the join."""
    text = (
        f"The join to {join.alias} in {draft.name(finding.table)} matches several rows, and only the owner "
        f"knows which is right. Remove the wrong rows from {draft.name(root)}, or narrow the join to one row."
    )
    node = draft.node(root)
    if node and node.source_name:
        # The fix may be made in the warehouse, where no file would show it.
        draft.advise(finding.table, f"{text} Do so before the rebuild is approved.", finding.query)
        draft.tell_upstream(root, finding, f"is more than one row per {', '.join(key)} intended?")
    else:
        draft.ask(finding.table, text, also_watch=root, query=finding.query)
    if finding.duplicates and finding.duplicates.path:
        table, table_key = finding.duplicates.path[0]
        suggest_unique(draft, finding, table, table_key)


def _repeats_by_design(draft: PlanDraft, duplicates: DuplicateRows, in_scope: int) -> bool:
    """Whether a cleanup, which takes all repeats, would take rows that belong in the table.

    `in_scope` counts the repeats within the check's window and the models' filters.
    A table that keeps each day's copy of a row, or several kinds of row per key, must not lose those.
    """
    if duplicates.surplus <= in_scope or not duplicates.differing:
        return False
    windowed = any(failure.window for failure in draft.incident.failures)
    return bool(duplicates.conflicts) or windowed or duplicates.surplus > 2 * in_scope


def _mend_at_origin(
    draft: PlanDraft, finding: Finding, table: str, key: tuple[str, ...], also_watch: str = ""
) -> None:
    """Take the repeats out of a seed's file, or out of a table whose readers then get a guard."""
    node = draft.node(table)
    if node and node.resource_type == "seed":
        delimiter = seed_delimiter(node)
        text = f"Leave one row per {', '.join(key)} in {node.path}."
        draft.fix(table, text, lambda seed: drop_repeats(seed, key, delimiter), also_watch=also_watch)
        suggest_unique(draft, finding, table, key)
        return
    duplicates = draft.measures.duplicates(table, key)
    action = "stop the load from writing a key twice."
    if duplicates and duplicates.surplus > 0 and duplicates.can_be_cleaned:
        _add_cleanup(draft, table, duplicates)
    else:
        action += " Remove the repeats before the rebuild is approved."
    draft.tell_upstream(table, finding, action)
    all_guarded = False
    if node and duplicates:
        all_guarded = _guard_readers(draft, table, node, duplicates)
    suggest_unique(draft, finding, table, key, warn=all_guarded)


def _add_cleanup(draft: PlanDraft, table: str, duplicates: DuplicateRows) -> None:
    """Add the step that deletes the surplus rows, which is done once none is left."""
    incident = draft.incident
    label = f"inc{incident.number}"
    if incident.verifications:  # An earlier attempt's backup may still be there.
        label += f"_{len(incident.verifications) + 1}"
    cleanup = cleanup_of(duplicates, label)
    # A failed table that dbt does not know may be written afresh by the rebuild, which then need not wait.
    is_needed = draft.node(table) is not None or table not in incident.tables
    opening = "Remove" if is_needed else "Unless the rebuild replaces the table, remove"
    text = (
        f"{opening} {count(duplicates.surplus, 'surplus row')} from {table}, "
        f"after saving a copy in {cleanup.saved}. {duplicates.choice}"
    )
    if duplicates.bound:
        text += f" Only the rows where {readable_bound(duplicates.bound, duplicates.dialect)} are touched."
    step = Step(
        id="cleanup",
        kind="cleanup",
        text=text,
        owners=draft.owners(table),
        body=cleanup.sql,
        undo=cleanup.undo,
        blocking=is_needed,
        signals=(Signal("query_is_zero", surplus_query(duplicates)),),
    )
    draft.add(step)


def _guard_readers(draft: PlanDraft, table: str, parent: DbtNode, duplicates: DuplicateRows) -> bool:
    """Suggest a guard in each model that reads the table. True if there are some, and all got one."""
    key = ", ".join(duplicates.key)

    def guard(model: DbtNode) -> bool:
        return draft.files.edit(model, lambda sql: add_guard(sql, _call_names(parent), duplicates))

    guarded = []
    for reader in draft.graph.children(table):
        node = draft.node(reader)
        if node is None or node.resource_type != "model":
            continue
        text = f"Guard {draft.name(reader)} against a repeat, by reading one row per {key}."
        if duplicates.order and not duplicates.conflicts:
            text += " It keeps the first row of a key, so it suits a table whose rows are never corrected."
        guarded.append(draft.suggest(reader, text, guard))
    return bool(guarded) and all(guarded)


def _call_names(node: DbtNode) -> tuple[str, ...]:
    """The names that `source()` or `ref()` is given for the node."""
    if node.source_name:
        return node.source_name, node.name
    return (node.name,)
