"""Counting the rows before and after each join, filter and grouping on the way to a table."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from dw_core.diagnosis.rules.row_flow import RowFlow, RowSource, Stage, StageKind
from dw_core.diagnosis.search.probe import Probe
from dw_core.errors import log_handled
from dw_core.sql.expressions import Conditions, aliases_in, column_names, not_reading, over_output_of
from dw_core.sql.fragments import from_inputs
from dw_core.sql.pushdown import push_into_branch
from dw_core.sql.query_node import QueryNode, Untraceable

_MULTIPLYING = 1.2
"""A join that gives more than this many rows for each that goes in is taken to multiply them."""


def measure_flow(probe: Probe, table: str, scope: Conditions, summing: Sequence[QueryNode]) -> RowFlow:
    """Count the rows at every stage upstream of a table, within `scope` as far as that can be followed.

    `summing` are the nodes that add up the value in question. Their rows count even if they are looked up.
    """
    stored = probe.query_graph.stored(table)
    counter = _FlowCounter(probe, RowFlow(is_scoped=bool(scope)))
    counter.walk(_Feed(stored, 1.0, scope))
    for node in summing:
        if node not in counter.visited:
            scale = _ratio(probe.row_count(stored, scope), probe.row_count(node))
            counter.walk(_Feed(node, scale))
    return counter.flow


@dataclass(frozen=True)
class _Feed:
    """A node whose rows become the failed table's."""

    node: QueryNode
    scale: float
    """How many rows of the failed table one of its rows ends up as."""
    scope: Conditions = ()
    """The check's window and filter, for as long as they can be put in terms of these rows."""
    records_stages: bool = True
    """False behind a join that only matches the rows, where a usual filter would seem to lose them."""


