"""Following NULLs upstream, to a source, an outer join or an expression."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sqlglot import exp

from dw_core.diagnosis.rules.suspects import Suspect, findings_of, new_causes
from dw_core.diagnosis.rules.symptoms import ExtraNulls
from dw_core.diagnosis.search.null_findings import (
    expression_nulls_finding,
    leftover_nulls_finding,
    quoted_formula,
    source_nulls_finding,
)
from dw_core.diagnosis.search.position import Position, start_in_table
from dw_core.diagnosis.search.probe import Probe
from dw_core.diagnosis.search.tracer import Destinations, Tracer
from dw_core.diagnosis.search.unmatched_findings import UnmatchedJoin
from dw_core.incidents.diagnosis import Finding
from dw_core.sql.expressions import (
    Conditions,
    column_names,
    free_columns,
    is_aggregate,
    is_null,
    none_null,
    not_reading,
    output_column,
)
from dw_core.sql.fragments import from_inputs, is_unmatched
from dw_core.sql.joins import LookupJoin, outer_join_of
from dw_core.sql.pushdown import push_into_branch, push_into_input, push_into_select
from dw_core.sql.query_node import Untraceable
from dw_core.warehouse.family import Family
from dw_core.words import count

MOSTLY_NULL = 0.8


def find_nulls(probe: Probe, symptom: ExtraNulls, scope: Conditions, list_keys: bool) -> list[Finding]:
    """The causes of a column's extra NULLs, among the rows that meet `scope`."""
    start = start_in_table(probe, symptom.table, [symptom.column], scope)
    is_array = probe.relation(symptom.table).families.get(start.names[0]) is Family.ARRAY
    if is_array and probe.warehouse.engine.null_arrays_are_empty:
        raise Untraceable(f"The empty arrays in {symptom.table}.{symptom.column} are not followed upstream.")
    rows, nulls = probe.counts(start.rows_in_scope(), start.node, is_null(output_column(start.columns[0])))
    excess = nulls - symptom.usual_share * rows
    return trace_nulls(probe, start, nulls, excess, list_keys, symptom.column)


def trace_nulls(
    probe: Probe, start: Position, nulls: int, excess: float, list_keys: bool, failed_column: str
) -> list[Finding]:
    """The causes of the `nulls` at any position upstream of `failed_column`. Of those, `excess` are new."""
    failed_table, _ = start.path[0]
    failed = f"{failed_table}.{failed_column}"
    if excess < 0.5:
        raise Untraceable(f"{failed} has no more NULLs than usual now.")
    usual = nulls - excess
    suspects = _NullTracer(probe, list_keys, excess).suspects([replace(start, wrong_rows=nulls)], excess)
    causes = new_causes(suspects, usual, excess)

    all_nulls = f"{count(nulls, 'NULL')} in {failed}"
    for suspect in suspects:
        if suspect not in causes and suspect.rows >= 0.5:
            probe.ruled_out.append(f"Of {all_nulls}, {suspect.rows:,.0f}: {suspect.label}.")
    explained = [suspect for suspect in suspects if suspect.explain]
    if not causes and usual > 0 and len(explained) > 1:
        probe.ruled_out.append(f"About {usual:,.0f} are usual, and the counts do not show which are new.")

    findings = []
    for cause, finding in zip(causes, findings_of(causes), strict=True):
        evidence = (*finding.evidence, f"This accounts for {cause.rows:,.0f} of the {all_nulls}.")
        findings.append(replace(finding, evidence=evidence, failed_column=failed_column))
    return findings


def find_rows_dropped_by_join(
    probe: Probe, join: LookupJoin, conditions: Conditions, dropped: float, excess: float, list_keys: bool
) -> list[Finding]:
    """Why an inner join drops `dropped` rows, of which `excess` are more than usual.

    They are the rows that an outer join would leave NULL, so the same search finds the cause.
    """
    tracer = _NullTracer(probe, list_keys, excess)
    start = Position.starting_at(join.node, wrong_rows=dropped)
    suspects = tracer.suspects(tracer.through_join(start, join, conditions, null_column=None), excess)
    return findings_of(new_causes(suspects, max(0, dropped - excess), excess))


def count_nulls(probe: Probe, at: Position) -> int:
    """How many rows in scope have a NULL in the position's column."""
    _, nulls = probe.counts(at.rows_in_scope(), at.node, is_null(output_column(at.columns[0])))
    return nulls


