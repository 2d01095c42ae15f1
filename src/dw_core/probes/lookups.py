"""Why a join finds no match: the lookup lacks the keys, or a filter excludes them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from sqlglot import exp

from dw_core.incidents.diagnosis import Join
from dw_core.lineage.frames import Match, all_present, inside, output, unmatched
from dw_core.lineage.rows import (
    Conditions,
    Rows,
    Untraceable,
    aliases_in,
    column_names,
    free_columns,
    passage,
    realias,
    shown,
)
from dw_core.lineage.steps import reference
from dw_core.probes.probe import Probe

_LOST = "unmatched"
_COUNT = "affected_rows"


@dataclass(frozen=True)
class Level:
    """A place on the way from a lookup to its root, and the lookup's keys as they are computed there."""

    rows: Rows
    keys: Conditions


@dataclass(frozen=True)
class Loss:
    """Unmatched keys that exist at `level` and not at `below`, which is None for the ON clause."""

    level: Level
    below: Level | None
    rows: int
    keys: int

    @property
    def is_stale(self) -> bool:
        return self.below is not None and self.below.rows.stored


class Misses:
    """The rows that a join leaves unmatched though they have a key, under some conditions."""

    def __init__(self, probe: Probe, match: Match, conditions: Conditions) -> None:
        if not match.keys:
            raise Untraceable(
                f"The join to {match.alias} in {match.step.owner} compares no keys for equality."
            )
        self.probe = probe
        self.match = match
        self.levels = levels_of(probe, match)
        wanted = [c for c in conditions if match.alias not in aliases_in(c)]
        self._frame = inside(
            match.step,
            (*wanted, unmatched(match.alias), *all_present(match.keys)),
            joins=match.position,
            marked=[match.alias],
        )
        names = column_names(match.keys)
        self._names = names if len(names) == len(match.keys) else [f"key_{i}" for i in range(len(match.keys))]
        named = (
            exp.alias_(key, name, quoted=True) for key, name in zip(match.keys, self._names, strict=True)
        )
        grouped = self._frame.select(*named, exp.alias_(exp.Count(this=exp.Star()), _COUNT, quoted=True))
        positions = (exp.Literal.number(i + 1) for i in range(len(match.keys)))
        self._keys = probe.steps.derive(_LOST, match.step.owner, grouped.group_by(*positions))

        self.missing_rows, self.missing_count = self._size()
        self.losses: list[Loss] = []
        self._deepest = self.levels[0]
        for below, level in zip((None, *self.levels), self.levels, strict=False):
            if self.missing_rows and (_can_lose(below.rows) if below else match.filters):
                rows, keys = self._size(exp.not_(self._is_in(level)))
                if rows < self.missing_rows:
                    self.losses.append(
                        Loss(level, below, self.missing_rows - rows, self.missing_count - keys)
                    )
                    self.missing_rows, self.missing_count, self._deepest = rows, keys, level

    def missing(self) -> exp.Select:
        return self._listed(exp.not_(self._is_in(self._deepest)))

    def lost(self, loss: Loss) -> exp.Select:
        return self._listed(
            self._is_in(loss.level), *([exp.not_(self._is_in(loss.below))] if loss.below else [])
        )

    def missing_keys(self, most: int) -> tuple[tuple[str, ...], ...]:
        found = self.probe.fetch(self.missing().limit(most), self.match.step)
        return tuple(sorted(tuple(map(_text, row[:-1])) for row in found))

    def near_misses(self) -> int:
        """How many of the missing keys would match but for case or spaces."""
        return self._size(exp.not_(self._is_in(self._deepest)), self._is_in(self._deepest, loosely=True))[1]

    def filters(self, loss: Loss) -> Conditions:
        """The conditions that do the excluding. One that would let no key through by going is left out."""
        match = self.match
        if loss.below is None:
            filters, other = match.filters, "dw_other"
            pairs = zip(match.keys, match.lookup_keys, strict=True)
            same = exp.and_(*(_equal(ours, realias(theirs, match.alias, other)) for ours, theirs in pairs))
            frame = self._frame.join(reference(loss.level.rows, other), on=same)
            tests = [realias(condition, match.alias, other) for condition in filters]
        else:
            step = loss.below.rows
            filters = step.where
            keys = tuple(filter(None, map(step.inward, loss.below.keys)))
            wanted = exp.select("1").from_(reference(self._keys, _LOST)).where(*self._equal_to(keys))
            frame, tests = inside(step, [exp.Exists(this=wanted)]), list(filters)
            if not filters:
                return ()
        if len(filters) == 1 and not (loss.below and (loss.below.rows.joins or loss.below.rows.reduces)):
            return filters
        failing = [exp.not_(exp.Coalesce(this=exp.paren(test), expressions=[exp.false()])) for test in tests]
        alone = [exp.and_(fails, *tests[:i], *tests[i + 1 :]) for i, fails in enumerate(failing)]
        _, *counts = self.probe.counts(frame, match.step, *alone, *failing)
        telling = counts[: len(filters)] if any(counts[: len(filters)]) else counts[len(filters) :]
        return tuple(condition for condition, count in zip(filters, telling, strict=True) if count)

    def _size(self, *conditions: exp.Expr) -> tuple[int, int]:
        frame = exp.Select().from_(reference(self._keys, _LOST)).where(*conditions)
        total = exp.Sum(this=exp.column(_COUNT, _LOST, quoted=True))
        rows, keys = self.probe.values(frame, self.match.step, total, exp.Count(this=exp.Star()))
        return int(rows or 0), int(keys)

    def _listed(self, *conditions: exp.Expr) -> exp.Select:
        keys = [exp.column(name, _LOST, quoted=True) for name in self._names]
        count = exp.column(_COUNT, _LOST, quoted=True)
        frame = exp.select(*keys, count).from_(reference(self._keys, _LOST)).where(*conditions)
        return frame.order_by(count.desc(), *(key.copy() for key in keys))

    def _is_in(self, level: Level, *, loosely: bool = False) -> exp.Expr:
        return exp.Exists(this=output(level.rows, self._equal_to(level.keys, loosely)).select("1"))

    def _equal_to(self, keys: Conditions, loosely: bool = False) -> Iterator[exp.Expr]:
        for name, key in zip(self._names, keys, strict=True):
            sides = key, exp.column(name, _LOST, quoted=True)
            yield _equal(
                *(exp.Lower(this=exp.Trim(this=exp.cast(s, "text"))) if loosely else s for s in sides)
            )


