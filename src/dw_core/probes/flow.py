"""Counting the rows before and after each join, filter and grouping on the way to a table."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from sqlglot import exp

from dw_core.lineage.frames import inside, output
from dw_core.lineage.rows import Conditions, Rows, Untraceable, aliases_in
from dw_core.probes.probe import Probe


@dataclass(frozen=True)
class Stage:
    """Something in a model that turns `before` rows into `after`."""

    kind: Literal["join", "filter", "merge", "build"]
    """`build` is the step from what a table's SQL gives now to what the table holds."""
    step: Rows
    before: int
    after: int
    position: int = 0
    """How many of the step's joins have been made by then."""
    conditions: Conditions = ()
    scale: float = 1.0
    """How many rows of the failed table one row here ends up as."""

    @property
    def effect(self) -> float:
        return self.scale * (self.after - self.before)


@dataclass(frozen=True)
class Supply:
    """A table whose SQL is not known, usually a source, and whose rows become the failed table's."""

    table: str
    rows: int
    scale: float


@dataclass
class Flow:
    stages: list[Stage] = field(default_factory=list)
    supplies: list[Supply] = field(default_factory=list)
    """Nearest first."""
    tables: list[str] = field(default_factory=list)
    whole: bool = True
    """False if some part could not be counted."""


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
        flow.stages.append(Stage("build", rows, size(probe, built), size(probe, rows), scale=scale))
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
