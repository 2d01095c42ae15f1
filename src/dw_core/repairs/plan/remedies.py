"""What to do about each kind of finding."""

from __future__ import annotations

import hashlib
import json

from dw_core.incidents.diagnosis import Edit, Finding
from dw_core.incidents.incident import Incident
from dw_core.lineage.dbt_project import DbtNode
from dw_core.repairs.plan.check_tests import name_existing_test, suggest_check_test
from dw_core.repairs.plan.data_tests import failed_dbt_test, failed_result, suggest_null_test, suggest_unique
from dw_core.repairs.plan.drafts import PlanDraft
from dw_core.repairs.plan.duplicates import mend_fan_out, mend_source_duplicates
from dw_core.repairs.plan.effects import causes_at, mend_effect
from dw_core.repairs.plan.lookups import mend_filtered_keys, mend_missing_keys
from dw_core.repairs.plan.reverts import revert_edit

_SOURCE_ACTIONS = {
    "source_nulls": "load {column} with its values again",
    "source_values": "load {column} with its right values again, or confirm that the change is meant",
    "source_duplicates": "remove the repeated rows, and stop the load from writing them twice",
    "rows_lost": "load the missing rows, or confirm that they are meant to be gone",
    "rows_added": "remove the extra rows, or confirm that they are real",
    "segment_moved": "confirm that the rows were meant to change segment, or move them back",
    "stale": "run the load that is late",
    "schema": "restore {column}, or say what replaces it",
}
_FILE_ACTIONS = {
    "source_nulls": "Fill in the empty {column} in {file}.",
    "source_values": "Correct the wrong {column} in {file}.",
    "source_duplicates": "Remove the repeated rows from {file}.",
    "model_values": "Change how {file} makes {column}: its inputs do not have the fault.",
    "edit": "Undo the edit to {file}.",
    "expression_nulls": "Change the expression for {column} in {file}, which turns values into NULL.",
    "model_duplicates": "Make {file} give one row per key.",
    "schema": "Restore {column} in {file}, or change what depends on it.",
}
_NULL_KINDS = ("source_nulls", "expression_nulls")
_IF_INTENDED = "If the change is intended, accept the data instead."


def add_remedy(draft: PlanDraft, finding: Finding) -> None:
    """Add the steps and edits for one finding to the draft."""
    if finding.effect_of:
        mend_effect(draft, finding, finding.effect_of)
    elif finding.edit:
        revert_edit(draft, finding, finding.edit)
    else:
        _mend_by_kind(draft, finding)
    _advise_backfill(draft, finding)

    if test := failed_dbt_test(draft, finding):
        name_existing_test(draft, finding.failed_table or finding.table, test)
    elif not _has_test_already(draft, finding):
        suggest_check_test(draft, finding)


def _has_test_already(draft: PlanDraft, finding: Finding) -> bool:
    """Whether the finding's remedy, or that of its origin, brings a test which is nearer to the cause."""
    failed = failed_result(draft, finding)
    if finding.effect_of:
        return any(failed_result(draft, cause) == failed for cause in causes_at(draft, finding.effect_of))
    if finding.edit or failed is None:
        return False
    if finding.duplicates or finding.kind == "missing_keys":
        return True
    _, result = failed
    return result.check == "null_rate" and finding.kind in (*_NULL_KINDS, "filtered_keys")


def _advise_backfill(draft: PlanDraft, finding: Finding) -> None:
    """A full refresh brings old rows back. A job that writes one period to a run does not."""
    failed = failed_result(draft, finding)
    if failed is None:
        return
    failure, result = failed
    node = draft.node(failure.table)
    if result.check == "old_rows" and node is None and draft.graph.parents(failure.table):
        text = (
            f"Earlier rows of {failure.table} have changed, and dbt does not build it. Unless its job writes "
            "the whole table, backfill those periods."
        )
        draft.advise(failure.table, text)


