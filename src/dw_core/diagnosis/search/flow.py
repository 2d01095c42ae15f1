"""Counting the rows before and after each join, filter and grouping on the way to a table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from sqlglot import exp

from dw_core.diagnosis.rules.flow import Flow, Stage, Supply
from dw_core.diagnosis.search.probe import Probe
from dw_core.sql.fragments import inside, into_branch, output
from dw_core.sql.query_node import Conditions, QueryNode, Untraceable, aliases_in, column_names, realias


class _Way(NamedTuple):
    rows: QueryNode
    scale: float
    keep: Conditions = ()
    """The check's window and filter, for as long as they can be put in terms of these rows."""
    is_main: bool = True
    """False behind a join that only matches the rows, where a usual filter would seem to lose them."""


def measure_flow(probe: Probe, table: str, keep: Conditions, summing: Sequence[QueryNode]) -> Flow:
    """`summing` are steps that add up the value in question. Their rows count though they are looked up."""
    flow, last = Flow(scoped=bool(keep)), probe.steps.stored(table)
    seen: set[QueryNode] = set()
    _walk(probe, flow, seen, _Way(last, 1.0, keep))
    for step in summing:
        if step not in seen:
            _walk(probe, flow, seen, _Way(step, _ratio(size(probe, last, keep), size(probe, step))))
    return flow


def size(probe: Probe, rows: QueryNode, keep: Conditions = ()) -> int:
    return probe.counts(output(rows, keep), rows)[0]


def _walk(probe: Probe, flow: Flow, seen: set[QueryNode], first: _Way) -> None:
    waiting = [first]
    for way in waiting:
        if (rows := way.rows) in seen:
            continue
        seen.add(rows)
        try:
            if rows.stored:
                waiting += _stored(probe, flow, way)
            elif rows.branches:
                waiting += [way._replace(rows=b, keep=into_branch(rows, b, way.keep)) for b in rows.branches]
                flow.whole &= isinstance(rows.query, exp.Union) and not rows.clause("distinct")
            elif rows.inputs:
                waiting += _select(probe, flow, way)
        except Untraceable as reason:
            probe.ruled_out.append(str(reason))
            flow.whole = False


def _stored(probe: Probe, flow: Flow, way: _Way) -> Iterator[_Way]:
    rows, scale, keep, is_main = way
    flow.tables.append(rows.owner)
    try:
        built = probe.steps.built(rows.owner)
    except Untraceable as reason:
        probe.ruled_out.append(str(reason))
        built = None
    if built is None:
        held = size(probe, rows)
        flow.supplies.append(Supply(rows.owner, held, scale, keep))
        for parent in map(probe.steps.stored, probe.tables_read(rows.owner)):
            flow.whole = False
            yield _Way(parent, scale * _ratio(held, size(probe, parent)), (), is_main)
        return
    if not set(column_names(keep)) <= set(built.columns):
        keep, flow.scoped = (), False
    if not rows.is_view:
        kind: Literal["build", "kept"] = "kept" if probe.keeps_rows(rows.owner) else "build"
        sizes = size(probe, built, keep), size(probe, rows, keep)
        flow.stages.append(Stage(kind, rows, *sizes, scale=scale, scope=keep))
    yield _Way(built, scale, keep, is_main)


def _select(probe: Probe, flow: Flow, way: _Way) -> list[_Way]:
    """Notes the step's stages, and returns the inputs that supply its rows. A lookup supplies none."""
    step, scale, keep, is_main = way
    alias, *_ = order = list(step.inputs)
    scope = tuple(filter(None, map(step.inward, keep)))
    if len(scope) < len(keep) or aliases_in(*scope) - {alias}:
        keep, scope, flow.scoped = (), (), False
    first = _Way(step.input(alias), scale, tuple(realias(c, alias) for c in scope), is_main)
    if not (step.joins or step.where or step.reduces):
        return [first]
    stages = _stages(probe, step, size(probe, first.rows, first.keep), scope, keep)

    inputs = []
    for index, stage in reversed(list(enumerate(stages))):
        stages[index] = replace(stage, scale=scale)
        joined = step.inputs[order[stage.position]] if stage.kind == "join" else None
        multiplies = stage.after > 1.2 * stage.before
        may_supply = joined and (multiplies or not step.joins[stage.position - 1].side)
        unscoped = stage.before * _ratio(size(probe, first.rows), stages[0].before) if may_supply else 0
        if joined and may_supply and (held := size(probe, joined)) >= unscoped:
            inputs.append(_Way(joined, scale * _ratio(stage.after, held), (), is_main and multiplies))
        scale *= _ratio(stage.after, stage.before)
    flow.stages += stages if is_main else []
    return [first._replace(scale=scale), *inputs]


def _stages(probe: Probe, step: QueryNode, rows: int, scope: Conditions, keep: Conditions) -> list[Stage]:
    """`scope` is `keep` in terms of the step's first input, of which `rows` meet it."""
    order, stages = list(step.inputs), []
    applied: Conditions = ()

    def add(kind: Literal["join", "filter"], position: int, conditions: Conditions) -> int:
        (after,) = probe.counts(inside(step, (*scope, *applied), joins=position), step)
        stages.append(Stage(kind, step, rows, after, position, conditions, scope=scope))
        return after

    for position in range(len(order)):
        if position:
            rows = add("join", position, applied)
        later = set(order[position + 1 :])
        if due := tuple(c for c in step.where if c not in applied and not aliases_in(c) & later):
            applied += due
            rows = add("filter", position, due)
    if step.reduces:
        stages.append(Stage("merge", step, rows, size(probe, step, keep), scope=keep))
    return stages


def _ratio(after: int, before: int) -> float:
    return after / before if before else 1.0