class _NullTracer(Tracer):
    """Follows the NULLs in one column. `excess` is how many of them are new."""

    def __init__(self, probe: Probe, list_keys: bool, excess: float) -> None:
        super().__init__(probe)
        self.list_keys = list_keys
        self.excess = excess

    def through_table(self, at: Position, upstream: Position | None) -> Destinations:
        """Go on if what makes the table has the NULLs too. Those that it lacks begin in the table."""
        probe = self.probe
        nulls = count_nulls(probe, at)
        if not nulls:
            raise Untraceable(f"{at.model}.{at.names[0]} has no such NULLs now.")
        begins_here = partial(source_nulls_finding, probe, at)
        if upstream is None:
            yield Suspect(at.wrong_rows, f"carried from {at.model}.{at.names[0]}", begins_here)
            return

        inherited_share = min(1.0, count_nulls(probe, upstream) / nulls)
        only_here = at.wrong_rows * (1 - inherited_share)
        if only_here < self.excess / 2:
            yield upstream
            return
        yield replace(upstream, wrong_rows=at.wrong_rows * inherited_share)
        if upstream.node.is_stored:
            yield Suspect(only_here, f"first present in {at.model}", begins_here)
        else:
            left_over = partial(leftover_nulls_finding, probe, at)
            yield Suspect(only_here, f"left in {at.model} by an earlier build", left_over)

    def through_union(self, at: Position) -> Destinations:
        """Divide the wrong rows among the branches, by how many NULLs each gives."""
        union = at.node
        branches: list[tuple[Position | None, int]] = []
        for branch in union.supplying_branches:
            scope = push_into_branch(union, branch, at.scope)
            if column := union.name_in_branch(at.columns[0], branch):
                in_branch = at.move_to(branch, [column], scope)
                branches.append((in_branch, count_nulls(self.probe, in_branch)))
            else:  # It lacks the column, so every row is NULL.
                branches.append((None, self.probe.row_count(branch, scope)))

        total = sum(nulls for _, nulls in branches)
        for position, nulls in branches:
            if not nulls:
                continue
            wrong_rows = at.wrong_rows * nulls / total
            if position:
                yield replace(position, wrong_rows=wrong_rows)
            else:
                yield Suspect(wrong_rows, f"a branch of {union.model} lacks it")

    def through_select(self, at: Position) -> Destinations:
        """Put each NULL down to an outer join with no match, to a NULL input, or else to the formula."""
        node = at.node
        formula = node.formula(at.columns[0])
        value = _value_per_row(formula, node.model)
        conditions = push_into_select(node, at.scope)
        columns = _distinct_columns(value)
        if isinstance(value, exp.Coalesce) and len(columns) > 1:
            columns = _distinct_columns(self._usually_filled_argument(at, value, conditions))
        outer_joins = {}
        for column in columns:
            if join := outer_join_of(node, column.table):
                outer_joins[column.table] = join
        if isinstance(value, exp.Column) and not outer_joins:
            yield _into_input(at, value, conditions, at.wrong_rows)
            return

        null_conditions = (*conditions, is_null(value))
        null_rows = from_inputs(node, null_conditions, flagged=outer_joins)
        reasons = [*map(is_unmatched, outer_joins), *map(is_null, columns)]
        total, *counts = self.probe.counts(null_rows, node, *_first_true(reasons))
        if not total:
            raise Untraceable(f"The SQL of {node.model} gives no such NULLs in {at.names[0]} now.")
        portions = [at.wrong_rows * rows / total for rows in counts]

        for join, portion in zip(outer_joins.values(), portions[: len(outer_joins)], strict=True):
            if portion:
                yield from self.through_join(replace(at, wrong_rows=portion), join, conditions, at.names[0])
        input_conditions = conditions if isinstance(value, exp.Column) else null_conditions
        for column, portion in zip(columns, portions[len(outer_joins) :], strict=True):
            if portion:
                yield _into_input(at, column, input_conditions, portion)
        if made_here := total - sum(counts):
            explain = None
            if value == formula:  # Under an aggregate, a row's NULL says little about its group's.
                explain = partial(expression_nulls_finding, self.probe, at, formula, columns)
            label = f"made by {quoted_formula(self.probe, formula, node)} in {node.model}"
            yield Suspect(at.wrong_rows * made_here / total, label, explain)

    def through_join(
        self, at: Position, join: LookupJoin, conditions: Conditions, null_column: str | None
    ) -> Destinations:
        """Divide the rows that find no match into those with a NULL key and those whose key the lookup lacks.

        `null_column` is the column that the join leaves NULL. It is None if the join drops the rows.
        """
        conditions = not_reading([join.alias], conditions)
        unmatched_rows = from_inputs(
            at.node, (*conditions, is_unmatched(join.alias)), joins=join.number, flagged=[join.alias]
        )
        is_first_null_key = []
        for index, key in enumerate(join.keys):
            is_first_null_key.append(exp.and_(is_null(key), *none_null(join.keys[:index])))
        total, *null_key_counts = self.probe.counts(unmatched_rows, at.node, *is_first_null_key)

        for key, rows in zip(join.keys, null_key_counts, strict=True):
            if rows:  # With no key there is nothing to look up, so the fault is where the key went missing.
                yield self._into_key(at, join, key, conditions, at.wrong_rows * rows / total)
        if rows_with_key := total - sum(null_key_counts):
            unmatched = UnmatchedJoin(self.probe, join, null_column, self.list_keys)
            yield from unmatched.suspects(conditions, at.wrong_rows * rows_with_key / total)

    def _into_key(
        self, at: Position, join: LookupJoin, key: exp.Expr, conditions: Conditions, wrong_rows: float
    ) -> Position:
        """Follow a join's key from here on, through a new node that has the key as its one column."""
        names = column_names([key])
        name = names[0] if names else "join_key"
        joins_needed = join.number - 1 if join.brings_in_lookup else None
        query = from_inputs(at.node, conditions, joins=joins_needed).select(
            exp.alias_(key, name, quoted=True)
        )
        key_node = self.probe.query_graph.add_query("keys", at.model, query)
        for alias in at.node.aliases[: len(key_node.joins) + 1]:
            key_node.inputs[alias] = at.node.inputs[alias]
        path = (*at.path[:-1], (at.model, (name,)))
        return Position(key_node, (name,), wrong_rows=wrong_rows, path=path)

    def _usually_filled_argument(
        self, at: Position, coalesce: exp.Coalesce, conditions: Conditions
    ) -> exp.Expr:
        """The one argument of a COALESCE that can have changed. One that is nearly always NULL cannot."""
        arguments: list[exp.Expr] = [coalesce.this, *coalesce.expressions]
        rows, *null_counts = self.probe.counts(
            from_inputs(at.node, conditions), at.node, *map(is_null, arguments)
        )
        filled = []
        for argument, nulls in zip(arguments, null_counts, strict=True):
            if nulls < MOSTLY_NULL * rows:
                filled.append(argument)
        if len(filled) != 1:
            formula = quoted_formula(self.probe, coalesce, at.node)
            raise Untraceable(f"In {at.model}, any argument of {formula} may have changed.")
        return filled[0]