def _mend_by_kind(draft: PlanDraft, finding: Finding) -> None:
    kind, join = finding.kind, finding.join
    if kind == "missing_keys" and join:
        mend_missing_keys(draft, finding, join)
    elif kind == "filtered_keys" and join:
        mend_filtered_keys(draft, finding, join)
    elif kind == "fan_out" and join:
        mend_fan_out(draft, finding, join)
    elif kind == "source_duplicates" and finding.duplicates:
        mend_source_duplicates(draft, finding, finding.duplicates)
    else:
        _describe_fix(draft, finding)
        if kind in _NULL_KINDS:
            suggest_null_test(draft, finding)
        elif finding.duplicates:
            suggest_unique(draft, finding, finding.table, finding.duplicates.key)


def basis_of(incident: Incident, findings: tuple[Finding, ...]) -> str:
    """A digest of the causes that a plan's steps answer.

    It changes with the causes, and after a failed verification, but not with counts or wording.
    """
    causes = sorted({_cause_of(finding) for finding in findings})
    text = json.dumps([causes, len(incident.verifications)])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _cause_of(finding: Finding) -> str:
    """What identifies a finding, as JSON. Stored plans hold its digest, so its form must not change."""
    repeated_key = lookup = None
    if finding.duplicates:
        repeated_key = finding.duplicates.key
    if finding.join:
        lookup = [finding.join.lookup, finding.join.filters, sorted(finding.join.missing_keys)]
    cause: list[object] = [finding.kind, finding.table, finding.column, repeated_key, lookup]
    if finding.edit:
        cause.append(_edited_texts(finding.edit))
    if finding.effect_of:
        cause.append(finding.effect_of)
    return json.dumps(cause)


def _edited_texts(edit: Edit) -> list[tuple[str, ...]]:
    return sorted((code.unique_id, code.before, code.after, code.checksum_before) for code in edit.code)


def _describe_fix(draft: PlanDraft, finding: Finding) -> None:
    """Say who must do what, for a finding from which no edit can be derived."""
    node = draft.node(finding.table)
    if node is None or node.source_name:
        _describe_source_fix(draft, finding)
    elif finding.kind in _FILE_ACTIONS:
        _describe_file_fix(draft, finding, node)
    elif finding.kind in ("rows_lost", "rows_added", "segment_moved"):
        text = f"Review {node.path or node.name} before the rebuild is approved. {_IF_INTENDED}"
        draft.advise(finding.table, text, finding.query)
    elif finding.kind == "not_rebuilt" and finding.duplicates and _only_appends(node):
        key = ", ".join(finding.duplicates.key)
        text = f"{node.name} only appends, so a rerun can repeat rows. Give it a unique_key: {key}."
        draft.advise(finding.table, text)


def _describe_source_fix(draft: PlanDraft, finding: Finding) -> None:
    table = finding.table
    # A failed table that nothing is known to feed has no upstream owner to turn to.
    has_loader = draft.node(table) or table not in draft.incident.tables or draft.owners(table)
    if finding.kind in _SOURCE_ACTIONS and has_loader:
        action = _SOURCE_ACTIONS[finding.kind].format(column=finding.column or "the column")
        draft.tell_upstream(table, finding, f"{action}, before the rebuild is approved.")


def _describe_file_fix(draft: PlanDraft, finding: Finding, node: DbtNode) -> None:
    column = finding.column or "the column"
    text = _FILE_ACTIONS[finding.kind].format(column=column, file=node.path or node.name)
    if finding.kind in ("source_values", "model_values", "edit"):
        text += f" {_IF_INTENDED}"
    if finding.kind != "schema":
        draft.ask(finding.table, text, query=finding.query)
        return
    if finding.dependents:
        text += f" It is used by {', '.join(finding.dependents[:10])}."
    # Either end may be changed, so no one file shows the fix.
    draft.advise(finding.table, f"{text} {_IF_INTENDED}", finding.query)


def _only_appends(node: DbtNode) -> bool:
    return node.materialized == "incremental" and not node.unique_key
