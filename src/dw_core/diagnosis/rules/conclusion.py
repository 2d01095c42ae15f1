"""Putting findings together into a diagnosis."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from dw_core.incidents.diagnosis import Diagnosis, Finding
from dw_core.incidents.drafting import reached
from dw_core.incidents.records import ImpactedNode
from dw_core.lineage.graph import Graph
from dw_core.words import count, listed

MOST_SUMMARIES = 3
MOST_LINES = 20


def conclude(findings: Sequence[Finding], ruled_out: Iterable[str], changes: Iterable[str]) -> Diagnosis:
    findings = [_with_absorbed(finding) for finding in _without_effects(findings)]
    # That rows changed segment in the failed table does not say where that began.
    placed = [f for f in findings if f.kind != "segment_moved" or f.table != f.failed_table]
    # One lookup can fan out in many joins, which must not crowd its own finding out.
    told = sorted(findings, key=lambda f: f.kind == "fan_out") if findings[MOST_SUMMARIES:] else findings
    sentences = [finding.summary for finding in told[:MOST_SUMMARIES]]
    if more := len(findings[MOST_SUMMARIES:]):
        sentences.append(f"There {'is' if more == 1 else 'are'} {count(more, 'more finding')}.")
    return Diagnosis(
        " ".join(sentences) or "Cause not found.",
        tuple(dict.fromkeys(finding.table for finding in placed)),
        tuple(findings),
        _bounded(ruled_out),
        _bounded(changes),
    )


def widen(impact: Sequence[ImpactedNode], diagnosis: Diagnosis, graph: Graph) -> tuple[ImpactedNode, ...]:
    """Add the origins, their lookups and all that they reach. Only what a failed check reaches is held."""
    held = {entry.id: entry for entry in impact if entry.held}
    origins = [origin for origin in diagnosis.origins if origin in graph.nodes]
    joins = [finding.join for finding in diagnosis.findings if finding.join]
    lookups = [t for join in joins for t in (join.root, join.filter_table, join.lookup) if t in graph.nodes]
    shown = dict.fromkeys(filter(None, (*lookups, *origins, *graph.downstream(*origins))))
    others = (reached(graph, node_id, held=False) for node_id in shown if node_id not in held)
    columns = {column.lower() for f in diagnosis.findings for column in (f.column, f.failed_column) if column}
    return tuple(_with_features(entry, columns, graph) for entry in (*held.values(), *others))


def _without_effects(findings: Sequence[Finding]) -> list[Finding]:
    """A join that misses the rows which its lookup is known to have lost is evidence, and no second cause."""
    kept = list(findings)
    for effect in findings:
        join = effect.join
        # Keys that a seed lacks stay a finding, since a diff can add them.
        if not join or effect.kind not in ("missing_keys", "filtered_keys") or join.missing_keys:
            continue
        lookup = join.filter_table if effect.kind == "filtered_keys" else join.root or join.lookup
        for index, cause in enumerate(kept):
            if cause.kind in ("rows_lost", "stale") and cause.table == lookup != effect.table:
                kept[index] = replace(cause, evidence=(*cause.evidence, f"As a result, {effect.summary}"))
                kept.remove(effect)
                break
    return kept


def _with_features(entry: ImpactedNode, columns: set[str], graph: Graph) -> ImpactedNode:
    node = graph.nodes.get(entry.id)
    hit = [f for f in node.features if f.rpartition(".")[2].lower() in columns] if node else []
    if not node or not hit:
        return entry
    return replace(entry, note=" ".join(filter(None, (node.note, f"It uses {listed(hit)}."))))


def _with_absorbed(finding: Finding) -> Finding:
    told = []
    for keeper in finding.absorbed:
        kind = "snapshot" if keeper.kind == "snapshot" else "incremental model"
        if keeper.surplus:
            told.append(
                f"The {kind} {keeper.table} has absorbed them: {count(keeper.surplus, 'surplus row')}."
            )
        else:
            told.append(f"The {kind} {keeper.table} keeps whatever it has taken in since the fault began.")
    return replace(finding, evidence=(*finding.evidence, *_bounded(told)))


def _bounded(lines: Iterable[str]) -> tuple[str, ...]:
    every = tuple(dict.fromkeys(lines))
    return (
        every if len(every) <= MOST_LINES else (*every[:MOST_LINES], f"And {len(every) - MOST_LINES} more.")
    )
