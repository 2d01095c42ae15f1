"""The cause of one failed check: what has changed, weighed with what following its rows has found.

Following the rows shows where a fault becomes visible. A filter that drops them, though, has mostly done so
for months, and the cause is then whatever has changed above it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta

from sqlglot import exp

from dw_core.diagnosis.rules.edits import with_edit
from dw_core.diagnosis.rules.history import BuildHistory
from dw_core.diagnosis.rules.input_changes import InputChange, State, closeness, telling_signs
from dw_core.diagnosis.rules.symptoms import SchemaChange
from dw_core.diagnosis.rules.weighing import may_follow_from
from dw_core.diagnosis.search.edit_trials import EditVerdict, edit_finding, try_edits
from dw_core.diagnosis.search.edits import EditFinder
from dw_core.diagnosis.search.input_suspects import InputSuspects
from dw_core.diagnosis.search.inquiry import Inquiry
from dw_core.diagnosis.search.kept_rows import Rebuilds
from dw_core.diagnosis.search.wrong_values import Located, ValueTracer
from dw_core.errors import logged_and_ignored
from dw_core.incidents.diagnosis import Finding
from dw_core.sql.query_node import Untraceable
from dw_core.words import listed

_RECENT_EDITS = timedelta(days=7)
_CLOCK_AND_CHANCE = (exp.CurrentDate, exp.CurrentTimestamp, exp.CurrentDatetime, exp.Rand, exp.Uuid)

Follow = Callable[[BuildHistory], Sequence[Finding]]
"""Follows the failure's rows upstream, with a history that says which models count as edited."""


