"""The checks of values for one run: what they read from the store, ask the warehouse, and leave to store."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy.engine import Connection
from sqlglot import exp

from dw_core.checks.inputs import Profile
from dw_core.checks.logical_times import horizon
from dw_core.checks.results import OWN_CHECKS, Outcome, Result
from dw_core.checks.windows import load_definition
from dw_core.config.tables import TableSettings
from dw_core.errors import QueryError
from dw_core.lineage.graph import Node
from dw_core.runtime.project import Project
from dw_core.runtime.values.columns import TableColumns
from dw_core.runtime.values.evidence import with_evidence
from dw_core.runtime.values.measuring import LoadMeasurer, Measured
from dw_core.runtime.values.outcome import ValuesOutcome
from dw_core.runtime.values.table_size import with_table_size
from dw_core.store import incidents, runs
from dw_core.store.loads import LoadHistory
from dw_core.values.amounts import FEWEST_VALUES
from dw_core.values.layout import Layout
from dw_core.values.old_rows import was_replaced
from dw_core.values.periods import DAY
from dw_core.values.profile import Load, LoadStatus, RowsProfile, StoredLoad
from dw_core.values.table import judge_load
from dw_core.values.verdict import ValuesInput, Verdict
from dw_core.warehouse.measure.scope import Scope

MOST_LOADS, FEWEST_LOADS_READ = 200, 30
MOST_COLUMN_PROFILES = 20_000
"""A wide table reads fewer of its loads, so that its history takes about as long as a narrow one's."""
_SAME_BUILD_WITHIN = timedelta(hours=12)


