"""Following a repeated key upstream, to a source, a join that fans out, or a union."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sqlglot import exp

from dw_core.diagnosis.rules.history import BuildHistory
from dw_core.diagnosis.rules.suspects import Suspect, findings_of, new_causes
from dw_core.diagnosis.search.duplicate_counts import (
    count_surplus,
    current_version_filter,
    surplus_at,
    surplus_in,
)
from dw_core.diagnosis.search.duplicate_findings import (
    leftover_duplicates_finding,
    model_duplicates_finding,
    snapshot_reader_finding,
    source_duplicates_finding,
    with_incrementals,
)
from dw_core.diagnosis.search.fan_out import FanOuts
from dw_core.diagnosis.search.position import Position, start_in_table
from dw_core.diagnosis.search.probe import Probe
from dw_core.diagnosis.search.tracer import Destinations, Tracer
from dw_core.incidents.diagnosis import Finding
from dw_core.sql.expressions import Conditions, aliases_in, column_names, columns_in, spans_rows
from dw_core.sql.fragments import from_inputs
from dw_core.sql.joins import LookupJoin, lookup_join
from dw_core.sql.pushdown import push_into_branch, push_into_input, push_into_select
from dw_core.sql.query_node import QueryNode, Untraceable
from dw_core.words import listed


def find_duplicates(
    probe: Probe, table: str, key: Sequence[str], scope: Conditions, history: BuildHistory
) -> list[Finding]:
    """The causes of a table's repeated key, among the rows that meet `scope`."""
    start = start_in_table(probe, table, key, scope)
    surplus = surplus_at(probe, start)
    if not surplus:
        raise Untraceable(f"{listed(key)} is unique in {table} now.")
    return _trace_duplicates(probe, history, replace(start, wrong_rows=surplus))


def find_fan_out(probe: Probe, join: LookupJoin, extra_rows: int, history: BuildHistory) -> list[Finding]:
    """The findings for a join that is known to add `extra_rows`: its own, then any about its lookup."""
    fan_outs = _DuplicateTracer(probe, history).fan_outs
    finding = fan_outs.finding(Position.starting_at(join.node, wrong_rows=extra_rows), join, extra_rows)
    return [finding, *fan_outs.lookup_faults]


def _trace_duplicates(probe: Probe, history: BuildHistory, start: Position) -> list[Finding]:
    """The causes of the surplus at a position. None of it is taken to be usual."""
    tracer = _DuplicateTracer(probe, history)
    suspects = tracer.suspects([start], excess=start.wrong_rows)
    findings = findings_of(new_causes(suspects, usual=0, excess=start.wrong_rows))
    return findings + tracer.fan_outs.lookup_faults


