"""The cause of one failed check: first try the edits, then follow its rows, then weigh the inputs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from dw_core.diagnosis.rules.edits import with_edit
from dw_core.diagnosis.rules.history import BuildHistory
from dw_core.diagnosis.rules.symptoms import SchemaChange
from dw_core.diagnosis.search.edit_trials import EditVerdict, edit_finding, try_edits
from dw_core.diagnosis.search.effects import Effects
from dw_core.diagnosis.search.elimination import Elimination
from dw_core.diagnosis.search.input_findings import Located
from dw_core.diagnosis.search.inquiry import Inquiry
from dw_core.incidents.diagnosis import Finding
from dw_core.words import listed

Follow = Callable[[BuildHistory], Sequence[Finding]]
"""Follows the failure's rows upstream, with a history that says which models count as edited."""


def find_causes(inquiry: Inquiry, follow: Follow, earlier: Sequence[Finding]) -> list[Located]:
    """The findings for one check. `earlier` are those for the incident's others, which may explain it too."""
    history = inquiry.case.history
    if isinstance(inquiry.symptom, SchemaChange):
        return [Located(_with_its_edit(inquiry, finding)) for finding in follow(history)]

    known = [finding for finding in earlier if finding.table in inquiry.upstream]
    edits = try_edits(inquiry, inquiry.changes.edits.edited(inquiry.upstream))
    known_edits = {finding.table for finding in known if finding.edit}
    if not known_edits.isdisjoint(model.table for model in edits.causes or edits.unclear):
        return []

    cleared = {model.table for model in edits.cleared}
    notes = inquiry.probe.ruled_out
    noted = len(notes)
    followed = follow(replace(history, edited=history.edited - cleared))
    if edits.causes:
        del notes[noted:]  # Beside a trial, what the counts could not tell is of no interest.
        return [Located(with_edit(edit_finding(inquiry, model, edits), followed)) for model in edits.causes]

    if not known:
        _rule_out(inquiry, edits)
    elimination = Elimination(inquiry, edits)
    if followed:
        return Effects(inquiry, edits, elimination, known).with_causes(followed)
    if known:
        return elimination.second_cause(known)
    return elimination.causes() or Effects(inquiry, edits, elimination, known).with_causes(
        elimination.places()
    )


def _with_its_edit(inquiry: Inquiry, finding: Finding) -> Finding:
    """A changed column has no rows to measure. Its search names a model only if that has been edited."""
    for model in inquiry.changes.edits.edited([finding.table]):
        if model.edit.lines and not model.is_cosmetic:
            return replace(finding, edit=model.edit)
    return finding


def _rule_out(inquiry: Inquiry, edits: EditVerdict) -> None:
    notes = inquiry.probe.ruled_out
    if cosmetic := [model.table for model in edits.cleared if model.is_cosmetic]:
        notes.append(f"The edit to {listed(cosmetic)} leaves the query of a full build as it was.")
    if tried := [model.table for model in edits.cleared if not model.is_cosmetic]:
        notes.append(f"{inquiry.result.label} fails just the same with the last good SQL of {listed(tried)}.")
