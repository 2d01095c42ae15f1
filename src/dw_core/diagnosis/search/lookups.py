"""Why a join finds no match: the lookup lacks the keys, or a filter excludes them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from sqlglot import exp

from dw_core.diagnosis.search.joins import Level, levels_of
from dw_core.diagnosis.search.probe import Probe
from dw_core.sql.fragments import Match, all_present, inside, key_counts, output, unmatched
from dw_core.sql.query_graph import reference
from dw_core.sql.query_node import (
    Conditions,
    QueryNode,
    Untraceable,
    aliases_in,
    column_names,
    realias,
)

_LOST = "unmatched"
_COUNT = "affected_rows"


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
        self._wanted = [c for c in conditions if match.alias not in aliases_in(c)]
        self._frame = inside(
            match.step,
            (*self._wanted, unmatched(match.alias), *all_present(match.keys)),
            joins=match.position,
            marked=[match.alias],
        )
        names = column_names(match.keys)
        self._names = names if len(names) == len(match.keys) else [f"key_{i}" for i in range(len(match.keys))]
        counted = key_counts(self._frame, match.keys, self._names, _COUNT)
        self._keys = probe.steps.derive(_LOST, match.step.owner, counted)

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
        return self._listed(exp.not_(self._has(self._deepest)))

    def lost(self, loss: Loss) -> exp.Select:
        if loss.below:
            return self._listed(self._has(loss.level), exp.not_(self._has(loss.below)))
        matched = exp.select("1").from_(reference(loss.level.rows, self.match.alias))
        matched = matched.where(self.match.join.args["on"])
        return self._listed(self._has(loss.level), exp.not_(exp.Exists(this=matched)))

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
            same = exp.and_(*(ours.eq(realias(theirs, match.alias, other)) for ours, theirs in pairs))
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
        total = exp.Sum(this=exp.column(_COUNT, exp.to_identifier(_LOST, quoted=True)))
        rows, keys = self.probe.values(frame, self.match.step, total, exp.Count(this=exp.Star()))
        return int(rows or 0), int(keys)

    def _listed(self, *conditions: exp.Expr) -> exp.Select:
        """For people to read, so without the join itself where that can be left out."""
        match = self.match
        frame = self._frame.where(*conditions)
        if match.join.this.alias == match.alias:
            frame = inside(match.step, self._wanted, joins=match.position - 1).where(*conditions)
        counted = key_counts(frame, match.keys, self._names, _COUNT)
        return counted.order_by(exp.column(_COUNT).desc(), *map(str, range(1, len(match.keys) + 1)))

    def _has(self, level: Level) -> exp.Expr:
        same = (theirs.eq(ours) for theirs, ours in zip(level.keys, self.match.keys, strict=True))
        return exp.Exists(this=output(level.rows, same).select("1"))

    def _is_in(self, level: Level, *, loosely: bool = False) -> exp.Expr:
        return exp.Exists(this=output(level.rows, self._equal_to(level.keys, loosely)).select("1"))

    def _equal_to(self, keys: Conditions, loosely: bool = False) -> Iterator[exp.Expr]:
        for name, key in zip(self._names, keys, strict=True):
            sides = key, exp.column(name, _LOST, quoted=True)
            theirs, ours = (
                exp.Lower(this=exp.Trim(this=exp.cast(s, "text"))) if loosely else s for s in sides
            )
            yield theirs.eq(ours)


def _can_lose(rows: QueryNode) -> bool:
    if rows.stored:
        return not rows.is_view
    return bool(rows.where or rows.reduces or any(join.side != "LEFT" for join in rows.joins))


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
