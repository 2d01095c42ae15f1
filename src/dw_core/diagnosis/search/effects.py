"""Weighing what following the rows has found against what has changed.

Following the rows shows where a fault becomes visible. A filter that drops them, though, has mostly done so
for months, and the cause is then whatever has changed above it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from dw_core.diagnosis.rules.input_changes import State, telling_signs
from dw_core.diagnosis.rules.weighing import cause_among, may_be_effect
from dw_core.diagnosis.search.edit_trials import EditVerdict
from dw_core.diagnosis.search.elimination import Elimination
from dw_core.diagnosis.search.input_findings import Located, cause_and_effect
from dw_core.diagnosis.search.inquiry import Inquiry
from dw_core.diagnosis.search.key_sources import source_of_wrong_keys
from dw_core.diagnosis.search.watermarks import backdated_load
from dw_core.incidents.diagnosis import Edit, Finding

_BY_COUNTS = ("rows_lost", "rows_added", "segment_moved")


class Effects:
    """For one failed check. `known` are the findings for the incident's other checks."""

    def __init__(
        self, inquiry: Inquiry, edits: EditVerdict, elimination: Elimination, known: Sequence[Finding]
    ) -> None:
        self._inquiry, self._edits, self._elimination, self._known = inquiry, edits, elimination, known
        self._inputs = inquiry.changes.inputs

    def with_causes(self, followed: Sequence[Finding]) -> list[Located]:
        """Keep each finding that is a cause, and put its cause before each that is only an effect."""
        weighed: list[Located] = []
        for finding in sorted(followed, key=lambda finding: not self._inputs.is_input(finding.table)):
            if self._inputs.is_input(finding.table):
                weighed += self._instead_of_input(finding) or self._unless_as_before(finding)
            elif edit := self._own_edit(finding):
                weighed.append(Located(replace(finding, edit=edit)))
            else:
                weighed += self._after_its_cause(finding, [each.finding for each in weighed])
        return weighed

    def _instead_of_input(self, finding: Finding) -> list[Located]:
        """A source may always have had its NULLs or repeats, and its count may be off by chance."""
        if finding.kind == "stale":
            return []
        change = self._inputs.change(finding.table)
        if signs := telling_signs(change, self._inquiry.question):
            # A total may move as its amounts do, which no count of rows shows.
            is_about_other_values = (
                signs[0].column and signs[0].column.lower() != (finding.column or "").lower()
            )
            is_better_told = finding.kind in _BY_COUNTS and is_about_other_values
            return self._elimination.unusual_inputs([finding.table]) if is_better_told else []
        if change.state is State.UNKNOWN:
            return []
        if change.state is State.SAME:
            return self._elimination.exceptional_changes(self._inquiry.upstream)
        if finding.kind in _BY_COUNTS or self._inquiry.case.history.contents(finding.table):
            return self._elimination.unusual_inputs(self._inquiry.upstream)
        return []

    def _unless_as_before(self, finding: Finding) -> list[Located]:
        change = self._inputs.change(finding.table)
        is_as_before = change.state is State.SAME and not change.signs and finding.kind != "stale"
        return self._what_has_changed(finding) if is_as_before else [Located(finding)]

    def _what_has_changed(self, finding: Finding) -> list[Located]:
        """Something that was so at the last good build too is the cause only if nothing else has changed."""
        if not self._elimination.has_suspects():
            return [Located(finding)]
        self._inquiry.probe.ruled_out.append(f"{finding.summary} But it was so at the last good build too.")
        return [] if self._known else self._elimination.causes()

    def _own_edit(self, finding: Finding) -> Edit | None:
        """The edit to the finding's model, unless it is cleared. No trial tells of incremental runs."""
        suspects = self._edits.unclear
        if finding.kind == "not_rebuilt" and self._inquiry.probe.keeps_rows(finding.table):
            suspects = [*suspects, *self._edits.cleared]
        return next((each.edit for each in suspects if each.table == finding.table and each.edit.lines), None)

    def _after_its_cause(self, finding: Finding, found: Sequence[Finding]) -> list[Located]:
        graph = self._inquiry.probe.graph
        if finding.kind == "not_rebuilt" and (cause := backdated_load(self._inquiry, finding.table)):
            return cause_and_effect(cause, finding)
        if not may_be_effect(finding, graph):
            return [Located(finding)]
        if cause := cause_among([*self._known, *found], finding, graph):
            return [Located(replace(finding, effect_of=cause.table))]
        changes = self._elimination.exceptional_changes(graph.upstream(finding.table))
        if cause := cause_among([each.finding for each in changes], finding, graph):
            return [*changes, Located(replace(finding, effect_of=cause.table))]
        join = finding.join if finding.kind == "missing_keys" else None
        if join and (cause := source_of_wrong_keys(self._inquiry, join)):
            cause = replace(cause, query=finding.query)
            return cause_and_effect(cause, finding)
        if self._elimination.is_as_before(finding.table):
            return self._what_has_changed(finding)
        return [Located(finding)]
