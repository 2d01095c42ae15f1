"""Deciding which stage or source is to blame when too few or too many rows reach a table."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from dw_core.diagnosis.rules.history import CountChange
from dw_core.diagnosis.rules.row_flow import RowFlow, RowSource, Stage
from dw_core.diagnosis.rules.suspects import SUFFICIENT_SHARE, matches_closely
from dw_core.diagnosis.rules.symptoms import VolumeChange

LARGE_SHARE = 0.5
"""A source that moved unusually is a cause if it can answer for this share of the change."""


@dataclass(frozen=True)
class Blame:
    """One stage, or some sources with how each changed. Neither, if the counts do not tell."""

    stage: Stage | None = None
    sources: Mapping[RowSource, CountChange] = field(default_factory=dict)


@dataclass(frozen=True)
class VolumeEvidence:
    """What was measured for one `VolumeChange`."""

    symptom: VolumeChange
    rows: int
    """How many of the rows that the check reads the table has now."""
    flow: RowFlow
    source_changes: Mapping[RowSource, CountChange | None]
    """None for a source whose earlier counts are not known."""
    edited: Collection[str]
    """The models that have been edited since the last good build."""

    @property
    def change(self) -> float:
        """How many rows too many the table has. Negative if it has too few."""
        return self.symptom.change_in_rows(self.rows)

    def rules_out(self, source: RowSource) -> bool:
        """Whether a source was measured finely enough to show that it cannot have made the change."""
        measured = self.source_changes[source]
        if measured is None:
            return False
        same_way = measured.difference if self.change > 0 else -measured.difference
        most_rows = max(same_way, 0.0) + measured.uncertainty
        scale = source.scale
        if (
            not self.symptom.is_whole_table
        ):  # What a source lacks may all belong to the rows that were checked.
            scale = max(scale, 1.0)
        return most_rows * scale < SUFFICIENT_SHARE * abs(self.change)


def large_enough_stages(flow: RowFlow, change: float) -> list[Stage]:
    """The stages that drop, or add, enough rows to have made the change."""
    return [stage for stage in flow.stages if stage.effect / change >= SUFFICIENT_SHARE]


def blame_for_change(evidence: VolumeEvidence) -> Blame:
    """Explain a count or a sum that has left its usual range. The surest reading is tried first."""
    if blame := _blame_for_empty_table(evidence):
        return blame
    if matching := _sources_matching_change(evidence):
        return Blame(sources=_only_unusual(matching) or matching)

    moved = _sources_with_large_moves(evidence)
    if not evidence.symptom.counts_rows:
        return _blame_for_sum(evidence, moved)

    sources_are_steady = not moved and _sources_are_comparable(evidence)
    if stage := _stage_matching_change(evidence, sources_are_steady):
        return Blame(stage)
    if moved:
        return Blame(sources=moved)
    return _blame_by_elimination(evidence, sources_are_steady)


def blame_for_reconciliation(evidence: VolumeEvidence, other_side_is_unfiltered: bool) -> Blame:
    """Explain the gap between the two sides of a reconciliation, if exactly one thing is of its size."""
    if blame := _blame_for_empty_table(evidence):
        return blame
    stages = []
    for stage in _stages_near_change(evidence):
        if _can_explain_gap(stage, evidence, other_side_is_unfiltered):
            stages.append(stage)
    moved = _only_unusual(_sources_matching_change(evidence))
    if not stages:
        return Blame(sources=moved)
    if len(stages) == 1 and not moved:
        return Blame(stages[0])
    return Blame()


def _can_explain_gap(stage: Stage, evidence: VolumeEvidence, other_side_is_unfiltered: bool) -> bool:
    if evidence.symptom.counts_rows:
        if not matches_closely(stage.effect, evidence.change):
            return False
    elif stage.kind == "merge":  # Grouping rows leaves their sum as it was.
        return False
    if stage.kind == "filter":  # A filtered other side may drop the same rows.
        return other_side_is_unfiltered or stage.node.model in evidence.edited
    return True


def _blame_for_empty_table(evidence: VolumeEvidence) -> Blame | None:
    """An empty table needs no history: the one place where the rows run out is the origin."""
    if evidence.rows:
        return None
    empty_sources = {}
    for source, change in evidence.source_changes.items():
        if not source.rows:
            empty_sources[source] = change or CountChange(0, 0, True, "It is empty.")
    emptying_stages = [stage for stage in evidence.flow.stages if stage.before and not stage.after]
    if len(empty_sources) + len(emptying_stages) != 1:
        return None
    if emptying_stages:
        return Blame(emptying_stages[0])
    return Blame(sources=empty_sources)


def _sources_matching_change(evidence: VolumeEvidence) -> dict[RowSource, CountChange]:
    """The sources that have moved by about as much as the table."""
    matching = {}
    for source, change in evidence.source_changes.items():
        if change and _is_near(source.scale * change.difference, evidence.change):
            matching[source] = change
    return matching


def _sources_with_large_moves(evidence: VolumeEvidence) -> dict[RowSource, CountChange]:
    """The sources that have moved unusually, in the table's direction and by a good part of its change."""
    moved = {}
    for source, change in evidence.source_changes.items():
        if change and change.is_unusual:
            effect = max(source.scale, 1) * change.difference
            if effect / evidence.change >= LARGE_SHARE:
                moved[source] = change
    return moved


