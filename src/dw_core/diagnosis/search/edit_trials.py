"""Testing the edits since the last good build: their earlier SQL is measured on today's inputs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from dw_core.diagnosis.rules.gauges import Effect, Reading, Target, distance_between
from dw_core.diagnosis.search.edits import EditedModel
from dw_core.diagnosis.search.gauges import Gauge
from dw_core.diagnosis.search.inquiry import Inquiry
from dw_core.errors import logged_and_ignored
from dw_core.incidents.diagnosis import Finding
from dw_core.lineage.influence import ANY
from dw_core.sql.expressions import count_star
from dw_core.sql.query_node import Untraceable
from dw_core.warehouse.measure.contents import checksum_of
from dw_core.warehouse.measure.scope import Scope
from dw_core.words import listed

MOST_TRIED_ALONE = 8
"""More edits are first narrowed down by halves."""


@dataclass
class EditVerdict:
    """What the trials say of each edited model."""

    causes: list[EditedModel] = field(default_factory=list)
    unclear: list[EditedModel] = field(default_factory=list)
    """Those that could not be tried, or that change the measure without accounting for the failure."""
    cleared: list[EditedModel] = field(default_factory=list)


def try_edits(inquiry: Inquiry, edited: Sequence[EditedModel]) -> EditVerdict:
    """Find the fewest edits whose undoing mends the failure."""
    verdict = EditVerdict()
    testable = []
    for model in edited:
        if model.is_cosmetic:
            verdict.cleared.append(model)
        elif model.before is not None:
            testable.append(model)
        elif _has_say(inquiry, model):
            verdict.unclear.append(model)

    together = _undo(inquiry, testable) if len(testable) > 1 else Effect.UNCLEAR
    if together is Effect.NONE:
        verdict.cleared += testable
        return verdict
    suspects = _narrowed(inquiry, testable) if together is Effect.MENDS else testable
    effects = {model.table: _undo(inquiry, [model]) for model in suspects[: 2 * MOST_TRIED_ALONE]}
    verdict.causes = _likeliest(
        [model for model in suspects if effects.get(model.table) is Effect.MENDS], inquiry
    )
    if not verdict.causes and together is Effect.MENDS:
        verdict.causes = _needed(inquiry, suspects)
    for model in testable:
        if model not in verdict.causes:
            is_cleared = (
                verdict.causes or effects.get(model.table) is Effect.NONE or _gives_the_same(inquiry, model)
            )
            (verdict.cleared if is_cleared else verdict.unclear).append(model)
    return verdict


def _has_say(inquiry: Inquiry, model: EditedModel) -> bool:
    """An ephemeral model is read as a part of its readers, so lineage never names it."""
    return inquiry.influence.has_say(model.table) or not inquiry.probe.graph.nodes[model.table].relation


def _gives_the_same(inquiry: Inquiry, model: EditedModel) -> bool:
    """Whether both versions give the same in the columns that have a say. This needs no model below it."""
    probe, names = inquiry.probe, inquiry.influence.columns.get(model.table)
    if not names or model.before is None:
        return False
    with logged_and_ignored(Untraceable):
        relation = probe.relation(model.table)
        if ANY in names:
            names = {name.lower() for name in model.before.named_selects}
        columns = [column.name for column in relation.columns if column.name.lower() in names or "*" in names]
        query = Scope(probe.warehouse, relation).select(count_star(), checksum_of(probe.warehouse, columns))
        gauge = Gauge(query, Target(), "", lambda rows: {str(rows[0]): 1.0})
        replays = inquiry.changes.replays
        return replays.read(gauge, [model.table], {}) == replays.read(gauge, [], _earlier_sql([model]))
    return False


def _undo(inquiry: Inquiry, models: Sequence[EditedModel]) -> Effect:
    return inquiry.trial(_earlier_sql(models))


def _earlier_sql(models: Sequence[EditedModel]) -> dict[str, exp.Query]:
    return {model.table: model.before for model in models if model.before}


def _narrowed(inquiry: Inquiry, models: list[EditedModel]) -> list[EditedModel]:
    """Keep the half that mends the failure by itself, for as long as there are many and one does."""
    while len(models) > MOST_TRIED_ALONE:
        halves = models[: len(models) // 2], models[len(models) // 2 :]
        enough = next((half for half in halves if _undo(inquiry, half) is Effect.MENDS), None)
        if enough is None:
            break
        models = enough
    return models


def _needed(inquiry: Inquiry, models: list[EditedModel]) -> list[EditedModel]:
    """Of edits that mend the failure together, those without which the others do not."""
    needed = list(models)
    for model in models[: 2 * MOST_TRIED_ALONE]:
        others = [each for each in needed if each is not model]
        if others and _undo(inquiry, others) is Effect.MENDS:
            needed = others
    return needed


def _likeliest(causes: list[EditedModel], inquiry: Inquiry) -> list[EditedModel]:
    """Where a check has no good value to aim for, several edits may move it. Keep those that move it most."""
    if len(causes) < 2 or (inquiry.gauge and inquiry.gauge.target.is_known):
        return causes
    moves = []
    for model in causes:
        undone = _earlier_sql([model])
        moves.append(
            distance_between(inquiry.read_rebuilt_below(undone) or {}, inquiry.read(instead=undone) or {})
        )
    return [model for model, move in zip(causes, moves, strict=True) if move >= max(moves) / 2]


def edit_finding(inquiry: Inquiry, model: EditedModel, verdict: EditVerdict) -> Finding:
    """The finding that an edit is the cause, with what its trial measured if it had one."""
    summary = f"{_what_changed(inquiry, model)} made {inquiry.result.label} fail"
    summary += "." if model.table == inquiry.table else f" in {inquiry.table}."
    evidence = []
    if model in verdict.causes:
        undone = _earlier_sql(verdict.causes)
        with_edit, without = inquiry.read_rebuilt_below(undone), inquiry.read(instead=undone)
        summary += f" {_comparison(inquiry, with_edit or {}, without or {})}"
        if others := [each.table for each in verdict.causes if each is not model]:
            evidence.append(f"It was undone together with the edit to {listed(others)}.")
    else:
        summary += " Its last good SQL could not show that, but nothing else that has a say is unusual."
    query = inquiry.probe.warehouse.engine.write(inquiry.gauge.query, pretty=True) if inquiry.gauge else ""
    return Finding("edit", model.table, summary, tuple(evidence), query, edit=model.edit)


def _what_changed(inquiry: Inquiry, model: EditedModel) -> str:
    own_id = inquiry.probe.dbt.nodes[model.table].unique_id
    changed = [code.unique_id for code in model.edit.code]
    if own_id in changed:
        return f"An edit to {model.table}"
    if changed:
        macros = listed(unique_id.rpartition(".")[2] for unique_id in changed)
        return f"An edit to the macro {macros}, which {model.table} uses,"
    return f"A change to a variable or a setting of {model.table}"


def _comparison(inquiry: Inquiry, with_edit: Reading, without: Reading) -> str:
    measure = inquiry.gauge.measure if inquiry.gauge else ""
    if not measure or None not in with_edit or None not in without:
        what = f"values of {inquiry.result.column}" if inquiry.result.column else "rows"
        return f"On today's inputs, its last good SQL gives other {what}."
    before, now = _number(without[None]), _number(with_edit[None])
    return f"On today's inputs, {measure} is {before} with the last good SQL, and {now} with the edit."


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 or value.is_integer() else f"{value:.4g}"