def _into_input(at: Position, column: exp.Column, conditions: Conditions, wrong_rows: float) -> Position:
    """Move from a SELECT to the input that has `column`."""
    scope = push_into_input(at.node, column.table, conditions)
    return at.move_to(at.node.input(column.table), [column.name], scope, wrong_rows)


def _distinct_columns(expression: exp.Expr) -> list[exp.Column]:
    return list(dict.fromkeys(free_columns(expression)))


def _first_true(conditions: Sequence[exp.Expr]) -> list[exp.Expr]:
    """Make conditions exclusive, so that a row counts only for the first that is true of it."""
    exclusive: list[exp.Expr] = []
    for index, condition in enumerate(conditions):
        exclusive.append(exp.and_(condition, *map(exp.not_, conditions[:index])))
    return exclusive


def _value_per_row(formula: exp.Expr, model: str) -> exp.Expr:
    """A formula with each aggregate replaced by its argument, as it is NULL where that is in every row.

    Raises Untraceable for a formula that no single row decides.
    """
    if formula.find(exp.Window):
        raise Untraceable(f"NULLs are not followed through the window function in {model}.")
    if formula.find(exp.Select):
        raise Untraceable(f"NULLs are not followed through this kind of subquery in {model}.")
    if not is_aggregate(formula):
        return formula
    value = formula.transform(_without_aggregate).unnest()
    if is_aggregate(value) or value.find(exp.Filter, exp.Distinct):
        raise Untraceable(f"NULLs are not followed through this kind of aggregate in {model}.")
    return value


def _without_aggregate(part: exp.Expr) -> exp.Expr:
    if isinstance(part, exp.Count):  # A count is never NULL.
        return exp.Literal.number(1)
    if isinstance(part, (exp.Sum, exp.Min, exp.Max, exp.Avg, exp.AnyValue)):
        return part.this if isinstance(part.this, exp.Column) else exp.paren(part.this)
    return part
