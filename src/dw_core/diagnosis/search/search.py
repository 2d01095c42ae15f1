"""One search for the cause of everything that has failed in an incident."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sqlglot import exp

from dw_core.checks.results import Result
from dw_core.diagnosis.rules.cases import FailureToExplain
from dw_core.diagnosis.rules.history import BuildHistory
from dw_core.diagnosis.rules.symptoms import (
    SEARCH_ORDER,
    SegmentMove,
    Symptom,
    symptoms_of,
)
from dw_core.diagnosis.rules.weighing import with_effects_marked
from dw_core.diagnosis.search.causes import find_causes
from dw_core.diagnosis.search.incrementals import incrementals_downstream
from dw_core.diagnosis.search.inquiry import Changes, Inquiry
from dw_core.diagnosis.search.loads import with_load
from dw_core.diagnosis.search.probe import OverBudget, Probe
from dw_core.diagnosis.search.replays import Replays
from dw_core.diagnosis.search.rows import RowSearch, has_lineage
from dw_core.errors import DwError, Unreachable, log_handled
from dw_core.incidents.diagnosis import Finding
from dw_core.sql.query_node import Untraceable

MOST_SYMPTOMS = 25
_FEWEST_TO_SHARE = 40
_LEAST_HELD_BACK, _MOST_HELD_BACK = 0.3, 0.7
"""The share of the budget that following rows leaves for measuring the inputs, by how many those are."""


class Search:
    """Seeks the cause of each symptom, and collects one finding for each cause.

    `list_keys` allows a finding to list the keys that a seed lacks, which are row values.
    """

    def __init__(self, probe: Probe, list_keys: bool) -> None:
        self.probe = probe
        self.findings: list[Finding] = []
        self._rows = RowSearch(probe, list_keys, self.findings)
        self._replays = Replays(probe)
        self._changes: dict[int, Changes] = {}

    def run(self, cases: Sequence[FailureToExplain]) -> None:
        """Add to `findings` and to the probe's `ruled_out`. Both stay valid however the search ends."""
        for symptom, result, case in _symptoms_in_order(cases)[:MOST_SYMPTOMS]:
            try:
                self._explain(symptom, result, case)
            except (OverBudget, Unreachable) as reason:
                log_handled()
                self.probe.ruled_out.append(str(reason))
                break
            except (Untraceable, DwError) as reason:
                log_handled()
                self.probe.ruled_out.append(str(reason))
        self.probe.reading.bounds, self.probe.reading.recent_since = {}, None
        self.findings[:] = with_effects_marked(self.findings, self.probe.graph)

    def _explain(self, symptom: Symptom, result: Result, case: FailureToExplain) -> None:
        table = symptom.table
        if not has_lineage(self.probe, table) and not isinstance(symptom, SegmentMove):
            raise Untraceable(
                f"Nothing is known upstream of {table}. "
                "Set `dbt.manifest`, or list what it reads under `lineage`."
            )
        if id(case) not in self._changes:
            self._changes[id(case)] = Changes(self.probe, self._replays, case)
        changes = self._changes[id(case)]
        follow = partial(self._follow_rows, symptom, case)
        for located in find_causes(Inquiry(changes, symptom, result), follow, self.findings):
            finding = replace(located.finding, failed_table=table, failed_check=result.key)
            if finding.kind in ("edit", "source_values", "model_values") and not finding.failed_column:
                finding = replace(finding, failed_column=result.column)
            self._record(finding, located.wrong_rows, changes)

    def _follow_rows(self, symptom: Symptom, case: FailureToExplain, history: BuildHistory) -> list[Finding]:
        budget, share = self.probe.limits.max_queries, 0.0
        if history.good and budget >= _FEWEST_TO_SHARE:
            share = min(_LEAST_HELD_BACK + 2 * len(history.logs) / budget, _MOST_HELD_BACK)
        with self.probe.holding_back(share):
            return self._rows.follow(symptom, replace(case, history=history))

    def _record(self, finding: Finding, wrong_rows: exp.Expr | None, changes: Changes) -> None:
        """Add a finding. If its cause is known already, only note what else that has affected."""
        for index, known in enumerate(self.findings):
            if _is_same_cause(known, finding):
                self.findings[index] = _merged(known, finding)
                return
        probe, table = self.probe, finding.table
        # Findings about duplicates come with their incremental models, and a delay adds no wrong rows.
        needs_incrementals = not finding.duplicates and finding.kind not in ("fan_out", "stale")
        if needs_incrementals and table in probe.graph.nodes:
            finding = replace(finding, absorbed=incrementals_downstream(probe, table))
        if seed_edit := changes.edits.seed_edit(table):
            finding = replace(finding, edit=seed_edit)
        elif changes.inputs.is_input(table) and finding.kind not in ("stale", "schema"):
            finding = with_load(probe, finding, wrong_rows, changes.case.history, changes.case.named(table))
        self.findings.append(finding)


def _symptoms_in_order(cases: Sequence[FailureToExplain]) -> list[tuple[Symptom, Result, FailureToExplain]]:
    found = []
    for case in cases:
        for symptom, result in symptoms_of(case.failure, case.settings).items():
            found.append((symptom, result, case))
    return sorted(found, key=lambda each: SEARCH_ORDER.index(type(each[0])))


def _is_same_cause(known: Finding, found: Finding) -> bool:
    if known.table != found.table:
        return False
    if known.edit and found.edit and "schema" not in (known.kind, found.kind):
        return True
    return _cause(known) == _cause(found)


def _merged(known: Finding, found: Finding) -> Finding:
    """The last line of a finding's evidence is about the check that led to it."""
    if not (found.failed_column or found.segment) or not found.evidence or found.kind == "schema":
        return known
    evidence = dict.fromkeys((*known.evidence, found.evidence[-1]))
    return replace(known, evidence=tuple(evidence), segment=known.segment or found.segment)


def _cause(finding: Finding) -> tuple[object, ...]:
    """What two findings have in common if they are about the same fault."""
    if finding.join:
        return finding.kind, finding.table, (finding.join.alias, finding.join.condition)
    if finding.duplicates:
        return finding.kind, finding.table, finding.duplicates.key
    return finding.kind, finding.table, finding.column