def _only_unusual(changes: Mapping[RowSource, CountChange]) -> dict[RowSource, CountChange]:
    return {source: change for source, change in changes.items() if change.is_unusual}


def _blame_for_sum(evidence: VolumeEvidence, moved: Mapping[RowSource, CountChange]) -> Blame:
    """A sum follows the rows only roughly, so a stage need only be near the change, if nothing else is."""
    stages = []
    for stage in _stages_near_change(evidence):
        is_edited_filter = stage.kind == "filter" and stage.node.model in evidence.edited
        if _should_keep_row_count(stage) or is_edited_filter:
            stages.append(stage)
    if len(stages) == 1 and not moved:
        return Blame(stages[0])
    return Blame(sources=moved)


def _sources_are_comparable(evidence: VolumeEvidence) -> bool:
    """Whether the counts rule out every source, and the counts are of the rows that the check read."""
    symptom = evidence.symptom
    same_rows = symptom.is_whole_table or (evidence.flow.is_scoped and not symptom.has_own_filter)
    return same_rows and all(map(evidence.rules_out, evidence.source_changes))


def _stage_matching_change(evidence: VolumeEvidence, sources_are_steady: bool) -> Stage | None:
    """The one stage whose effect closely matches the change. Among several, the one that was edited."""
    close = []
    for stage in large_enough_stages(evidence.flow, evidence.change):
        # A filter drops rows on good days too, so it is a suspect only if the sources are steady.
        is_suspect = sources_are_steady or _should_keep_row_count(stage)
        if is_suspect and matches_closely(stage.effect, evidence.change):
            close.append(stage)
    if len(close) > 1:
        close = [stage for stage in close if stage.node.model in evidence.edited]
    if len(close) == 1:
        return close[0]
    return None


def _blame_by_elimination(evidence: VolumeEvidence, sources_are_steady: bool) -> Blame:
    """With everything counted, blame the only stage or source that is left."""
    flow, change = evidence.flow, evidence.change
    if not flow.is_complete or not evidence.symptom.is_whole_table:
        return Blame()
    # Extra rows may also come of a looser filter, which no count would show.
    if change > 0 and any(map(_may_drop_rows, flow.stages)):
        return Blame()

    stages = large_enough_stages(flow, change)
    if sources_are_steady and len(stages) == 1 and change < 0:
        return Blame(stages[0])
    if stages or evidence.edited or not evidence.symptom.has_earlier_value:
        return Blame()

    uncounted = [source for source, known in evidence.source_changes.items() if not known and source.scale]
    if len(uncounted) != 1:
        return Blame()
    (source,) = uncounted
    difference = change / source.scale
    basis = "It has no earlier count. Nothing else on the way can have made the difference."
    return Blame(sources={source: CountChange(source.rows - difference, difference, True, basis)})


def _should_keep_row_count(stage: Stage) -> bool:
    """Joins and full builds seldom change the number of rows on a good day, unlike the other stages."""
    return stage.kind in ("join", "build")


def _may_drop_rows(stage: Stage) -> bool:
    return stage.kind in ("filter", "merge") or stage.after < stage.before


def _stages_near_change(evidence: VolumeEvidence) -> list[Stage]:
    return [stage for stage in evidence.flow.stages if _is_near(stage.effect, evidence.change)]


def _is_near(effect: float, change: float) -> bool:
    """Whether `effect` has the sign of `change` and roughly its size."""
    return SUFFICIENT_SHARE <= effect / change <= 1 / SUFFICIENT_SHARE