class _FlowCounter:
    """Fills in a `RowFlow`, visiting each node once."""

    def __init__(self, probe: Probe, flow: RowFlow) -> None:
        self.probe = probe
        self.flow = flow
        self.visited: set[QueryNode] = set()
        self._queue: deque[_Feed] = deque()

    def walk(self, first: _Feed) -> None:
        """Count `first` and everything that feeds it, breadth first."""
        self._queue.append(first)
        while self._queue:
            feed = self._queue.popleft()
            if feed.node in self.visited:
                continue
            self.visited.add(feed.node)
            try:
                if feed.node.is_stored:
                    self._visit_table(feed)
                elif feed.node.branches:
                    self._visit_union(feed)
                elif feed.node.inputs:
                    self._visit_select(feed)
            except Untraceable as reason:
                log_handled()
                self.probe.ruled_out.append(str(reason))
                self.flow.is_complete = False

    def _visit_table(self, feed: _Feed) -> None:
        """Compare what a table holds with what its SQL gives now, and go on into that SQL."""
        probe, table = self.probe, feed.node
        self.flow.tables.append(table.model)
        try:
            definition = probe.query_graph.definition(table.model)
        except Untraceable as reason:
            log_handled()
            probe.ruled_out.append(str(reason))
            definition = None
        if definition is None:
            self._visit_source(feed)
            return

        scope = feed.scope
        if not set(column_names(scope)) <= set(definition.columns):
            scope = ()
            self.flow.is_scoped = False
        if not table.is_view:
            kind: StageKind = "incremental_build" if probe.keeps_rows(table.model) else "build"
            before = probe.row_count(definition, scope)
            after = probe.row_count(table, scope)
            self.flow.stages.append(Stage(kind, table, before, after, scale=feed.scale, scope=scope))
        self._queue.append(replace(feed, node=definition, scope=scope))

    def _visit_source(self, feed: _Feed) -> None:
        """Record a table with no known SQL. If it has parents, its rows are taken to follow theirs."""
        probe, table = self.probe, feed.node
        rows = probe.row_count(table)
        self.flow.sources.append(RowSource(table.model, rows, feed.scale, feed.scope))
        for parent_id in probe.parent_tables(table.model):
            parent = probe.query_graph.stored(parent_id)
            self.flow.is_complete = False
            scale = feed.scale * _ratio(rows, probe.row_count(parent))
            self._queue.append(replace(feed, node=parent, scale=scale, scope=()))

    def _visit_union(self, feed: _Feed) -> None:
        """Go on into every branch. Only in a UNION ALL do their rows add up to the whole."""
        union = feed.node
        for branch in union.branches:
            self._queue.append(replace(feed, node=branch, scope=push_into_branch(union, branch, feed.scope)))
        if not isinstance(union.query, exp.Union) or union.clause("distinct"):
            self.flow.is_complete = False

    def _visit_select(self, feed: _Feed) -> None:
        """Record a SELECT's stages, and go on into the inputs that supply its rows. Lookups do not."""
        node = feed.node
        first_alias = node.aliases[0]
        output_scope = feed.scope
        input_scope = node.over_inputs(output_scope)
        if len(input_scope) < len(output_scope) or not aliases_in(*input_scope) <= {first_alias}:
            output_scope = input_scope = ()
            self.flow.is_scoped = False
        first = replace(feed, node=node.input(first_alias), scope=over_output_of(first_alias, input_scope))
        if not node.changes_row_count:
            self._queue.append(first)
            return

        first_rows = self.probe.row_count(first.node, first.scope)
        stages = _count_stages(self.probe, node, first_rows, input_scope, output_scope)
        # Scales are worked out backwards, since each stage multiplies the effect of those before it.
        scale = feed.scale
        scaled_stages = []
        joined_feeds = []
        for stage in reversed(stages):
            scaled_stages.append(replace(stage, scale=scale))
            if joined := self._joined_feed(scaled_stages[-1], first, first_rows):
                joined_feeds.append(joined)
            scale *= _ratio(stage.after, stage.before)
        if feed.records_stages:
            self.flow.stages.extend(reversed(scaled_stages))
        self._queue.extend([replace(first, scale=scale), *joined_feeds])

    def _joined_feed(self, stage: Stage, first: _Feed, first_rows: int) -> _Feed | None:
        """The input that a join brings in, if it supplies rows and is no mere lookup.

        That takes an inner join, or one that multiplies the rows, to an input at least as large as the other
        side. `first` is the SELECT's first input, which has `first_rows` in scope.
        """
        if stage.kind != "join":
            return None
        node = stage.node
        joined = node.inputs[node.aliases[stage.joins]]
        multiplies = stage.after > _MULTIPLYING * stage.before
        is_outer = node.joins[stage.joins - 1].side
        if joined is None or (is_outer and not multiplies):
            return None
        # The joined input is counted whole, so the other side is scaled up to what it is without the scope.
        other_side_rows = stage.before * _ratio(self.probe.row_count(first.node), first_rows)
        joined_rows = self.probe.row_count(joined)
        if joined_rows < other_side_rows:
            return None
        scale = stage.scale * _ratio(stage.after, joined_rows)
        return _Feed(joined, scale, records_stages=first.records_stages and multiplies)


def _count_stages(
    probe: Probe, node: QueryNode, first_rows: int, input_scope: Conditions, output_scope: Conditions
) -> list[Stage]:
    """Count a SELECT's rows after each join, applying each WHERE condition as soon as its inputs are there.

    The two scopes are the same conditions, over the first input and over the output. `first_rows` meet them.
    """
    stages = []
    rows = first_rows
    applied: Conditions = ()
    for joins in range(len(node.inputs)):
        if joins:
            (after,) = probe.counts(from_inputs(node, (*input_scope, *applied), joins=joins), node)
            stages.append(Stage("join", node, rows, after, joins, applied, scope=input_scope))
            rows = after
        ready = not_reading(node.aliases[joins + 1 :], node.where)
        newly_ready = tuple(condition for condition in ready if condition not in applied)
        if newly_ready:
            applied += newly_ready
            (after,) = probe.counts(from_inputs(node, (*input_scope, *applied), joins=joins), node)
            stages.append(Stage("filter", node, rows, after, joins, newly_ready, scope=input_scope))
            rows = after
    if node.reduces:
        stages.append(Stage("merge", node, rows, probe.row_count(node, output_scope), scope=output_scope))
    return stages


def _ratio(after: int, before: int) -> float:
    return after / before if before else 1.0
