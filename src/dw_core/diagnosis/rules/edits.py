"""Weighing a finding about a source against edits to the models below it.

A source may always have had the NULLs or duplicates that an edited model has only now let through.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from dw_core.diagnosis.rules.history import BuildHistory
from dw_core.incidents.diagnosis import Duplicates, Finding
from dw_core.lineage.graph import Graph
from dw_core.words import count, listed


def weigh_edits(finding: Finding, history: BuildHistory, graph: Graph) -> Finding:
    """Move the blame to an edited model if the counts show it, or else add a doubt to the summary.

    A finding comes back unchanged if it blames no source, or if no model on the way has been edited.
    """
    if finding.kind not in ("source_nulls", "source_duplicates") or not finding.failed_table:
        return finding
    upstream = {finding.failed_table, *graph.upstream(finding.failed_table)}
    edited_upstream = upstream.intersection(history.edited)
    edited = [table for table in graph.downstream(finding.table) if table in edited_upstream]
    if not edited:
        return finding

    duplicates = finding.duplicates
    earlier_rows = history.last_count(finding.table)
    if duplicates and earlier_rows is not None:
        growth = duplicates.rows - earlier_rows
        if 2 * growth >= duplicates.surplus:
            return finding  # The source has grown by about as many rows, so the duplicates are new.
        if len(edited) == 1 and edited[0] in dict(duplicates.path):
            return _blame_model(finding, duplicates, edited[0])
    doubt = f"They may not be new there: an edit to {listed(edited)} may have let them through."
    return replace(finding, summary=f"{finding.summary} {doubt}")


def with_edit(edit: Finding, followed: Sequence[Finding]) -> Finding:
    """The finding about an edit, with what following the rows has found in the same model.

    A join that misses or multiplies rows seems to show a fault in its lookup, and so is left out.
    """
    found = next((finding for finding in followed if finding.table == edit.table), None)
    if found is None or found.kind in ("missing_keys", "fan_out"):
        return edit
    evidence = (found.summary, *found.evidence, *edit.evidence)
    return replace(found, summary=edit.summary, evidence=evidence, edit=edit.edit)


def _blame_model(finding: Finding, duplicates: Duplicates, model: str) -> Finding:
    """Restate a finding about a source's duplicates as one about the model that now lets them through."""
    key_by_table = dict(duplicates.path)
    key = key_by_table[model]
    path_below = duplicates.path[list(key_by_table).index(model) + 1 :]
    summary = (
        f"{model} has been edited, and lets a repeated {listed(key)} through. "
        f"{finding.table} has {count(duplicates.surplus, 'repeat')}, too many to be new."
    )
    return replace(
        finding,
        kind="model_duplicates",
        table=model,
        summary=summary,
        evidence=(),
        duplicates=replace(duplicates, key=key, differing=None, path=path_below),
    )
