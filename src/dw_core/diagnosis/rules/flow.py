"""Rows on their way to a table, and who is to blame when too few or too many arrive."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

from dw_core.diagnosis.rules.history import Movement
from dw_core.diagnosis.rules.leads import SUFFICIENT, fits
from dw_core.diagnosis.rules.symptoms import Volume
from dw_core.sql.query_node import Conditions, QueryNode


@dataclass(frozen=True)
class Stage:
    """Something in a model that turns `before` rows into `after`."""

    kind: Literal["join", "filter", "merge", "build", "kept"]
    """`build` leads from what a table's SQL gives now to what it holds; so does `kept`, if incremental."""
    step: QueryNode
    before: int
    after: int
    position: int = 0
    """How many of the step's joins have been made by then."""
    conditions: Conditions = ()
    scale: float = 1.0
    """How many rows of the failed table one row here ends up as."""
    scope: Conditions = ()
    """The check's window and filter, if only those rows were counted."""

    @property
    def effect(self) -> float:
        return self.scale * (self.after - self.before)


@dataclass(frozen=True)
class Supply:
    """A table whose SQL is not known, usually a source, and whose rows become the failed table's."""

    table: str
    rows: int
    scale: float
    scope: Conditions = ()
    """The check's window and filter, if they can be put in terms of its rows."""


@dataclass
class Flow:
    stages: list[Stage] = field(default_factory=list)
    supplies: list[Supply] = field(default_factory=list)
    """Nearest first."""
    tables: list[str] = field(default_factory=list)
    whole: bool = True
    """False if some part could not be counted."""
    scoped: bool = False
    """Whether every stage was counted within the check's window and filter."""

    def without(self, tables: Collection[str]) -> Flow:
        return Flow(
            [stage for stage in self.stages if stage.step.owner not in tables],
            [supply for supply in self.supplies if supply.table not in tables],
            [table for table in self.tables if table not in tables],
            self.whole,
            self.scoped,
        )


@dataclass(frozen=True)
class Blame:
    stage: Stage | None = None
    supplies: Mapping[Supply, Movement] = field(default_factory=dict)


def able_stages(flow: Flow, change: float) -> list[Stage]:
    return [stage for stage in flow.stages if stage.effect / change >= SUFFICIENT]


def blame_for(
    symptom: Volume, rows: int, flow: Flow, moves: Mapping[Supply, Movement | None], edited: Collection[str]
) -> Blame:
    """The surest reading first. `moves` has None for a supply whose earlier counts are not known."""
    change = symptom.change(rows)
    if not rows and (blame := _emptied(flow, moves)):
        return blame
    known = {supply: move for supply, move in moves.items() if move}
    fitting = {s: m for s, m in known.items() if _is_near(s.scale * m.change, change)}
    if fitting:
        return Blame(supplies={s: m for s, m in fitting.items() if m.unusual} or fitting)
    moved = {s: m for s, m in known.items() if m.unusual and max(s.scale, 1) * m.change / change >= 0.5}
    if not symptom.in_rows:  # A sum follows the rows only roughly.
        near = [s for s in _near(flow, change) if s.kind in ("join", "build") or _is_edited(s, edited)]
        return Blame(near[0]) if len(near) == 1 and not moved else Blame(supplies=moved)

    # A filter drops rows on good days too, so it is a suspect only once the supplies are known to be steady.
    able = able_stages(flow, change)
    comparable = symptom.whole_table or (flow.scoped and not symptom.own_filter)
    steady = len(known) == len(moves) and not moved and comparable
    close = [s for s in able if (steady or s.kind in ("join", "build")) and fits(s.effect, change)]
    if len(close) > 1:
        close = [stage for stage in close if stage.step.owner in edited] or close
    if len(close) == 1:
        return Blame(close[0])
    # With everything counted, the only suspect left did it. Extra rows may also come of a looser filter.
    narrows = any(stage.kind in ("filter", "merge") or stage.after < stage.before for stage in flow.stages)
    if moved or not flow.whole or not symptom.whole_table or (change > 0 and narrows):
        return Blame(supplies=moved)
    if steady and len(able) == 1 and change < 0:
        return Blame(able[0])
    unknown = [supply for supply, move in moves.items() if not move and supply.scale]
    if len(unknown) == 1 and not able and not edited and symptom.measured:
        (supply,) = unknown
        shift = change / supply.scale
        basis = "It has no earlier count. Nothing else on the way can have made the difference."
        return Blame(supplies={supply: Movement(supply.rows - shift, shift, True, basis)})
    return Blame()


def blame_for_gap(
    symptom: Volume,
    rows: int,
    flow: Flow,
    moves: Mapping[Supply, Movement | None],
    edited: Collection[str],
    unfiltered: bool,
) -> Blame:
    """For a reconciliation. Unless its other side is `unfiltered`, that may drop what a filter drops."""
    change = symptom.change(rows)
    if not rows and (blame := _emptied(flow, moves)):
        return blame
    near = [
        stage
        for stage in _near(flow, change)
        if (fits(stage.effect, change) or not symptom.in_rows)
        and (stage.kind != "merge" or symptom.in_rows)
        and (stage.kind != "filter" or unfiltered or _is_edited(stage, edited))
    ]
    moved = {s: m for s, m in moves.items() if m and m.unusual and _is_near(s.scale * m.change, change)}
    if len(near) + bool(moved) != 1:
        return Blame()
    return Blame(near[0]) if near else Blame(supplies=moved)


def _is_near(effect: float, change: float) -> bool:
    return SUFFICIENT <= effect / change <= 1 / SUFFICIENT


def _near(flow: Flow, change: float) -> list[Stage]:
    return [stage for stage in flow.stages if _is_near(stage.effect, change)]


def _is_edited(stage: Stage, edited: Collection[str]) -> bool:
    return stage.kind == "filter" and stage.step.owner in edited


def _emptied(flow: Flow, moves: Mapping[Supply, Movement | None]) -> Blame | None:
    """An empty table needs no history: the first place with no rows is the origin."""
    empty = {s: m or Movement(0, 0, True, "It is empty.") for s, m in moves.items() if not s.rows}
    stages = [stage for stage in flow.stages if stage.before and not stage.after]
    if len(empty) + len(stages) != 1:
        return None
    return Blame(stages[0]) if stages else Blame(supplies=empty)
