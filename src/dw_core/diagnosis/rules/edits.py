"""A source may always have had what an edited model has only now let through."""

from __future__ import annotations

from dataclasses import replace

from dw_core.diagnosis.rules.history import BuildHistory
from dw_core.incidents.diagnosis import Finding
from dw_core.lineage.graph import Graph
from dw_core.words import count, listed


def weigh_edits(finding: Finding, past: BuildHistory, graph: Graph) -> Finding:
    if finding.kind not in ("source_nulls", "source_duplicates") or not finding.failed_table:
        return finding
    above = {finding.failed_table, *graph.upstream(finding.failed_table)}
    edited = [table for table in graph.downstream(finding.table) if table in above and table in past.edited]
    if not edited:
        return finding
    repeats, log = finding.duplicates, past.logs.get(finding.table)
    if repeats and log and log.counts:
        if 2 * (repeats.rows - log.counts[-1][1]) >= repeats.surplus:
            return finding  # The source has grown by about as many rows, so the copies are new.
        names = dict(repeats.path)
        if len(edited) == 1 and (model := edited[0]) in names:
            summary = (
                f"{model} has been edited, and lets a repeated {listed(names[model])} through. "
                f"{finding.table} has {count(repeats.surplus, 'repeat')}, too many to be new."
            )
            below = repeats.path[list(names).index(model) + 1 :]
            own = replace(repeats, key=names[model], differing=None, path=below)
            return replace(
                finding, kind="model_duplicates", table=model, summary=summary, evidence=(), duplicates=own
            )
    doubt = f"They may not be new there: an edit to {listed(edited)} may have let them through."
    return replace(finding, summary=f"{finding.summary} {doubt}")