class CauseSearch:
    """`known` are the findings for the incident's other checks."""

    def __init__(self, inquiry: Inquiry, known: Sequence[Finding]) -> None:
        self._inquiry, self._probe, self._changes = inquiry, inquiry.probe, inquiry.changes
        self._suspects = InputSuspects(inquiry)
        self._known = [finding for finding in known if finding.table in inquiry.upstream]

    def find(self, follow: Follow) -> list[Located]:
        """The findings, each cause before its effects. None if an earlier finding explains this check too."""
        inquiry, history = self._inquiry, self._inquiry.case.history
        if isinstance(
            inquiry.symptom, SchemaChange
        ):  # It has no rows to measure, and its search knows the edits.
            return [Located(finding) for finding in follow(history)]
        edits = try_edits(inquiry, self._changes.edits.edited(inquiry.upstream))
        if edits.causes and any(finding.edit for finding in self._known):
            edited = {finding.table for finding in self._known}
            return (
                self._edits_as_causes(edits, ())
                if edited.isdisjoint(each.table for each in edits.causes)
                else []
            )
        if not edits.causes:
            self._rule_out(edits)
        cleared = {model.table for model in edits.cleared}
        followed = follow(replace(history, edited=history.edited - cleared))
        if edits.causes:
            return self._edits_as_causes(edits, followed)
        if followed:
            return self._weighed(followed, edits)
        if self._known:
            return self._second_cause()
        return self._among_changes(edits)

    def _edits_as_causes(self, edits: EditVerdict, followed: Sequence[Finding]) -> list[Located]:
        findings = [edit_finding(self._inquiry, model, edits) for model in edits.causes]
        return [Located(with_edit(finding, followed)) for finding in findings]

    def _rule_out(self, edits: EditVerdict) -> None:
        cosmetic = [model.table for model in edits.cleared if model.is_cosmetic]
        tried = [model.table for model in edits.cleared if not model.is_cosmetic]
        if cosmetic:
            self._probe.ruled_out.append(
                f"The edit to {listed(cosmetic)} leaves a full build's query as it was."
            )
        if tried:
            label = self._inquiry.result.label
            self._probe.ruled_out.append(
                f"{label} fails just the same with the last good SQL of {listed(tried)}."
            )

    def _weighed(self, followed: Sequence[Finding], edits: EditVerdict) -> list[Located]:
        """Keep each finding that is a cause, and put its cause before each that is only an effect."""
        edited = {model.table: model for model in (*edits.unclear, *edits.cleared)}
        causes = [
            each
            for each in (*self._known, *followed)
            if each.edit or self._changes.inputs.is_input(each.table)
        ]
        weighed = []
        for finding in followed:
            model = edited.get(finding.table)
            if self._changes.inputs.is_input(finding.table):
                weighed.append(self._instead_of_input(finding) or Located(finding))
            elif (
                model
                and model.edit.lines
                and (
                    model in edits.unclear
                    or (finding.kind == "not_rebuilt" and self._probe.keeps_rows(model.table))
                )
            ):
                weighed.append(Located(replace(finding, edit=model.edit)))
            else:
                weighed += self._with_cause(finding, causes)
        return weighed

    def _instead_of_input(self, finding: Finding) -> Located | None:
        """A source may always have had its NULLs or repeats, and a count may be off by chance."""
        if finding.kind in ("schema", "stale"):
            return None
        change = self._changes.inputs.change(finding.table)
        is_by_count = (
            finding.kind in ("rows_lost", "rows_added", "segment_moved") and change.state is not State.UNKNOWN
        )
        if change.state is not State.SAME and not is_by_count:
            return None
        if telling_signs(change, self._inquiry.question):
            return None
        suspect = self._suspects.unusual()
        if suspect is None and change.state is State.SAME:
            suspect = self._suspects.only_change()
        return self._suspects.located(suspect) if suspect and suspect.table != finding.table else None

    def _with_cause(self, finding: Finding, causes: Sequence[Finding]) -> list[Located]:
        """A finding about a model that has not been edited, after the change above it if there is one."""
        graph = self._probe.graph
        if finding.table not in graph.nodes or finding.kind in ("not_rebuilt", "schema"):
            return [Located(finding)]
        above = graph.upstream(finding.table)
        for cause in causes:
            if cause.table in above and not cause.effect_of and may_follow_from(finding, cause, graph):
                return [Located(replace(finding, effect_of=cause.table))]
        if self._inquiry.case.history.good is None:
            return [Located(finding)]
        suspect = self._suspects.unusual(finding.table) or self._touched(finding.table)
        located = self._suspects.located(suspect) if suspect else None
        if located is None or not may_follow_from(finding, located.finding, graph):
            return [Located(finding)]
        return [located, Located(replace(finding, effect_of=located.finding.table))]

    def _touched(self, above: str) -> InputChange | None:
        """A usual load is no cause in itself: the model should have coped with it."""
        suspect = self._suspects.only_change(above)
        return suspect if suspect and suspect.state is State.TOUCHED else None

    def _second_cause(self) -> list[Located]:
        """Beside a cause that is known, only wrong values of the failed column itself make another."""
        graph, question = self._probe.graph, self._inquiry.question
        known = [finding.table for finding in self._known]
        explained = {*known, *graph.upstream(*known)}
        if self._inquiry.case.history.good is None or not explained.isdisjoint(
            self._inquiry.influence.carried
        ):
            return []
        suspect = self._suspects.unusual()
        if suspect is None or suspect.table in explained:
            return []
        sign = telling_signs(suspect, question)[0]
        return (
            [self._suspects.located(suspect)]
            if sign.column and closeness(suspect.table, sign, question) == 2
            else []
        )

    def _among_changes(self, edits: EditVerdict) -> list[Located]:
        """With no finding so far, try each way of telling, the surest first."""
        inquiry = self._inquiry
        breach = inquiry.gauge.breach if inquiry.gauge else None
        tracer = ValueTracer(inquiry, breach) if breach else None
        # A key with no match may be wrong, or its match may be gone.
        if tracer and breach and not breach.parent and (located := tracer.in_inputs()):
            is_new = self._changes.inputs.change(located.finding.table).state is not State.UNKNOWN
            if is_new or not edits.unclear:
                return [located]
        if suspect := self._suspects.unusual():
            return [self._suspects.located(suspect)]
        if finding := Rebuilds(inquiry).finding():
            return self._weighed([finding], edits)
        has_kept_its_keys = (
            breach and breach.parent and not edits.unclear and self._is_on_record(breach.parent.table)
        )
        if tracer and has_kept_its_keys and (located := tracer.in_inputs()):
            return [located]
        if found := self._earlier_edits() or self._by_elimination(edits):
            return found
        if tracer and breach and not breach.parent:
            with logged_and_ignored(Untraceable):
                if finding := tracer.in_models():
                    return self._weighed([finding], edits)
        self._say_what_is_left(edits)
        return []

    def _is_on_record(self, table: str) -> bool:
        """Whether it would show if a table had lost rows by a change to one of its inputs."""
        above = {table, *self._probe.graph.upstream(table)}
        return all(each.state is not State.UNKNOWN for each in self._suspects.changed if each.table in above)

    def _earlier_edits(self) -> list[Located]:
        """A check may have passed between an edit and the first build to run it, or have only warned."""
        case = self._inquiry.case
        history = case.history.before_edits_since((case.now or case.failure.at) - _RECENT_EDITS)
        edited = EditFinder(self._probe, self._changes.replays, history).edited(self._inquiry.upstream)
        edits = try_edits(self._inquiry, [model for model in edited if model.before])
        note = "The edit is older than the last build that passed."
        findings = [edit_finding(self._inquiry, model, edits) for model in edits.causes]
        return [Located(replace(finding, evidence=(*finding.evidence, note))) for finding in findings]

    def _by_elimination(self, edits: EditVerdict) -> list[Located]:
        """The one edit or input that is left, if nothing that cannot be seen may have changed too."""
        if self._inquiry.case.history.good is None:
            return []
        if edits.unclear:
            states = {change.state for change in self._suspects.changed}
            model, *others = edits.unclear
            is_known = model.before is not None or self._probe.dbt.nodes[model.table].language != "sql"
            if others or not states <= ({State.LOADED} if is_known else set()):
                return []
            return [Located(edit_finding(self._inquiry, model, edits))]
        suspect = self._suspects.only_change()
        if suspect is None or (suspect.state is not State.TOUCHED and self._may_change_by_themselves()):
            return []
        return [self._suspects.located(suspect)]

    def _may_change_by_themselves(self) -> list[str]:
        """The tables with a say that read the clock, or whose making no query stands for."""
        replays, tables = self._changes.replays, []
        for table in self._inquiry.influence.columns:
            if self._changes.inputs.is_input(table):
                continue
            query = replays.today(table)
            if query is None or query.find(*_CLOCK_AND_CHANCE):
                tables.append(table)
        return tables

    def _say_what_is_left(self, edits: EditVerdict) -> None:
        notes, label = self._probe.ruled_out, self._inquiry.result.label
        if edits.unclear:
            edited = listed(model.table for model in edits.unclear)
            notes.append(f"The edit to {edited} may matter to {label}, but is not shown to account for it.")
        by_state: dict[State, list[str]] = {state: [] for state in State}
        for change in self._suspects.all:
            if self._inquiry.influence.has_say(change.table):
                by_state[change.state if change in self._suspects.changed else State.SAME].append(
                    change.table
                )
        if same := by_state[State.SAME]:
            notes.append(f"What {label} takes from {listed(same)} is as it was at the last good build.")
        if changed := by_state[State.LOADED] + by_state[State.TOUCHED]:
            notes.append(f"Nothing is clearly unusual in the changes to {listed(changed)}.")
        if unknown := by_state[State.UNKNOWN]:
            notes.append(f"What {listed(unknown)} held at the last good build is not on record.")
        if others := self._may_change_by_themselves():
            notes.append(f"The rows of {listed(others)} may change with no change to their inputs.")
