"""Findings about a join that finds no match."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Literal

from dw_core.diagnosis.rules.leads import Lead
from dw_core.diagnosis.search.joins import describe_join
from dw_core.diagnosis.search.lookups import Loss, Misses
from dw_core.diagnosis.search.probe import Probe
from dw_core.incidents.diagnosis import Finding, Join
from dw_core.sql.fragments import Match, all_present, inside, unmatched
from dw_core.sql.query_node import Conditions, Untraceable, aliases_in, shown
from dw_core.words import count, listed

MOST_KEYS = 50


class Unmatched:
    """`column` is the one that the join leaves NULL. Without it, the join loses the rows."""

    def __init__(self, probe: Probe, match: Match, column: str | None, list_keys: bool) -> None:
        self.probe = probe
        self.match = match
        self.column = column
        self.list_keys = list_keys
        self.table = match.step.owner

    def leads(self, conditions: Conditions, weight: float) -> Iterator[Lead]:
        """Divide `weight` among the reasons, as they occur in the rows that meet `conditions`."""
        misses = Misses(self.probe, self.match, conditions)
        total = misses.missing_rows + sum(loss.rows for loss in misses.losses)
        place = f"the join to {self.match.alias} in {self.table}"
        if misses.missing_rows:
            yield Lead(weight * misses.missing_rows / total, f"keys missing at {place}", self._missing)
        for loss in misses.losses:
            label = f"keys {'not yet built' if loss.is_stale else 'filtered out'} at {place}"
            yield Lead(weight * loss.rows / total, label, partial(self._lost, loss))

    def _measure(self) -> tuple[Misses, Join, list[str]]:
        """Over all of the model's rows, as its owner would count them."""
        match = self.match
        where = tuple(c for c in match.step.where if match.alias not in aliases_in(c))
        misses = Misses(self.probe, match, where)
        frame = inside(match.step, where, joins=match.position, marked=[match.alias])
        keyed = unmatched(match.alias).and_(*all_present(match.keys))
        rows, without, with_key = self.probe.counts(frame, match.step, unmatched(match.alias), keyed)
        filtered = [loss for loss in misses.losses if not loss.is_stale]
        join = replace(
            describe_join(self.probe, match),
            missing_rows=misses.missing_rows,
            missing_count=misses.missing_count,
            filtered_rows=sum(loss.rows for loss in filtered),
            filtered_count=sum(loss.keys for loss in filtered),
            null_key_rows=without - with_key,
        )
        evidence = [
            f"{without:,} of {count(rows, 'row')} find no match in {join.lookup} on {join.condition}.",
            f"Missing from {join.root or join.lookup}: {count(join.missing_count, 'key')}, "
            f"in {count(join.missing_rows, 'row')}.",
            f"Present but excluded by a filter: {count(join.filtered_count, 'key')}, "
            f"in {count(join.filtered_rows, 'row')}.",
        ]
        if join.null_key_rows:
            evidence.append(f"No {listed(join.keys)} to look up: {count(join.null_key_rows, 'row')}.")
        return misses, join, evidence

    def _missing(self) -> Finding:
        misses, join, evidence = self._measure()
        is_seed = join.root in self.probe.graph.nodes and self.probe.graph.nodes[join.root].kind == "seed"
        if is_seed and self.list_keys and len(join.root_keys) == len(self.match.keys):
            join = replace(join, missing_keys=misses.missing_keys(MOST_KEYS))
        with suppress(Untraceable):
            if near := misses.near_misses():
                evidence.append(f"{near:,} of the missing keys would match but for case or spaces.")
        holder = f"the seed {join.root}" if is_seed else join.root or join.lookup
        through = f" (through {join.lookup})" if join.root not in (None, join.lookup) else ""
        summary = (
            f"{self._effect(join.missing_rows)}: its join on {listed(join.keys)} meets "
            f"{count(join.missing_count, 'key')} missing from {holder}{through}."
        )
        query = self.probe.text(misses.missing())
        return Finding(
            "missing_keys",
            self.table,
            summary,
            tuple(evidence),
            query,
            self.column,
            join.missing_rows,
            join=join,
        )

    def _lost(self, seen: Loss) -> Finding:
        misses, join, evidence = self._measure()
        loss = next((other for other in misses.losses if other.level.rows is seen.level.rows), seen)
        keys, query = count(loss.keys, "key"), self.probe.text(misses.lost(loss))
        holder = loss.below.rows.owner if loss.below else self.table
        if loss.is_stale:
            summary = (
                f"{holder} is out of date: it lacks {keys} that its SQL gives now, "
                f"so {self._effect(loss.rows)}."
            )
            return Finding("not_rebuilt", holder, summary, tuple(evidence), query)
        step = loss.below.rows if loss.below else self.match.step
        filters = tuple(
            shown(condition, step, self.probe.steps.dialect) for condition in misses.filters(loss)
        )
        clause: Literal["on", "where"] = "where" if loss.below else "on"
        join = replace(join, filters=filters, filter_table=holder, filter_clause=clause if filters else None)
        named = f"filter `{' and '.join(filters)}`"
        culprit = f"the {named if filters else 'SQL'} in {holder}" if loss.below else f"the join's {named}"
        exists_in = join.lookup if holder == self.table else join.root or loss.level.rows.owner
        summary = (
            f"{self._effect(loss.rows)}: their {listed(join.keys)} exists in {exists_in}, "
            f"but {culprit} excludes it ({keys})."
        )
        return Finding(
            "filtered_keys", self.table, summary, tuple(evidence), query, self.column, loss.rows, join=join
        )

    def _effect(self, rows: int) -> str:
        if self.column:
            return f"{self.column} is NULL in {count(rows, 'row')} of {self.table}"
        return f"{self.table} loses {count(rows, 'row')}"