class _DuplicateTracer(Tracer):
    """Follows the surplus rows of one key."""

    def __init__(self, probe: Probe, history: BuildHistory) -> None:
        super().__init__(probe)
        self.fan_outs = FanOuts(probe, history, partial(_trace_duplicates, probe, history))

    def through_table(self, at: Position, upstream: Position | None) -> Destinations:
        """Go on if what makes the table has at least half of its surplus. Otherwise the fault is here."""
        probe = self.probe
        surplus = surplus_at(probe, at)
        if not surplus:
            raise Untraceable(f"{listed(at.names)} is unique in {at.model} now.")
        current = current_version_filter(probe, at.model)
        if current and 2 * surplus_in(probe, at.node, at.columns, (*at.scope, *current)) < surplus:
            yield self._snapshot_reader_suspect(at, surplus)
        elif upstream and 2 * surplus_at(probe, upstream) >= surplus:
            yield upstream
        elif upstream and not upstream.node.is_stored:
            yield Suspect(
                at.wrong_rows, f"left in {at.model}", partial(leftover_duplicates_finding, probe, at)
            )
        else:
            yield Suspect(at.wrong_rows, at.model, partial(source_duplicates_finding, probe, at))

    def through_union(self, at: Position) -> Destinations:
        """Each branch answers for its own surplus. The rest comes from keys that are in several branches."""
        union = at.node
        total = surplus_at(self.probe, at)
        branches = []
        for branch in union.supplying_branches:
            columns = [union.name_in_branch(column, branch) or "" for column in at.columns]
            if all(columns):
                in_branch = at.move_to(branch, columns, push_into_branch(union, branch, at.scope))
                branches.append((in_branch, surplus_at(self.probe, in_branch)))

        inherited = sum(surplus for _, surplus in branches)
        for in_branch, surplus in branches:
            if surplus:
                yield replace(in_branch, wrong_rows=at.wrong_rows * surplus / max(total, inherited))
        if inherited < total:
            overlap = replace(at, wrong_rows=at.wrong_rows * (total - inherited) / total)
            yield self._model_suspect(overlap, "the same keys come from more than one branch of its union")

    def through_select(self, at: Position) -> Destinations:
        """Go straight on through a SELECT that only passes the key along. Measure any other."""
        node = at.node
        keys = [node.formula(column) for column in at.columns]
        key_aliases = aliases_in(*keys)
        if not key_aliases or any(map(spans_rows, keys)):
            raise Untraceable(f"{at.model} computes {listed(at.names)} in a way that is not followed.")
        conditions = push_into_select(node, at.scope)
        if not key_aliases.issubset(node.aliases):
            raise Untraceable(f"The SQL of {at.model} does not show where {listed(at.names)} comes from.")
        if not node.joins and not node.reduces and _are_plain_columns(keys):
            yield _into_input(at, node.aliases[0], column_names(keys), conditions)
        else:
            yield from self._through_joins(at, keys, conditions)

    def _through_joins(self, at: Position, keys: list[exp.Expr], conditions: Conditions) -> Destinations:
        """Add the joins one at a time, from where the key is whole, and see how much surplus each adds."""
        node = at.node
        first = _joins_needed_for(node, keys)
        surpluses = []
        for joins in range(first, len(node.inputs)):
            surpluses.append(_surplus_after_joins(self.probe, node, keys, conditions, joins))
        total = surpluses[-1]
        if not total:
            raise Untraceable(f"The SQL of {at.model} repeats no {listed(at.names)} now.")

        counted = 0
        for index in range(len(surpluses)):
            lasting = min(surpluses[index:])  # Duplicates that a later join takes away again do not count.
            added = lasting - counted
            counted = lasting
            portion = replace(at, wrong_rows=at.wrong_rows * added / total)
            if not portion.wrong_rows:
                continue
            if index == 0:
                yield self._input_that_repeats(portion, keys, conditions, added)
            else:
                number = first + index
                yield self._fan_out_suspect(portion, lookup_join(node, node.aliases[number], number), added)

    def _input_that_repeats(
        self, at: Position, keys: list[exp.Expr], conditions: Conditions, surplus: int
    ) -> Position | Suspect:
        """The key repeats as soon as all its parts are there. Ask each input up to that point."""
        node = at.node
        key_aliases = aliases_in(*keys)
        joins_needed = _joins_needed_for(node, keys)
        key_inputs_first = sorted(
            node.aliases[: joins_needed + 1], key=lambda alias: alias not in key_aliases
        )
        for alias in key_inputs_first:
            joins = _keyed_joins_to(node, alias, joins_needed)
            columns = _should_be_unique(alias, keys, joins)
            if not columns:
                continue
            in_input = _into_input(at, alias, columns, conditions)
            input_surplus = surplus_at(self.probe, in_input)
            if node.reduces and input_surplus > 2 * surplus:
                return self._model_suspect(at, "the rows that it merges for one key differ in other columns")
            # A join can multiply an input's surplus, so after one, any amount may be the cause.
            if input_surplus and (joins_needed or 2 * input_surplus >= surplus):
                if alias in key_aliases:
                    return in_input
                return self._fan_out_suspect(at, joins[0], surplus)
        if _are_plain_columns(keys):
            raise Untraceable(f"No one input of {at.model} repeats {listed(at.names)}.")
        return self._model_suspect(at, "the expression for it gives one value for different inputs")

    def _fan_out_suspect(self, at: Position, join: LookupJoin, extra_rows: int) -> Suspect:
        explain = partial(self.fan_outs.finding, at, join, extra_rows)
        return Suspect(at.wrong_rows, f"the join to {join.alias} in {at.model}", explain)

    def _model_suspect(self, at: Position, reason: str) -> Suspect:
        explain = partial(model_duplicates_finding, self.probe, at, reason)
        return Suspect(at.wrong_rows, f"{at.model}: {reason}", explain)

    def _snapshot_reader_suspect(self, at: Position, surplus: int) -> Suspect:
        """A snapshot repeats its key by design, so the fault is its reader's."""
        if not at.path_downstream:
            raise Untraceable(f"{at.model} is a snapshot, and has one current row per {listed(at.names)}.")
        reader, key = at.path_downstream[0]
        finding = snapshot_reader_finding(self.probe, at, surplus)
        return Suspect(at.wrong_rows, reader, partial(with_incrementals, self.probe, finding, key))


