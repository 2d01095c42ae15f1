"""Putting findings together into a diagnosis, and widening an incident's impact by it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from dw_core.incidents.diagnosis import CAUSE_NOT_FOUND, AffectedIncremental, Diagnosis, Finding
from dw_core.incidents.drafting import impacted_node
from dw_core.incidents.records import ImpactedNode
from dw_core.lineage.graph import Graph
from dw_core.words import count, listed

MOST_SUMMARIES = 3
MOST_LINES = 20


def conclude(findings: Sequence[Finding], ruled_out: Iterable[str], changes: Iterable[str]) -> Diagnosis:
    """Make a diagnosis of what a search found, what it ruled out, and what has changed."""
    causes = [_with_incremental_evidence(finding) for finding in findings]
    return Diagnosis(_summary(causes), _origins(causes), tuple(causes), _capped(ruled_out), _capped(changes))


def _summary(findings: Sequence[Finding]) -> str:
    """The summaries of the first few causes and of one effect, and how many more causes there are."""
    if not findings:
        return CAUSE_NOT_FOUND
    if effects := [finding for finding in findings if finding.effect_of]:
        causes = [finding for finding in findings if not finding.effect_of]
        return f"{_summary(causes)} As a result: {effects[0].summary}"
    left_out = len(findings) - MOST_SUMMARIES
    if left_out <= 0:
        return " ".join(finding.summary for finding in findings)
    # One lookup can fan out in many joins, which must not crowd its own finding out.
    fan_outs_last = sorted(findings, key=lambda finding: finding.kind == "fan_out")
    verb = "is" if left_out == 1 else "are"
    return f"{_summary(fan_outs_last[:MOST_SUMMARIES])} There {verb} {count(left_out, 'more finding')}."


def _origins(findings: Sequence[Finding]) -> tuple[str, ...]:
    origins = []
    for finding in findings:
        # That rows changed segment in the failed table does not say where that began.
        is_unplaced = finding.kind == "segment_moved" and finding.table == finding.failed_table
        if (finding.edit or not is_unplaced) and not finding.effect_of and finding.table not in origins:
            origins.append(finding.table)
    return tuple(origins)


def _with_incremental_evidence(finding: Finding) -> Finding:
    """Add a line of evidence for each incremental model or snapshot that has taken in wrong rows."""
    lines = _capped(map(_describe_incremental, finding.absorbed))
    return replace(finding, evidence=(*finding.evidence, *lines))


def _describe_incremental(affected: AffectedIncremental) -> str:
    kind = "snapshot" if affected.kind == "snapshot" else "incremental model"
    if affected.surplus:
        return f"The {kind} {affected.table} has absorbed them: {count(affected.surplus, 'surplus row')}."
    return f"The {kind} {affected.table} keeps whatever it has taken in since the fault began."


def _capped(lines: Iterable[str]) -> tuple[str, ...]:
    """The distinct lines, cut off after `MOST_LINES`."""
    distinct = tuple(dict.fromkeys(lines))
    if len(distinct) <= MOST_LINES:
        return distinct
    return (*distinct[:MOST_LINES], f"And {len(distinct) - MOST_LINES} more.")


def widen_impact(
    impact: Sequence[ImpactedNode], diagnosis: Diagnosis, graph: Graph
) -> tuple[ImpactedNode, ...]:
    """Add the origins, their lookups and all that they reach to an incident's impact.

    Those that are added are only listed. `incidents/reach.py` says which of them are held.
    """
    entries = {entry.id: entry for entry in impact if entry.held}
    origins = [origin for origin in diagnosis.origins if origin in graph.nodes]
    for node_id in (*_lookup_tables(diagnosis, graph), *origins, *graph.downstream(*origins)):
        if node_id not in entries:
            entries[node_id] = impacted_node(graph, node_id, held=False)
    columns = _faulty_columns(diagnosis)
    return tuple(_with_features_noted(entry, columns, graph) for entry in entries.values())


def _lookup_tables(diagnosis: Diagnosis, graph: Graph) -> list[str]:
    """The tables behind each join that a finding names."""
    tables = []
    for finding in diagnosis.findings:
        if join := finding.join:
            for table in (join.root, join.filter_table, join.lookup):
                if table and table in graph.nodes:
                    tables.append(table)
    return tables


def _faulty_columns(diagnosis: Diagnosis) -> set[str]:
    """The lower-case names of the columns that the findings are about, at the origin and where it failed."""
    columns = set()
    for finding in diagnosis.findings:
        for column in (finding.column, finding.failed_column):
            if column:
                columns.add(column.lower())
    return columns


def _with_features_noted(entry: ImpactedNode, columns: set[str], graph: Graph) -> ImpactedNode:
    """Say in a consumer's note which of its features are among the faulty columns."""
    node = graph.nodes.get(entry.id)
    if node is None:
        return entry
    faulty = [feature for feature in node.features if feature.rpartition(".")[2].lower() in columns]
    if not faulty:
        return entry
    note = f"It uses {listed(faulty)}."
    if node.note:
        note = f"{node.note} {note}"
    return replace(entry, note=note)
