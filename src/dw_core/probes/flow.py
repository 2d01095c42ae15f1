"""Counting the rows before and after each join, filter and grouping on the way to a table."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from sqlglot import exp

from dw_core.diagnosis.flow import Flow, Stage, Supply
from dw_core.lineage.frames import inside, output
from dw_core.lineage.rows import Conditions, Rows, Untraceable, aliases_in
from dw_core.probes.probe import Probe


def measure_flow(probe: Probe, table: str) -> Flow:
    flow = Flow()
    waiting = [(probe.steps.stored(table), 1.0, True)]
    seen = set()
    for rows, scale, is_main in waiting:
        if rows in seen:
            continue
        seen.add(rows)
        try:
            if rows.stored:
                waiting += [(further, s, is_main) for further, s in _stored(probe, flow, rows, scale)]
            elif rows.branches:
                waiting += [(branch, scale, is_main) for branch in rows.branches]
                flow.whole &= isinstance(rows.query, exp.Union) and not rows.clause("distinct")
            else:
                stages, inputs = _select(probe, rows, scale)
                flow.stages += stages if is_main else []
                waiting += [(source, s, is_main and main) for source, s, main in inputs]
        except Untraceable as reason:
            probe.ruled_out.append(str(reason))
            flow.whole = False
    return flow


def size(probe: Probe, rows: Rows) -> int:
    return probe.counts(output(rows), rows)[0]


def _stored(probe: Probe, flow: Flow, rows: Rows, scale: float) -> Iterator[tuple[Rows, float]]:
    flow.tables.append(rows.owner)
    try:
        built = probe.steps.built(rows.owner)
    except Untraceable as reason:
        probe.ruled_out.append(str(reason))
        built = None
    if built is None:
        held = size(probe, rows)
        flow.supplies.append(Supply(rows.owner, held, scale))
        for parent in map(probe.steps.stored, probe.tables_read(rows.owner)):
            flow.whole = False
            yield parent, scale * _ratio(held, size(probe, parent))
        return
    if not rows.is_view:
        kind: Literal["build", "kept"] = "kept" if probe.keeps_rows(rows.owner) else "build"
        flow.stages.append(Stage(kind, rows, size(probe, built), size(probe, rows), scale=scale))
    yield built, scale


def _select(probe: Probe, step: Rows, scale: float) -> tuple[list[Stage], list[tuple[Rows, float, bool]]]:
    """The step's stages, and the inputs that supply its rows. A lookup supplies none."""
    order = list(step.inputs)
    if not order:
        return [], []
    first = step.input(order[0])
    if not (step.joins or step.where or step.reduces):
        return [], [(first, scale, True)]
    stages: list[Stage] = []
    rows = size(probe, first)
    applied: Conditions = ()

    def add(kind: Literal["join", "filter"], position: int, conditions: Conditions) -> int:
        (after,) = probe.counts(inside(step, applied, joins=position), step)
        stages.append(Stage(kind, step, rows, after, position, conditions))
        return after

    for position in range(len(order)):
        if position:
            rows = add("join", position, applied)
        later = set(order[position + 1 :])
        if due := tuple(c for c in step.where if c not in applied and not aliases_in(c) & later):
            applied += due
            rows = add("filter", position, due)
    if step.reduces:
        stages.append(Stage("merge", step, rows, size(probe, step)))

    inputs = []
    for index, stage in reversed(list(enumerate(stages))):
        stages[index] = replace(stage, scale=scale)
        joined = step.inputs[order[stage.position]] if stage.kind == "join" else None
        multiplies = stage.after > 1.2 * stage.before
        may_supply = joined and (multiplies or not step.joins[stage.position - 1].side)
        if joined and may_supply and (held := size(probe, joined)) >= stage.before:
            inputs.append((joined, scale * _ratio(stage.after, held), multiplies))
        scale *= _ratio(stage.after, stage.before)
    return stages, [(first, scale, True), *inputs]


def _ratio(after: int, before: int) -> float:
    return after / before if before else 1.0