def _into_input(at: Position, alias: str, columns: Sequence[str], conditions: Conditions) -> Position:
    """Move from a SELECT to one of its inputs."""
    node = at.node
    return at.move_to(node.input(alias), columns, push_into_input(node, alias, conditions), at.wrong_rows)


def _are_plain_columns(keys: Sequence[exp.Expr]) -> bool:
    return all(isinstance(key, exp.Column) for key in keys)


def _joins_needed_for(node: QueryNode, keys: Sequence[exp.Expr]) -> int:
    """How many of a node's joins must be made before every part of the key is there."""
    return max(map(node.aliases.index, aliases_in(*keys)))


def _keyed_joins_to(node: QueryNode, alias: str, last_number: int) -> list[LookupJoin]:
    """The joins, up to that number, which compare columns of the input `alias` for equality."""
    joins = [lookup_join(node, alias, number) for number in range(1, last_number + 1)]
    return [join for join in joins if join.keys]


def _should_be_unique(alias: str, keys: Sequence[exp.Expr], joins: Sequence[LookupJoin]) -> tuple[str, ...]:
    """The columns of one input that must be unique together, for the key to be.

    They are its parts of the key and, unless it has the whole key, the columns that it is joined on.
    """
    parts: list[exp.Expr] = [column for column in columns_in(keys) if column.table == alias]
    if aliases_in(*keys) != {alias}:
        for join in joins:
            parts += join.lookup_keys
    return column_names(parts)


def _surplus_after_joins(
    probe: Probe, node: QueryNode, keys: list[exp.Expr], conditions: Conditions, joins: int
) -> int:
    """The surplus that a SELECT would have if it made only that many of its joins."""
    rows = from_inputs(node, conditions, joins=joins)
    if not node.aggregates and not node.clause("distinct"):
        return count_surplus(probe, rows, node, keys)
    # Rows are merged, so only those count that differ in something that survives the merge.
    values = [*keys, *_grouping_values(node, joins)]
    named = [exp.alias_(value, f"v{index}") for index, value in enumerate(values)]
    merged = exp.Select().from_(rows.select(*named).distinct().subquery("dw_merged"))
    merged_keys = [exp.column(f"v{index}") for index in range(len(keys))]
    return count_surplus(probe, merged, node, merged_keys)


def _grouping_values(node: QueryNode, joins: int) -> list[exp.Expr]:
    """What a GROUP BY or a DISTINCT tells rows apart by, as far as it is known after that many joins."""
    group = node.clause("group")
    if group and group.expressions:
        values = group.expressions
    else:
        values = [select.unalias() for select in node.selects]
    joined = set(node.aliases[: joins + 1])
    known = []
    for value in values:
        aliases = aliases_in(value)
        if aliases and aliases <= joined and not spans_rows(value):
            known.append(value)
    return known
