"""Picking a failed check's cause from what has changed, when no edit has been shown to be it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import timedelta

from sqlglot import exp

from dw_core.diagnosis.rules.input_changes import InputChange, State, closeness, telling_signs
from dw_core.diagnosis.search.edit_trials import EditVerdict, edit_finding, try_edits
from dw_core.diagnosis.search.edits import EditFinder
from dw_core.diagnosis.search.input_findings import Located, cause_and_effect, input_finding
from dw_core.diagnosis.search.input_suspects import InputSuspects
from dw_core.diagnosis.search.inquiry import Inquiry
from dw_core.diagnosis.search.kept_rows import Rebuilds
from dw_core.diagnosis.search.watermarks import backdated_load
from dw_core.diagnosis.search.wrong_values import ValueTracer
from dw_core.errors import logged_and_ignored
from dw_core.incidents.diagnosis import Finding
from dw_core.sql.query_node import Untraceable
from dw_core.words import listed

_RECENT_EDITS = timedelta(days=7)
_CLOCK_AND_CHANCE = (exp.CurrentDate, exp.CurrentTimestamp, exp.CurrentDatetime, exp.Rand, exp.Uuid)


class Elimination:
    """For one failed check, whose edits have been tried."""

    def __init__(self, inquiry: Inquiry, edits: EditVerdict) -> None:
        self._inquiry, self._edits = inquiry, edits
        self._probe, self._changes = inquiry.probe, inquiry.changes
        self._suspects = InputSuspects(inquiry)

    def causes(self) -> list[Located]:
        """Try each way of telling, the surest first."""
        everything = self._inquiry.upstream
        return (
            self._wrong_values_in_input()
            or self.unusual_inputs(everything)
            or self._kept_rows()
            or self._unmatched_keys_in_input()
            or self._earlier_edits()
            or self._only_edit(everything)
            or self._only_input()
        )

    def is_as_before(self, model: str) -> bool:
        """Whether nothing that a model is made from has changed, by the records of each input."""
        above = [model, *self._probe.graph.upstream(model)]
        if any(each.table in above for each in self._edits.unclear):
            return False
        if not set(above).isdisjoint(self._may_change_by_themselves()):
            return False
        changes = [each for each in self._suspects.all if each.table in above]
        return bool(changes) and all(each.state is State.SAME and not each.signs for each in changes)

    def has_suspects(self) -> bool:
        """Whether anything with a say is known to have changed since the last good build."""
        return bool(self._edits.unclear) or any(
            each.state is not State.UNKNOWN for each in self._suspects.changed
        )

    def places(self) -> list[Finding]:
        """With no cause found: the model that makes the wrong values, or else a note of what is left."""
        gauge = self._inquiry.gauge
        if gauge and gauge.breach and not gauge.breach.parent:
            with logged_and_ignored(Untraceable):
                if finding := ValueTracer(self._inquiry, gauge.breach).in_models():
                    return [finding]
        self._say_what_is_left()
        return []

    def unusual_inputs(self, among: Collection[str]) -> list[Located]:
        """The input that is unlike its own past in a way that bears on the failure."""
        return [self._located(change) for change in self._suspects.unusual(among)]

    def exceptional_changes(self, among: Collection[str]) -> list[Located]:
        """A change that no model can be expected to cope with, which leaves out a usual load."""
        if self._inquiry.case.history.good is None:
            return []
        if found := self.unusual_inputs(among) or self._only_edit(among):
            return found
        suspect = self._suspects.only_change(among)
        return [self._located(suspect)] if suspect and suspect.state is State.TOUCHED else []

    def second_cause(self, known: Sequence[Finding]) -> list[Located]:
        """Beside a cause that is known, only wrong values in what the failed column is made from are one."""
        inquiry = self._inquiry
        tables = [finding.table for finding in known]
        explained = {*tables, *self._probe.graph.upstream(*tables)}
        if inquiry.case.history.good is None or not explained.isdisjoint(inquiry.influence.carried):
            return []
        found = []
        for change in self._suspects.unusual([table for table in inquiry.upstream if table not in explained]):
            sign = telling_signs(change, inquiry.question)[0]
            if sign.column and closeness(change.table, sign, inquiry.question) == 2:
                found.append(self._located(change))
        return found

    def _located(self, change: InputChange) -> Located:
        return input_finding(self._inquiry, change, self._suspects.unchanged())

    def _wrong_values_in_input(self) -> list[Located]:
        gauge = self._inquiry.gauge
        if gauge is None or gauge.breach is None or gauge.breach.parent:
            return []
        located = ValueTracer(self._inquiry, gauge.breach).in_inputs()
        if located is None:
            return []
        # They may always have been there, for an edit to let through.
        has_changed = self._changes.inputs.change(located.finding.table).state is not State.UNKNOWN
        return [located] if has_changed or not self._edits.unclear else []

    def _unmatched_keys_in_input(self) -> list[Located]:
        """A key with no match is the wrong one only if its match is known not to have gone."""
        gauge = self._inquiry.gauge
        if gauge is None or gauge.breach is None or gauge.breach.parent is None or self._edits.unclear:
            return []
        parent = gauge.breach.parent.table
        above = {parent, *self._probe.graph.upstream(parent)}
        if any(each.table in above and each.state is State.UNKNOWN for each in self._suspects.changed):
            return []
        located = ValueTracer(self._inquiry, gauge.breach).in_inputs()
        return [located] if located else []

    def _kept_rows(self) -> list[Located]:
        finding = Rebuilds(self._inquiry).finding()
        if finding is None:
            return []
        edited = self._changes.edits.edited([finding.table]) if self._probe.keeps_rows(finding.table) else []
        if not edited and (cause := backdated_load(self._inquiry, finding.table)):
            return cause_and_effect(cause, finding)
        return [Located(replace(finding, edit=edited[0].edit if edited else None))]

    def _earlier_edits(self) -> list[Located]:
        """A check may have passed between an edit and the first build to run it, or have only warned."""
        case = self._inquiry.case
        history = case.history.before_edits_since((case.now or case.failure.at) - _RECENT_EDITS)
        edited = EditFinder(self._probe, self._changes.replays, history).edited(self._inquiry.upstream)
        edits = try_edits(self._inquiry, [model for model in edited if model.before])
        note = "The edit is older than the last build that passed."
        findings = [edit_finding(self._inquiry, model, edits) for model in edits.causes]
        return [Located(replace(finding, evidence=(*finding.evidence, note))) for finding in findings]

    def _only_edit(self, among: Collection[str]) -> list[Located]:
        """An edit that no trial has settled, if the inputs have had no more than their usual loads."""
        unclear = [model for model in self._edits.unclear if model.table in among]
        if len(unclear) != 1:
            return []
        (model,) = unclear
        # If nothing is known of the edit, it may be a mere comment.
        is_known = model.before is not None or self._probe.dbt.nodes[model.table].language != "sql"
        for change in self._suspects.changed:
            if change.table in among and not (is_known and change.state is State.LOADED):
                return []
        return [Located(edit_finding(self._inquiry, model, self._edits))]

    def _only_input(self) -> list[Located]:
        """The one input that is left, if nothing that cannot be seen may have changed too."""
        if self._inquiry.case.history.good is None or self._edits.unclear:
            return []
        suspect = self._suspects.only_change(self._inquiry.upstream)
        if suspect is None or (suspect.state is not State.TOUCHED and self._may_change_by_themselves()):
            return []
        if suspect.state is State.UNKNOWN and len(self._suspects.all) > 1:  # Nothing at all was measured.
            return []
        return [self._located(suspect)]

    def _may_change_by_themselves(self) -> list[str]:
        """The tables with a say that read the clock, or whose making no query stands for."""
        tables = []
        for table in self._inquiry.influence.columns:
            if not self._changes.inputs.is_input(table):
                query = self._changes.replays.today(table)
                if query is None or query.find(*_CLOCK_AND_CHANCE):
                    tables.append(table)
        return tables

    def _say_what_is_left(self) -> None:
        notes, label = self._probe.ruled_out, self._inquiry.result.label
        if edited := [model.table for model in self._edits.unclear]:
            notes.append(f"The edit to {listed(edited)} may matter to {label}, but does not account for it.")
        if same := self._suspects.unchanged():
            notes.append(f"What {label} takes from {listed(same)} is as it was at the last good build.")
        changed = self._suspects.changed
        if known := [each.table for each in changed if each.state is not State.UNKNOWN]:
            notes.append(f"No one change to {listed(known)} is shown to account for {label}.")
        if unknown := [each.table for each in changed if each.state is State.UNKNOWN]:
            notes.append(f"What {listed(unknown)} held at the last good build is not on record.")
        if others := self._may_change_by_themselves():
            notes.append(f"The rows of {listed(others)} may change with no change to their inputs.")
