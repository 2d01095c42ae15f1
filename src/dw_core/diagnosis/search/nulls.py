"""Following NULLs upstream, to a source, an outer join or an expression."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from sqlglot import exp

from dw_core.diagnosis.rules.leads import Lead, new_causes
from dw_core.diagnosis.search.position import Position, behind, follow, is_view_of, not_rebuilt, start, title
from dw_core.diagnosis.search.probe import Probe
from dw_core.diagnosis.search.unmatched import Unmatched
from dw_core.incidents.diagnosis import Finding
from dw_core.sql.fragments import (
    Match,
    all_present,
    inside,
    into_branch,
    is_null,
    narrow,
    outer_match,
    output,
    unmatched,
    within,
)
from dw_core.sql.query_node import (
    Conditions,
    QueryNode,
    Untraceable,
    aliases_in,
    column_names,
    free_columns,
    is_aggregate,
    own,
    shown,
)
from dw_core.words import count

MOSTLY_NULL = 0.8
Found = Iterator[Position | Lead]


def find_nulls(
    probe: Probe, table: str, column: str, keep: Conditions, usual: float, list_keys: bool
) -> list[Finding]:
    """`usual` is the share of the column that is NULL on a good day."""
    first = start(probe, table, [column], keep)
    rows, nulls = _nulls(probe, first)
    return trace_nulls(probe, first, nulls, nulls - usual * rows, list_keys, column)


def trace_nulls(
    probe: Probe, first: Position, nulls: int, excess: float, list_keys: bool, column: str
) -> list[Finding]:
    """From any step on the way to the failed table's `column`. `excess` of the `nulls` there are new."""
    table = first.path[0][0]
    if excess < 0.5:
        raise Untraceable(f"{table}.{column} has no more NULLs than usual now.")
    search = _Search(probe, list_keys, excess)
    leads = search.leads([replace(first, weight=nulls)])
    chosen = new_causes(leads, nulls - excess, excess)
    for lead in leads:
        if lead not in chosen and lead.weight >= 0.5:
            probe.ruled_out.append(
                f"Of {count(nulls, 'NULL')} in {table}.{column}, {lead.weight:,.0f}: {lead.label}."
            )
    if not chosen and nulls > excess and sum(bool(lead.finding) for lead in leads) > 1:
        probe.ruled_out.append(
            f"About {nulls - excess:,.0f} are usual, and the counts do not show which are new."
        )
    findings = []
    for lead in chosen:
        assert lead.finding
        finding = lead.finding()
        reach = f"This accounts for {lead.weight:,.0f} of the {count(nulls, 'NULL')} in {table}.{column}."
        findings.append(replace(finding, evidence=(*finding.evidence, reach), failed_column=column))
    return findings


def find_unmatched(
    probe: Probe, match: Match, conditions: Conditions, dropped: float, excess: float, list_keys: bool
) -> list[Finding]:
    """Why an inner join drops `dropped` rows, of which `excess` are more than usual."""
    search = _Search(probe, list_keys, excess)
    at = Position(match.step, ()).to(match.step, (), (), dropped)
    leads = search.leads(search.join(at, match, conditions, None))
    return [lead.finding() for lead in new_causes(leads, max(0, dropped - excess), excess) if lead.finding]


def _nulls(probe: Probe, at: Position) -> list[int]:
    return probe.counts(output(at.rows, at.keep), at.rows, is_null(own(at.columns[0])))


