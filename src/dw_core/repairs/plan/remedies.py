"""What to do about each kind of finding."""

from __future__ import annotations

import hashlib
import json

from dw_core.incidents.diagnosis import Finding
from dw_core.incidents.incident import Incident
from dw_core.repairs.plan.data_tests import suggest_null_test, suggest_unique
from dw_core.repairs.plan.drafts import PlanDraft
from dw_core.repairs.plan.duplicates import mend_fan_out, mend_source_duplicates
from dw_core.repairs.plan.lookups import mend_filtered_keys, mend_missing_keys

_OF_A_SOURCE = {
    "source_nulls": "load {column} with its values again",
    "rows_lost": "load the missing rows, or confirm that they are meant to be gone",
    "rows_added": "remove the extra rows, or confirm that they are real",
    "segment_moved": "confirm that the rows were meant to change segment, or move them back",
    "stale": "run the load that is late",
    "schema": "restore {column}, or say what replaces it",
}
_OF_A_FILE = {
    "source_nulls": "Fill in the empty {column} in {file}.",
    "expression_nulls": "Change the expression for {column} in {file}, which turns values into NULL.",
    "model_duplicates": "Make {file} give one row per key.",
    "schema": "Restore {column} in {file}, or change what depends on it.",
}
_IF_INTENDED = "If the change is intended, accept the data instead."


def remedy(draft: PlanDraft, finding: Finding) -> None:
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
        _describe(draft, finding)
        if kind in ("source_nulls", "expression_nulls"):
            suggest_null_test(draft, finding)
        elif finding.duplicates:
            suggest_unique(draft, finding.table, finding.duplicates.key)


def basis_of(incident: Incident, findings: tuple[Finding, ...]) -> str:
    """Changes with the causes, and after a failed verification, but not with counts or wording."""
    causes = {
        json.dumps(
            [
                finding.kind,
                finding.table,
                finding.column,
                finding.duplicates and finding.duplicates.key,
                finding.join
                and [finding.join.lookup, finding.join.filters, sorted(finding.join.missing_keys)],
            ]
        )
        for finding in findings
    }
    return hashlib.sha256(json.dumps([sorted(causes), len(incident.verifications)]).encode()).hexdigest()[:16]


def _describe(draft: PlanDraft, finding: Finding) -> None:
    """No edit can be derived for these, so the step says who must do what."""
    kind, table, node = finding.kind, finding.table, draft.node(finding.table)
    column = finding.column or "the column"
    if node is None or node.source_name:
        # A failed table that nothing is known to feed has no upstream owner to turn to.
        if kind in _OF_A_SOURCE and (node or table not in draft.incident.tables or draft.owners(table)):
            request = _OF_A_SOURCE[kind].format(column=column)
            draft.tell_upstream(table, finding, f"{request}, before the rebuild is approved.")
    elif kind in _OF_A_FILE:
        text = _OF_A_FILE[kind].format(column=column, file=node.path or node.name)
        uses = f" It is used by {', '.join(finding.dependents[:10])}." if finding.dependents else ""
        if kind == "schema":  # Either end may be changed, so no one file shows the fix.
            draft.advise(table, f"{text}{uses} {_IF_INTENDED}", finding.query)
        else:
            draft.ask(table, text, query=finding.query)
    elif kind in ("rows_lost", "rows_added", "segment_moved"):
        text = f"Review {node.path or node.name} before the rebuild is approved. {_IF_INTENDED}"
        draft.advise(table, text, finding.query)
    elif (
        kind == "not_rebuilt"
        and finding.duplicates
        and node.materialized == "incremental"
        and not node.unique_key
    ):
        key = ", ".join(finding.duplicates.key)
        draft.advise(
            table, f"{node.name} only appends, so a rerun can repeat rows. Give it a unique_key: {key}."
        )