class ValuesCheck:
    """Call `aggregates`, `read_history`, `measure` and `judge`, in that order."""

    def __init__(
        self, project: Project, node: Node, scope: Scope, settings: TableSettings, at: datetime
    ) -> None:
        self._project, self._scope, self._settings, self._at = project, scope, settings, at
        self._mode = settings.values or project.config.values
        self._window = scope.window if settings.window else None
        self._history = LoadHistory(node.id, load_definition(settings, self._window))
        self._earlier: list[StoredLoad] = []
        self._measured: Measured | QueryError | None = None
        with project.store.read() as connection:
            self._newest_load = self._history.latest_time(connection, horizon(at, project.now()))
            failing_since = _failing_since(connection, node.id)
            self._previous = self._history.previous(connection, at, failing_since)
            failed = self._history.last_failed(connection, failing_since, at) if failing_since else None
            self._last_run = runs.time_before(connection, node.id, OWN_CHECKS, at)

        self._has_failed_here = failed is not None and failed.at == at
        self._columns = TableColumns(project, node, scope, settings)
        plan = self._columns.profile_plan(self._last_profile())
        learn_past = not scope.warehouse.engine.billed if settings.learn_past is None else settings.learn_past
        self._measurer = LoadMeasurer(
            self._columns,
            plan,
            at,
            self._latest(),
            self._previous,
            learn_past,
            failed.load if failed else None,
        )

    def aggregates(self) -> dict[Hashable, exp.Expr]:
        """What the check's one pass over the table is to compute as well."""
        return {} if self._window else self._measurer.aggregates()

    def read_history(self) -> None:
        """Read the loads to learn from. This may run on another thread, while the warehouse is at work."""
        most = MOST_COLUMN_PROFILES // max(1, len(self._measurer.plan.roles))
        with self._project.store.read() as connection:
            self._earlier = self._history.to_learn_from(
                connection, self._at, min(MOST_LOADS, max(FEWEST_LOADS_READ, most))
            )

    def measure(self, profile: Profile) -> None:
        """Run the queries of its own. One that is refused does not keep the other checks from reporting."""
        if not profile.rows:
            return
        try:
            if self._window:
                self._measured = self._with_size(self._measurer.measure_window(self._window, profile.rows))
            else:
                measured = self._measurer.measure(profile.rows, profile.more)
                self._measured = replace(measured, load=_fit_to_store(measured.load, profile))
        except QueryError as error:
            self._measured = error

    def judge(self, others: Sequence[Result], rows: int, holidays: str | None) -> ValuesOutcome:
        """The results, given those of the table's other checks."""
        measured = self._measured
        if measured is None:
            return ValuesOutcome((Result("values", Outcome.SKIPPED, detail="no rows"),))
        if isinstance(measured, QueryError):
            return ValuesOutcome((self._not_measured(measured),))

        is_backfill = self._is_backfill()
        load = replace(measured.load, old_change=None) if is_backfill and not self._window else measured.load
        past = [measured.past] if measured.past else []
        inputs = ValuesInput(
            at=self._at,
            load=load,
            earlier=[*self._earlier, *past],
            roles=self._measurer.plan.roles,
            settings=self._settings,
            zone=self._measurer.zone,
            holidays=holidays,
            previous=self._previous,
            last_run=self._last_run,
            others=others,
            wrong_before=measured.wrong_before,
            named_columns=self._measurer.plan.named_columns,
            masked=self._scope.relation.masked,
        )
        layout = measured.layout
        # Its readers have been using these rows, and nobody has yet seen what these checks make of them.
        is_new_to_table = self._newest_load is None and self._last_run is not None
        only_warn = is_new_to_table or "warn" in (self._mode, self._settings.severity)
        if self._settings.new_rows is None and layout.column and was_replaced(inputs, rows):
            layout = Layout(
                None,
                f"each build replaces the rows that {layout.column} made old",
                (*layout.unfit, layout.column),
            )
            inputs, only_warn = replace(inputs, load=replace(load, old_change=None)), True

        verdicts = judge_load(inputs, layout, has_new_rows=measured.has_new_rows, only_warn=only_warn)
        results, series = with_evidence(verdicts, self._scope, measured.timeline, self._at)
        if self._previous is None and measured.timeline and not self._measurer.learn_past:
            results = tuple(map(_with_offer_to_learn, results))
        return ValuesOutcome(
            results=results,
            series=series,
            history=self._history,
            layout=layout if layout != self._columns.remembered and not is_backfill else None,
            past=measured.past,
            load=_with_wrong_rows(load, verdicts),
            is_repeat=self._is_repeat(measured),
        )

    def _is_backfill(self) -> bool:
        return self._newest_load is not None and self._newest_load > self._at

    def _with_size(self, measured: Measured) -> Measured:
        """A backfill counts nothing: it would scan for each window, and put today's count in the past.

        A window that has failed is counted all the same, or it could not be verified once a later one is in.
        """
        assert measured.timeline is not None
        before = self._previous.load.size if self._previous else None
        if self._is_backfill() and not self._has_failed_here:
            return replace(measured, load=replace(measured.load, size=before))
        return replace(
            measured, load=with_table_size(measured.load, measured.timeline, before, self._project.now())
        )

    def _latest(self) -> datetime:
        """A run's logical time may lag the clock, and the build still load all there is by now."""
        if self._newest_load and self._newest_load > self._at:
            return self._at
        return max(self._at, min(self._project.now(), self._at + DAY))

    def _last_profile(self) -> RowsProfile | None:
        if self._previous is None:
            return None
        load = self._previous.load
        return load.whole or max(load.new, key=lambda profile: profile.sampled, default=None)

    def _not_measured(self, error: QueryError) -> Result:
        """Nobody asked for this check. Until it has once run on the table, its failure stops no reader."""
        relied_on = self._newest_load is not None and self._mode != "warn"
        detail = f"{error} To do without the checks of values, set `values: off` for the table."
        return Result("values", Outcome.ERROR if relied_on else Outcome.WARN, detail=detail)

    def _is_repeat(self, measured: Measured) -> bool:
        """Whether this is the last load again, which must not count twice."""
        previous, load = self._previous, measured.load
        if previous is None or previous.status is LoadStatus.FAILED or self._newest_load != previous.at:
            return False
        if load.until and (measured.has_new_rows or load.totals != previous.load.totals):
            return False
        if load.whole is None:
            return load.until is not None
        if previous.load.whole is None or self._at - previous.at >= _SAME_BUILD_WITHIN:
            return False
        return replace(load.whole, end=previous.load.whole.end) == previous.load.whole


def _failing_since(connection: Connection, table: str) -> datetime | None:
    """When the table first failed in its open incident. Rows since then stay new until that ends."""
    incident = incidents.failing(connection, table)
    if incident is None:
        return None
    return min(failure.first_at for failure in incident.failures if failure.table == table)


def _fit_to_store(load: Load, profile: Profile) -> Load:
    """Round the sums, and leave out one that is little more than a row's own value."""
    if load.totals is None:
        return load
    names = []
    for name in load.totals.sums:
        null_rate = profile.null_rates[name]
        if isinstance(null_rate, float) and round(profile.rows * (1 - null_rate)) >= FEWEST_VALUES:
            names.append(name)
    return replace(load, totals=load.totals.rounded(names))


def _with_wrong_rows(load: Load, verdicts: Sequence[Verdict]) -> Load:
    for verdict in verdicts:
        if verdict.result.check == "values" and verdict.result.outcome is Outcome.FAIL:
            return replace(load, wrong_period=verdict.period, wrong_whole=verdict.period is None)
    return load


def _with_offer_to_learn(result: Result) -> Result:
    if result.check != "values" or result.outcome is not Outcome.LEARNING:
        return result
    offer = (
        "to learn from the table's last weeks at once, set `learn_past: true`, or run `dw backtest --keep`"
    )
    return replace(result, detail=f"{result.detail}; {offer}")
