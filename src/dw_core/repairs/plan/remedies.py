"""What to do about each kind of finding."""

from __future__ import annotations

import hashlib
import json

from dw_core.incidents.diagnosis import Finding
from dw_core.incidents.incident import Incident
from dw_core.lineage.dbt_project import DbtNode
from dw_core.repairs.plan.data_tests import suggest_null_test, suggest_unique
from dw_core.repairs.plan.drafts import PlanDraft
from dw_core.repairs.plan.duplicates import mend_fan_out, mend_source_duplicates
from dw_core.repairs.plan.lookups import mend_filtered_keys, mend_missing_keys

_SOURCE_ACTIONS = {
    "source_nulls": "load {column} with its values again",
    "rows_lost": "load the missing rows, or confirm that they are meant to be gone",
    "rows_added": "remove the extra rows, or confirm that they are real",
    "segment_moved": "confirm that the rows were meant to change segment, or move them back",
    "stale": "run the load that is late",
    "schema": "restore {column}, or say what replaces it",
}
_FILE_ACTIONS = {
    "source_nulls": "Fill in the empty {column} in {file}.",
    "expression_nulls": "Change the expression for {column} in {file}, which turns values into NULL.",
    "model_duplicates": "Make {file} give one row per key.",
    "schema": "Restore {column} in {file}, or change what depends on it.",
}
_IF_INTENDED = "If the change is intended, accept the data instead."


def add_remedy(draft: PlanDraft, finding: Finding) -> None:
    """Add the steps and edits for one finding to the draft."""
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
        if kind in ("source_nulls", "expression_nulls"):
            suggest_null_test(draft, finding)
        elif finding.duplicates:
            suggest_unique(draft, finding.table, finding.duplicates.key)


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
    return json.dumps([finding.kind, finding.table, finding.column, repeated_key, lookup])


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
    if finding.kind != "schema":
        draft.ask(finding.table, text, query=finding.query)
        return
    if finding.dependents:
        text += f" It is used by {', '.join(finding.dependents[:10])}."
    # Either end may be changed, so no one file shows the fix.
    draft.advise(finding.table, f"{text} {_IF_INTENDED}", finding.query)


def _only_appends(node: DbtNode) -> bool:
    return node.materialized == "incremental" and not node.unique_key