def levels_of(probe: Probe, match: Match) -> list[Level]:
    """From the join's input up to the seed or source, or as far as the keys come from one place."""
    levels = [Level(match.step.input(match.alias), tuple(realias(k, match.alias) for k in match.lookup_keys))]
    try:
        while match.keys:
            rows, keys = levels[-1].rows, levels[-1].keys
            if rows.stored:
                built = probe.steps.built(rows.owner)
                if not built or not set(column_names(keys)) <= set(built.columns):
                    break
                if any(level.rows is built for level in levels):
                    break
                levels.append(Level(built, keys))
                continue
            formulas = tuple(filter(None, map(rows.inward, keys)))
            if len(formulas) < len(keys) or len(aliases := aliases_in(*formulas)) != 1:
                break
            alias = aliases.pop()
            levels.append(Level(rows.input(alias), tuple(realias(key, alias) for key in formulas)))
    except Untraceable:
        pass
    return levels


def describe_join(probe: Probe, match: Match) -> Join:
    levels = levels_of(probe, match)
    lookup = next((level for level in levels if level.rows.stored), levels[-1])
    on = match.join.args.get("on")
    join = Join(
        _first_table(lookup.rows).owner,
        match.alias,
        column_names(match.keys),
        _spelt(lookup),
        outer=bool(match.join.side),
        condition=shown(on, match.step, probe.steps.dialect) if on else "",
        output_keys=_output_names(probe, match),
    )
    first = next((column for key in match.keys for column in free_columns(key)), None)
    if first and (source := match.step.inputs.get(first.table)):
        join = replace(join, keys_from=_first_table(list(passage(source, first.name))[-1][0]).owner)
    last = levels[-1]
    node = probe.dbt.nodes.get(last.rows.owner)
    if last.rows.stored and (node is None or node.resource_type in ("seed", "source")):
        join = replace(join, root=last.rows.owner, root_keys=_spelt(last))
    return join


def _output_names(probe: Probe, match: Match) -> tuple[str, ...]:
    """An ephemeral model's steps end inside its reader, so its own SQL is not where to look."""
    last = probe.steps.built(match.step.owner) if probe.graph.nodes[match.step.owner].relation else match.step
    carried: dict[exp.Expr, str] = {}
    for column in last.columns if last else ():
        for rows, name in passage(last or match.step, column):
            if rows is match.step and name in rows.columns and name != "*":
                carried.setdefault(rows.formula(name), column)
    return tuple(carried[key] for key in match.keys) if all(key in carried for key in match.keys) else ()


def _first_table(rows: Rows) -> Rows:
    while further := next(filter(None, (*rows.branches, *rows.inputs.values())), None):
        rows = further
    return rows


def _spelt(level: Level) -> tuple[str, ...]:
    return tuple(map(level.rows.spelt, column_names(level.keys)))


def _can_lose(rows: Rows) -> bool:
    if rows.stored:
        return not rows.is_view
    return bool(rows.where or rows.reduces or any(join.side != "LEFT" for join in rows.joins))


def _equal(left: exp.Expr, right: exp.Expr) -> exp.Expr:
    return left.eq(right)


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
