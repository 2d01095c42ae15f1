"""Following a repeated key upstream, to a source, a join that fans out, or a union."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

from sqlglot import exp

from dw_core.diagnosis.rules.edits import weigh_edits
from dw_core.diagnosis.rules.history import BuildHistory
from dw_core.diagnosis.rules.leads import Lead, new_causes
from dw_core.diagnosis.search.incrementals import absorbed_duplicates
from dw_core.diagnosis.search.joins import describe_join
from dw_core.diagnosis.search.position import Position, behind, follow, is_view_of, not_rebuilt, start
from dw_core.diagnosis.search.probe import Probe
from dw_core.diagnosis.search.repeats import (
    current_rows,
    duplicates_in,
    repeated,
    repeated_at,
    source_duplicates,
    surplus,
    surplus_at,
)
from dw_core.incidents.diagnosis import Duplicates, Finding
from dw_core.sql.fragments import Match, inside, into_branch, match_of, narrow, output, within
from dw_core.sql.query_node import (
    Conditions,
    QueryNode,
    Untraceable,
    aliases_in,
    column_names,
    free_columns,
    is_aggregate,
    realias,
)
from dw_core.words import count, listed

Found = Iterator[Position | Lead]


def find_duplicates(
    probe: Probe, table: str, key: Sequence[str], keep: Conditions, past: BuildHistory
) -> list[Finding]:
    first = start(probe, table, key, keep)
    if not (extra := surplus_at(probe, first)):
        raise Untraceable(f"{listed(key)} is unique in {table} now.")
    return _Search(probe, past).findings(replace(first, weight=extra))


def find_fan_out(probe: Probe, match: Match, extra: int, past: BuildHistory) -> list[Finding]:
    search = _Search(probe, past)
    return [
        search.fan_out(Position(match.step, ()).to(match.step, (), (), extra), match, extra),
        *search.behind,
    ]


class _Search:
    def __init__(self, probe: Probe, past: BuildHistory) -> None:
        self.probe = probe
        self.past = past
        self.behind: list[Finding] = []
        """Faults in the lookups of joins that fan out."""

    def findings(self, first: Position) -> list[Finding]:
        leads = follow(self.probe, [first], self._step, first.weight)
        return [
            *(lead.finding() for lead in new_causes(leads, 0, first.weight) if lead.finding),
            *self.behind,
        ]

    def _step(self, at: Position) -> Found:
        return (
            self._stored(at) if at.rows.stored else self._union(at) if at.rows.branches else self._select(at)
        )

    def _stored(self, at: Position) -> Found:
        table, further = at.rows.owner, behind(self.probe, at)
        if further and is_view_of(at, further):
            yield further
            return
        if not (extra := surplus_at(self.probe, at)):
            raise Untraceable(f"{listed(at.names)} is unique in {table} now.")
        current = current_rows(self.probe, table)
        if current and 2 * surplus_at(self.probe, replace(at, keep=(*at.keep, *current))) < extra:
            yield self._versions(at, extra)
        elif further and 2 * surplus_at(self.probe, further) >= extra:
            yield further
        elif further and not further.rows.stored:
            yield Lead(at.weight, f"left in {table}", partial(self._left_over, at))
        else:
            yield Lead(at.weight, table, lambda: self._with_absorbed(source_duplicates(self.probe, at), at))

    def _union(self, at: Position) -> Found:
        union, total = at.rows, surplus_at(self.probe, at)
        parts = []
        for branch in union.branches if isinstance(union.query, exp.Union) else union.branches[:1]:
            columns = [union.in_branch(column, branch) for column in at.columns]
            if all(columns):
                part = at.to(branch, [*filter(None, columns)], into_branch(union, branch, at.keep), 0)
                parts.append((part, surplus_at(self.probe, part)))
        inherited = sum(extra for _, extra in parts)
        yield from (replace(p, weight=at.weight * n / max(total, inherited)) for p, n in parts if n)
        if inherited < total:
            why = "the same keys come from more than one branch of its union"
            yield self._made(at, at.weight * (total - inherited) / total, why)

    def _select(self, at: Position) -> Found:
        step = at.rows
        keys = [step.formula(column) for column in at.columns]
        if not aliases_in(*keys) or any(is_aggregate(key) or key.find(exp.Window) for key in keys):
            raise Untraceable(f"{step.owner} computes {listed(at.names)} in a way that is not followed.")
        conditions, order = within(step, at.keep), list(step.inputs)
        if not aliases_in(*keys) <= set(order):
            raise Untraceable(f"The SQL of {step.owner} does not show where {listed(at.names)} comes from.")
        if not step.joins and not step.reduces and all(isinstance(key, exp.Column) for key in keys):
            yield at.to(
                step.input(order[0]), column_names(keys), narrow(step, order[0], conditions), at.weight
            )
            return

        # Add the joins one at a time. Duplicates that a later join takes away again do not count.
        first = max(map(order.index, aliases_in(*keys)))
        stages = [self._stage(step, keys, conditions, joins) for joins in range(first, len(order))]
        lasting = [*accumulate(reversed(stages), min)][::-1]
        if not lasting[-1]:
            raise Untraceable(f"The SQL of {step.owner} repeats no {listed(at.names)} now.")
        for position, (before, after) in enumerate(zip((0, *lasting), lasting, strict=False), first):
            weight = at.weight * (after - before) / lasting[-1]
            if weight and position == first:
                yield from self._inputs(replace(at, weight=weight), keys, conditions, after)
            elif weight:
                yield self._fanned(
                    replace(at, weight=weight), match_of(step, order[position], position), after - before
                )

    def _stage(self, step: QueryNode, keys: list[exp.Expr], conditions: Conditions, joins: int) -> int:
        frame = inside(step, conditions, joins=joins)
        if not (step.aggregates or step.clause("distinct")) or step.query is None:
            return surplus(self.probe, frame, step, keys)
        # Rows are merged, so only those count that differ in something that survives the merge.
        group = step.clause("group")
        kept = (group and group.expressions) or [select.unalias() for select in step.query.selects]
        known = set(list(step.inputs)[: joins + 1])
        usable = [
            e for e in kept if not is_aggregate(e) and not e.find(exp.Window) and aliases_in(e) <= known
        ]
        named = [exp.alias_(e, f"v{i}") for i, e in enumerate((*keys, *filter(aliases_in, usable)))]
        merged = exp.Select().from_(frame.select(*named).distinct().subquery("dw_merged"))
        return surplus(self.probe, merged, step, [exp.column(f"v{i}") for i in range(len(keys))])

    def _inputs(self, at: Position, keys: list[exp.Expr], conditions: Conditions, extra: int) -> Found:
        """The key repeats as soon as all its parts are there. Ask each input up to that point."""
        step, holders = at.rows, aliases_in(*keys)
        last = max(map(list(step.inputs).index, holders))
        for alias in sorted(list(step.inputs)[: last + 1], key=lambda alias: alias not in holders):
            matches = [m for p in range(1, last + 1) if (m := match_of(step, alias, p)).keys]
            grain = [column for key in keys for column in free_columns(key) if column.table == alias]
            joined = [] if holders == {alias} else [key for match in matches for key in match.lookup_keys]
            if not (columns := column_names([*grain, *joined])):
                continue
            inner = at.to(step.input(alias), columns, narrow(step, alias, conditions), at.weight)
            found = surplus_at(self.probe, inner)
            if step.reduces and found > 2 * extra:
                yield self._made(at, at.weight, "the rows that it merges for one key differ in other columns")
                return
            if found and (last or 2 * found >= extra):
                yield inner if alias in holders else self._fanned(at, matches[0], extra)
                return
        if all(isinstance(key, exp.Column) for key in keys):
            raise Untraceable(f"No one input of {step.owner} repeats {listed(at.names)}.")
        yield self._made(at, at.weight, "the expression for it gives one value for different inputs")

    def _fanned(self, at: Position, match: Match, extra: int) -> Lead:
        label = f"the join to {match.alias} in {match.step.owner}"
        return Lead(at.weight, label, partial(self.fan_out, at, match, extra))

    def fan_out(self, at: Position, match: Match, extra: int) -> Finding:
        step, join = match.step, describe_join(self.probe, match)
        lookup = step.input(match.alias)
        summary = f"{step.owner} gains {count(extra, 'row')}: its join to {join.lookup} matches several rows"
        finding = Finding(
            "fan_out",
            step.owner,
            f"{summary}.",
            (f"The join is on {join.condition}.",),
            rows=extra,
            join=join,
        )
        conditions = [c for c in (*match.filters, *step.where) if match.alias in aliases_in(c)]
        if not match.keys or any(aliases_in(c) != {match.alias} for c in conditions):
            # A lookup by date range repeats its keys by design, so counting them would show nothing.
            keys = [step.formula(column) for column in at.columns]
            query = self.probe.text(repeated(inside(step, step.where), keys, at.columns)) if keys else ""
            return self._with_absorbed(replace(finding, query=query), at)

        keep = tuple(realias(c, match.alias) for c in conditions)
        keys = [realias(key, match.alias) for key in match.lookup_keys]
        (rows,) = self.probe.counts(output(lookup, keep), lookup)
        repeats = surplus(self.probe, output(lookup, keep), lookup, keys)
        names = (
            column_names(keys)
            if len(column_names(keys)) == len(keys)
            else [f"key_{i}" for i in range(len(keys))]
        )
        evidence = [
            f"In {join.lookup}, {repeats:,} of {count(rows, 'row')} repeat another's "
            f"{listed(join.lookup_keys)}."
        ]
        summary += f" for one {listed(join.lookup_keys)}."
        inner = Position(lookup, ()).to(lookup, column_names(keys), keep, repeats)
        for found in _Search(self.probe, self.past).findings(inner) if repeats else ():
            cause = weigh_edits(replace(found, failed_table=join.lookup), self.past, self.probe.graph)
            evidence.append(cause.summary)
            if cause.table not in (join.lookup, step.owner):
                summary += f" Those repeats begin in {cause.table}."
            # A lookup may repeat a key by design. It is at fault itself only if it should not.
            path = ((cause.table, cause.duplicates.key), *cause.duplicates.path) if cause.duplicates else ()
            is_new = cause.kind == "fan_out" or cause.table in self.past.edited
            if is_new or any(self.past.is_key(*place) for place in path):
                self.behind.append(found)
        finding = replace(
            finding,
            summary=summary,
            evidence=(*finding.evidence, *evidence),
            query=self.probe.text(repeated(output(lookup, keep), keys, names)),
            duplicates=Duplicates(join.lookup_keys, rows, repeats, path=at.path[-2::-1]),
        )
        return self._with_absorbed(finding, at)

    def _made(self, at: Position, weight: float, why: str) -> Lead:
        def finding() -> Finding:
            table, found = at.rows.owner, duplicates_in(self.probe, at)
            summary = f"{table} repeats {listed(at.names)} in {count(found.surplus, 'row')}: {why}."
            query = self.probe.text(repeated_at(at))
            made = Finding(
                "model_duplicates", table, summary, (), query, rows=found.surplus, duplicates=found
            )
            return self._with_absorbed(made, at)

        return Lead(weight, f"{at.rows.owner}: {why}", finding)

    def _versions(self, at: Position, extra: int) -> Lead:
        """A snapshot repeats its key by design, so the fault is its reader's."""
        snapshot = at.rows.owner
        if len(at.path) < 2:
            raise Untraceable(f"{snapshot} is a snapshot, and has one current row per {listed(at.names)}.")
        reader, key = at.path[-2]
        summary = (
            f"{reader} repeats {listed(key)} in {count(extra, 'row')}: "
            f"it reads old versions from the snapshot {snapshot} as well as the current one."
        )
        found = replace(duplicates_in(self.probe, at), key=key, path=at.path[-3::-1])
        query = self.probe.text(repeated_at(at))
        made = Finding("model_duplicates", reader, summary, (), query, rows=extra, duplicates=found)
        return Lead(at.weight, reader, lambda: self._with_absorbed(made, replace(at, path=at.path[:-1])))

    def _left_over(self, at: Position) -> Finding:
        found = duplicates_in(self.probe, at)
        fault = f"{count(found.surplus, 'duplicate')} of {listed(at.names)}"
        finding = not_rebuilt(self.probe, at, fault, repeated_at(at))
        return self._with_absorbed(replace(finding, rows=found.surplus, duplicates=found), at)

    def _with_absorbed(self, finding: Finding, at: Position) -> Finding:
        return replace(finding, absorbed=absorbed_duplicates(self.probe, finding.table, at.names))
