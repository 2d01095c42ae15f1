"""All that is worked out about one failed check when its cause is sought among the changes."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import cached_property

from sqlglot import exp

from dw_core.checks.results import Result
from dw_core.diagnosis.rules.cases import FailureToExplain
from dw_core.diagnosis.rules.gauges import Effect, Reading, effect_of
from dw_core.diagnosis.rules.input_changes import InputChange, Question
from dw_core.diagnosis.rules.symptoms import RepeatedKey, Symptom, VolumeChange, last_good_value
from dw_core.diagnosis.search.edits import EditFinder
from dw_core.diagnosis.search.gauges import Gauge, gauge_of
from dw_core.diagnosis.search.inputs import Inputs
from dw_core.diagnosis.search.offline import query_graph_from_manifest
from dw_core.diagnosis.search.probe import Probe
from dw_core.diagnosis.search.replays import Replays
from dw_core.errors import log_handled
from dw_core.lineage.column_sources import ROWS
from dw_core.lineage.columns import ColumnRef
from dw_core.lineage.influence import ANY, Influence, InfluenceFinder
from dw_core.sql.query_node import Untraceable

MOST_DESCRIBED = 40
"""With more tables upstream, their columns are read from their SQL, as each look-up costs a query."""
_ABOUT_ROWS = ("row_count", "new_rows", "old_rows")


class Changes:
    """What has changed for one failed table since its last good build."""

    def __init__(self, probe: Probe, replays: Replays, case: FailureToExplain) -> None:
        self.probe, self.replays, self.case = probe, replays, case
        self.edits = EditFinder(probe, replays, case.history)
        self.inputs = Inputs(probe, case.history, self.edits)

    @cached_property
    def lineage(self) -> InfluenceFinder:
        graph, table = self.probe.graph, self.case.failure.table
        if len(graph.upstream(table)) <= MOST_DESCRIBED:
            return InfluenceFinder(graph, self.probe.query_graph)

        def known_columns(name: str) -> tuple[str, ...]:
            return tuple(column.name for column in self.case.history.columns(name))

        return InfluenceFinder(graph, query_graph_from_manifest(graph, self.probe.dbt, table, known_columns))


class Inquiry:
    """One failed check. Each part is worked out on first use, as most causes need only some."""

    def __init__(self, changes: Changes, symptom: Symptom, result: Result) -> None:
        self.changes, self.symptom, self.result = changes, symptom, result
        self.probe, self.case, self.table = changes.probe, changes.case, symptom.table

    @cached_property
    def gauge(self) -> Gauge | None:
        return gauge_of(self.probe, self.case, self.symptom, self.result)

    @cached_property
    def upstream(self) -> list[str]:
        """The failed table, any other that the check reads, and all that they are made from."""
        measured = [self.table]
        may_read_others = self.result.check in ("references", "dbt_test", "metric")
        if may_read_others and self.gauge:
            measured += self.changes.replays.tables_in(self.gauge.query)
        return list(dict.fromkeys([*measured, *self.probe.graph.upstream(*measured)]))

    @cached_property
    def influence(self) -> Influence:
        return self.changes.lineage.influence_on(self._columns_checked())

    @cached_property
    def question(self) -> Question:
        is_rule = self.gauge is not None and self.gauge.target.usual == 0
        more_rows = None
        if isinstance(self.symptom, RepeatedKey):
            more_rows = True
        elif isinstance(self.symptom, VolumeChange) and self.symptom.counts_rows:
            more_rows = self.symptom.value > self.symptom.expected
        return Question(self.influence, is_rule, more_rows)

    @cached_property
    def lacks_growth(self) -> bool:
        """Whether the check would fail even with its last good value, as a total that must grow does."""
        last, low = last_good_value(self.case.failure, self.result), self.result.low
        return last is not None and low is not None and last < low

    def read(
        self, rebuilt: Collection[str] = (), instead: Mapping[str, exp.Query] | None = None
    ) -> Reading | None:
        """As `Replays.read`. None if that cannot be measured."""
        if self.gauge is None:
            return None
        try:
            return self.changes.replays.read(self.gauge, rebuilt, instead or {})
        except Untraceable:
            log_handled()
            return None

    def trial(self, instead: Mapping[str, exp.Query]) -> Effect:
        """What it does to the failure if these tables have that SQL in place of today's, or of their rows."""
        without = self.read(instead=instead)
        if self.gauge is None or without is None:
            return Effect.UNCLEAR
        with_change = self.read_rebuilt_below(instead)
        return Effect.UNCLEAR if with_change is None else effect_of(self.gauge.target, with_change, without)

    def trial_without_new_rows(self, change: InputChange) -> Effect:
        """What it does to the failure to leave out the rows that an input has gained."""
        earlier = None if self.probe.warehouse.engine.billed else self.changes.inputs.as_it_was(change)
        return self.trial({change.table: earlier}) if earlier else Effect.UNCLEAR

    def read_rebuilt_below(self, tables: Collection[str]) -> Reading | None:
        """The reading if these models, and all that read these inputs, were built again as they are."""
        rebuilt: set[str] = set()
        for table in tables:
            rebuilt.update(
                self.probe.graph.children(table) if self.changes.inputs.is_input(table) else [table]
            )
        return self.read(rebuilt)

    def _columns_checked(self) -> list[ColumnRef]:
        result = self.result
        if isinstance(self.symptom, RepeatedKey):
            return [ColumnRef(self.table, name.strip('"`')) for name in self.symptom.key]
        if self.gauge and self.gauge.breach:
            breach = self.gauge.breach
            return [ColumnRef(self.table, breach.column), *([breach.parent] if breach.parent else [])]
        if self.gauge and result.check in ("metric", "reconcile", "dbt_test"):
            return self._columns_in(self.gauge.query)
        if result.column:
            return [ColumnRef(self.table, result.column)]
        return [ColumnRef(self.table, ROWS if result.check in _ABOUT_ROWS else ANY)]

    def _columns_in(self, query: exp.Query) -> list[ColumnRef]:
        """Each column of the query's tables whose name it mentions."""
        mentioned = {column.name.lower() for column in query.find_all(exp.Column)}
        columns = []
        for table in self.changes.replays.tables_in(query):
            columns.append(ColumnRef(table, ROWS))
            try:
                names = [column.name for column in self.probe.relation(table).columns]
                columns += [ColumnRef(table, name) for name in names if name.lower() in mentioned]
            except Untraceable:
                log_handled()
                columns.append(ColumnRef(table, ANY))
        return columns