class _Search:
    def __init__(self, probe: Probe, list_keys: bool, excess: float) -> None:
        self.probe = probe
        self.list_keys = list_keys
        self.excess = excess

    def leads(self, first: Iterable[Position | Lead]) -> list[Lead]:
        return follow(self.probe, first, self._step, self.excess)

    def _step(self, at: Position) -> Found:
        return (
            self._stored(at) if at.rows.stored else self._union(at) if at.rows.branches else self._select(at)
        )

    def _stored(self, at: Position) -> Found:
        table, further = at.rows.owner, behind(self.probe, at)
        if further and is_view_of(at, further):
            yield further
            return
        _, nulls = _nulls(self.probe, at)
        if not nulls:
            raise Untraceable(f"{table}.{at.names[0]} has no such NULLs now.")
        if further is None:
            yield Lead(at.weight, f"carried from {table}.{at.names[0]}", partial(self._carried, at))
            return
        share = min(1.0, _nulls(self.probe, further)[1] / nulls)
        if at.weight * (1 - share) < self.excess / 2:
            yield further
            return
        yield replace(further, weight=at.weight * share)
        if further.rows.stored:
            yield Lead(at.weight * (1 - share), f"first present in {table}", partial(self._carried, at))
        else:
            fault = f"NULLs in {at.names[0]}"
            finding = partial(not_rebuilt, self.probe, at, fault, _tally(at))
            yield Lead(at.weight * (1 - share), f"left in {table} by an earlier build", finding)

    def _union(self, at: Position) -> Found:
        union = at.rows
        parts: list[tuple[Position | None, int]] = []
        for branch in union.branches if isinstance(union.query, exp.Union) else union.branches[:1]:
            keep = into_branch(union, branch, at.keep)
            if column := union.in_branch(at.columns[0], branch):
                part = at.to(branch, [column], keep, 0)
                parts.append((part, _nulls(self.probe, part)[1]))
            else:
                parts.append((None, self.probe.counts(output(branch, keep), branch)[0]))
        total = sum(nulls for _, nulls in parts)
        for found, nulls in parts:
            if nulls:
                weight = at.weight * nulls / total
                yield (
                    replace(found, weight=weight)
                    if found
                    else Lead(weight, f"a branch of {union.owner} lacks it")
                )

    def _select(self, at: Position) -> Found:
        step = at.rows
        formula = step.formula(at.columns[0])
        value = _row_value(formula, step.owner)
        conditions = within(step, at.keep)
        columns = list(dict.fromkeys(free_columns(value)))
        is_plain = isinstance(value, exp.Column)
        if isinstance(value, exp.Coalesce) and len(columns) > 1:
            columns = self._usually_filled(at, value, conditions)
        matches = {c.table: match for c in columns if (match := outer_match(step, c.table))}
        if is_plain and not matches:
            yield at.to(
                step.input(columns[0].table),
                [value.name],
                narrow(step, columns[0].table, conditions),
                at.weight,
            )
            return

        # A row counts for the first of these that is true of it.
        tests = [*map(unmatched, matches), *map(is_null, columns)]
        firsts = [exp.and_(test, *map(exp.not_, tests[:i])) for i, test in enumerate(tests)]
        conditions = (*conditions, is_null(value))
        total, *counts = self.probe.counts(inside(step, conditions, marked=matches), step, *firsts)
        if not total:
            raise Untraceable(f"The SQL of {step.owner} gives no such NULLs in {at.names[0]} now.")
        weights = [at.weight * n / total for n in counts]
        for match, weight in zip(matches.values(), weights, strict=False):
            if weight:
                yield from self.join(replace(at, weight=weight), match, conditions[:-1], at.names[0])
        for column, weight in zip(columns, weights[len(matches) :], strict=True):
            if weight:
                keep = narrow(step, column.table, conditions[:-1] if is_plain else conditions)
                yield at.to(step.input(column.table), [column.name], keep, weight)
        if rest := total - sum(counts):
            # Under an aggregate, a row's NULL says little about its group's.
            finding = partial(self._computed, at, formula, columns) if value == formula else None
            yield Lead(
                at.weight * rest / total, f"made by {self._quoted(formula, step)} in {step.owner}", finding
            )

    def _usually_filled(self, at: Position, either: exp.Coalesce, conditions: Conditions) -> list[exp.Column]:
        """All of a COALESCE's arguments are NULL here. One that nearly always is cannot be what changed."""
        arguments = [either.this, *either.expressions]
        rows, *nulls = self.probe.counts(inside(at.rows, conditions), at.rows, *map(is_null, arguments))
        filled = [argument for argument, n in zip(arguments, nulls, strict=True) if n < MOSTLY_NULL * rows]
        if len(filled) != 1:
            raise Untraceable(
                f"In {at.rows.owner}, any argument of {self._quoted(either, at.rows)} may have changed."
            )
        return list(dict.fromkeys(free_columns(filled[0])))

    def join(self, at: Position, match: Match, conditions: Conditions, column: str | None) -> Found:
        step = at.rows
        conditions = tuple(c for c in conditions if match.alias not in aliases_in(c))
        frame = inside(
            step, (*conditions, unmatched(match.alias)), joins=match.position, marked=[match.alias]
        )
        tests = [exp.and_(is_null(key), *all_present(match.keys[:i])) for i, key in enumerate(match.keys)]
        before = match.join.this.alias == match.alias
        total, *keyless = self.probe.counts(frame, step, *tests)
        for key, rows in zip(match.keys, keyless, strict=True):
            if rows:  # With no key there is nothing to look up, so the fault is where the key went missing.
                name = (column_names([key]) or ["join_key"])[0]
                query = inside(step, conditions, joins=match.position - 1 if before else None)
                keys = self.probe.steps.derive(
                    "keys", step.owner, query.select(exp.alias_(key, name, quoted=True))
                )
                keys.inputs = dict(list(step.inputs.items())[: len(keys.joins) + 1])
                path = (*at.path[:-1], (step.owner, (name,)))
                yield Position(keys, (name,), (), at.weight * rows / total, path)
        if keyed := total - sum(keyless):
            reasons = Unmatched(self.probe, match, column, self.list_keys)
            yield from reasons.leads(conditions, at.weight * keyed / total)

    def _carried(self, at: Position) -> Finding:
        table, column = at.rows.owner, at.names[0]
        rows, nulls = _nulls(self.probe, replace(at, keep=()))
        summary = (
            f"The NULLs begin in {title(self.probe, table)}: "
            f"{column} is NULL in {nulls:,} of {count(rows, 'row')}."
        )
        way = " -> ".join(f"{node}.{names[0]}" for node, names in reversed(at.path))
        evidence = (f"They are passed on: {way}.",) if len(at.path) > 1 else ()
        return Finding("source_nulls", table, summary, evidence, self.probe.text(_tally(at)), column, nulls)

    def _computed(self, at: Position, formula: exp.Expr, columns: list[exp.Column]) -> Finding:
        step = at.rows
        frame = inside(step, (*step.where, is_null(formula), *all_present(columns)))
        (rows,) = self.probe.counts(frame, step)
        summary = (
            f"{at.names[0]} is NULL in {count(rows, 'row')} of {step.owner}: "
            f"{self._quoted(formula, step)} gives NULL though none of its inputs is."
        )
        inputs: list[exp.Expr] = [column.copy() for column in columns]
        query = self.probe.text(frame.select(*(inputs or [exp.Star()])).limit(100))
        return Finding("expression_nulls", step.owner, summary, (), query, at.names[0], rows)

    def _quoted(self, formula: exp.Expr, step: QueryNode) -> str:
        text = shown(formula, step, self.probe.steps.dialect)
        return f"`{text if len(text) <= 120 else text[:117] + '...'}`"


def _row_value(formula: exp.Expr, table: str) -> exp.Expr:
    """An aggregate is NULL where its argument is NULL in every row, so the argument stands in for it."""
    if formula.find(exp.Window):
        raise Untraceable(f"NULLs are not followed through the window function in {table}.")
    if formula.find(exp.Select):
        raise Untraceable(f"NULLs are not followed through this kind of subquery in {table}.")
    if not is_aggregate(formula):
        return formula

    def argument(node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Count):
            return exp.Literal.number(1)
        if isinstance(node, (exp.Sum, exp.Min, exp.Max, exp.Avg, exp.AnyValue)):
            return node.this if isinstance(node.this, exp.Column) else exp.paren(node.this)
        return node

    value = formula.transform(argument).unnest()
    if is_aggregate(value) or value.find(exp.Filter, exp.Distinct):
        raise Untraceable(f"NULLs are not followed through this kind of aggregate in {table}.")
    return value


def _tally(at: Position) -> exp.Select:
    everything = exp.Count(this=exp.Star())
    nulls = everything - exp.Count(this=own(at.columns[0]))
    return output(at.rows).select(exp.alias_(everything, "row_count"), exp.alias_(nulls, "null_count"))
