"""Lost or extra rows: the source that moved, or the join or filter that drops or multiplies them."""

from __future__ import annotations

from dataclasses import replace

from dw_core.diagnosis.rules.blame import (
    Blame,
    VolumeEvidence,
    blame_for_change,
    blame_for_reconciliation,
    large_enough_stages,
)
from dw_core.diagnosis.rules.history import BuildHistory, CountChange
from dw_core.diagnosis.rules.row_flow import RowFlow, RowSource, Stage
from dw_core.diagnosis.rules.symptoms import VolumeChange
from dw_core.diagnosis.search.duplicate_counts import surplus_in
from dw_core.diagnosis.search.duplicates import find_duplicates
from dw_core.diagnosis.search.probe import Probe
from dw_core.diagnosis.search.row_counts import measure_flow
from dw_core.diagnosis.search.scope import WindowScopes, compare_with_earlier_window
from dw_core.diagnosis.search.totals import OtherSide, read_other_side, summing_nodes
from dw_core.diagnosis.search.volume_findings import (
    describe_source_rows,
    describe_stage,
    source_findings,
    stage_findings,
)
from dw_core.incidents.diagnosis import Finding
from dw_core.words import count, listed

_DUPLICATES_SHARE = 0.3
"""Duplicates are the cause if their share of a table is at least this part of the failed table's growth."""


def find_volume_change(
    probe: Probe, symptom: VolumeChange, scopes: WindowScopes, history: BuildHistory, list_keys: bool
) -> list[Finding]:
    """The causes of a count or a sum that is off. What is measured and cleared goes into `ruled_out`."""
    stored = probe.query_graph.stored(symptom.table)
    rows = probe.row_count(stored, scopes.failed)
    change = symptom.change_in_rows(rows)

    summing = summing_nodes(probe, symptom.table, symptom.expr) if symptom.expr else []
    flow = measure_flow(probe, symptom.table, scopes.failed, summing)
    other_side = read_other_side(probe, symptom.against) if symptom.against else OtherSide()
    flow = flow.without(other_side.tables)

    if change > 0:
        growth = change / max(probe.row_count(stored), 1)
        if duplicates := _find_duplicates_on_the_way(probe, flow, history, growth):
            return duplicates

    source_changes = _measure_sources(probe, flow, scopes, history)
    evidence = VolumeEvidence(symptom, rows, flow, source_changes, history.edited)
    if symptom.against:
        blame = blame_for_reconciliation(evidence, other_side.is_unfiltered)
    else:
        blame = blame_for_change(evidence)
    if blame.stage:
        findings = _explain_stage(probe, blame.stage, evidence, history, list_keys)
    else:
        findings = _explain_sources(probe, blame, flow, history)

    doubts = _rule_out_steady_sources(probe, evidence, blame)
    if not findings:
        probe.ruled_out += doubts
        _rule_out_stages(probe, evidence)
    return [replace(finding, evidence=(*finding.evidence, *doubts)) for finding in findings]


def _find_duplicates_on_the_way(
    probe: Probe, flow: RowFlow, history: BuildHistory, growth: float
) -> list[Finding]:
    """Extra rows are often duplicates, so try the first key of each table.

    `growth` is the share of the failed table's rows that are extra.
    """
    for table in flow.tables:
        node = probe.query_graph.stored(table)
        keys = history.keys(table)
        if not keys:
            continue
        key = keys[0]
        columns = [node.find(column) or "" for column in key]
        if not all(columns):
            continue
        surplus = surplus_in(probe, node, columns)
        if not surplus:
            probe.ruled_out.append(f"{listed(key)} is unique in {table}.")
        elif surplus >= _DUPLICATES_SHARE * growth * probe.row_count(node):
            return find_duplicates(probe, table, key, (), history)
    return []


def _measure_sources(
    probe: Probe, flow: RowFlow, scopes: WindowScopes, history: BuildHistory
) -> dict[RowSource, CountChange | None]:
    """How each source has changed: against an earlier window if it can be, or else its recorded counts."""
    changes: dict[RowSource, CountChange | None] = {}
    for source in flow.sources:
        if compared := compare_with_earlier_window(probe, source, scopes):
            in_window, change = compared
            changes[in_window] = change
        else:
            changes[replace(source, scope=())] = history.count_change(source.table, source.rows)
    return changes


def _explain_stage(
    probe: Probe, stage: Stage, evidence: VolumeEvidence, history: BuildHistory, list_keys: bool
) -> list[Finding]:
    """The findings for a blamed stage, with its effect beside the table's change where the two compare."""
    if not evidence.rows:
        return stage_findings(probe, stage, history, stage.effect, list_keys)
    findings = stage_findings(probe, stage, history, evidence.change, list_keys)
    if not evidence.symptom.counts_rows:
        return findings
    comparison = (
        f"{evidence.symptom.table} is off by {count(abs(evidence.change), 'row')}, "
        f"and this step by {abs(stage.effect):,.0f}."
    )
    return [replace(finding, evidence=(*finding.evidence, comparison)) for finding in findings]


def _explain_sources(probe: Probe, blame: Blame, flow: RowFlow, history: BuildHistory) -> list[Finding]:
    """The findings for the blamed sources, except those that are downstream of another one."""
    blamed_tables = {source.table for source in blame.sources}
    findings = []
    for source, change in blame.sources.items():
        if blamed_tables.isdisjoint(probe.graph.upstream(source.table)):
            findings += source_findings(probe, source, change, flow, history)
    return findings


def _rule_out_steady_sources(probe: Probe, evidence: VolumeEvidence, blame: Blame) -> list[str]:
    """Returns a sentence for each source that looks usual, but whose counts are too coarse to tell."""
    doubts = []
    for source, change in evidence.source_changes.items():
        if source in blame.sources or (change and change.is_unusual):
            continue
        rows = describe_source_rows(source)
        if change is None:
            probe.ruled_out.append(f"{source.table} has {rows}, and no earlier count to compare.")
        elif evidence.rules_out(source):
            probe.ruled_out.append(f"{source.table} has {rows}, as is usual.")
        else:
            doubts.append(
                f"{source.table} may be off too: it has {rows}, and its counts are too coarse to tell."
            )
    return doubts


def _rule_out_stages(probe: Probe, evidence: VolumeEvidence) -> None:
    """With no cause found, list the stages that are large enough to be one, or say that none is."""
    stages = large_enough_stages(evidence.flow, evidence.change)
    for stage in stages:
        probe.ruled_out.append(f"{describe_stage(probe, stage)}, which may be usual.")
    if evidence.flow.stages and not stages:
        verb = "adds" if evidence.change > 0 else "drops"
        probe.ruled_out.append(
            f"No join or filter on the way to {evidence.symptom.table} {verb} enough rows."
        )
