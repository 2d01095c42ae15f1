"""What a run's outcome does to incidents and holds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from sqlalchemy.engine import Connection

from dw_core.approvals.identity import SYSTEM
from dw_core.checks.logical_times import current_until
from dw_core.checks.results import OWN_CHECKS, Outcome, Result
from dw_core.config.domains import Autonomy
from dw_core.incidents import failures
from dw_core.incidents.drafting import draft_plan, impact_of
from dw_core.incidents.followers import follows, leading_checks
from dw_core.incidents.incident import Incident
from dw_core.incidents.planned_changes import PlannedChange
from dw_core.incidents.records import Event, FailedSeries
from dw_core.incidents.requests import REPLANNABLE, propose, start_holding
from dw_core.lineage.graph import Graph
from dw_core.runtime.acts import waiver_key
from dw_core.runtime.catalog import catalog_of, policy_for
from dw_core.runtime.examine import Examination
from dw_core.runtime.excuses import excuse, is_first_seen
from dw_core.runtime.learning import learn
from dw_core.runtime.ledger import audit_domain_rules, refreshed
from dw_core.runtime.members.incidents import entry_of, identify_members, is_own
from dw_core.runtime.notes import notes_on
from dw_core.runtime.project import Project
from dw_core.store import audit, holds, incidents, observations, runs, tables, warehouses
from dw_core.store.named_values import REQUEST
from dw_core.store.scope import claim, scope_of, stored_name

MOST_SERIES = 12
MOST_POINTS = 45
"""How much history of what failed an incident keeps as its evidence."""


class Reaction:
    """Stores one run, and opens, joins or updates the table's incident.

    It gathers what it needs when it is made, so that `apply` holds the store's write lock only briefly.
    """

    def __init__(self, project: Project, examination: Examination) -> None:
        self.project = project
        self.examination = examination
        self.excused = excuse(project, examination.run)
        self.run = self.excused.run
        self.catalog = catalog_of(project)
        self.graph, self.lineage = self.catalog.graph, self.catalog.lineage
        identify_members(project)
        self.policy = policy_for(project, self.run.table, examination.settings)

    def apply(self, connection: Connection) -> Incident | None:
        """Write it all in the caller's transaction. Returns the table's incident, if it has one."""
        audit_domain_rules(self.project, connection)
        warehouses.add_home_databases(connection, self.graph.home)
        if self.examination.rows_are_known:
            self._save_run(connection)
        self._update_error_hold(connection)
        incident = self._update_incident(connection)
        if self.examination.candidate:
            self.examination.candidate.save(connection, self.run, incident)
        return incident

    def add_details(self, details: Mapping[str, str]) -> None:
        """Give results that `apply` has committed a better `detail`, by their key."""
        stored, detailed = self.run, {}
        for measured, result in zip(self.examination.run.results, stored.results, strict=True):
            if result.key in details:  # The reason why it was excused stays.
                excused = result.detail.removeprefix(measured.detail)
                detailed[result] = replace(result, detail=details[result.key] + excused)
        if not detailed:
            return
        self.run = replace(stored, results=tuple(detailed.get(each, each) for each in stored.results))
        with self.project.store.write() as connection:
            runs.rewrite(connection, stored, self.run)
            if incident := incidents.failing(connection, stored.table):
                incident = failures.with_details(incident, stored.table, detailed, self.project.now())
                incidents.save(connection, incident)

    def _update_incident(self, connection: Connection) -> Incident | None:
        if self.run.outcome is Outcome.FAIL and self.policy.autonomy is not Autonomy.L0:
            return incidents.save(connection, self._open_or_join(connection))
        incident = incidents.failing(connection, self.run.table)
        if incident is None:
            return None
        incident = failures.after_passing_run(refreshed(self.project, incident), self.run)
        return incidents.save(connection, incident)

    def _save_run(self, connection: Connection) -> None:
        run, relation, shapes = self.run, self.examination.relation, self.examination.shapes
        as_measured = self.examination.run  # What was only excused must not be learned as a warning is.
        if published := self.catalog.published.by_id.get(run.table):
            relation = published.relation  # For the projects that know the table only from the store.
        if relation:  # An ephemeral model has dbt tests, and no relation.
            observations.save(connection, tables.register(connection, run.table, relation), as_measured)
        if self.examination.values:
            self.examination.values.save(connection, as_measured)
        settings = self.examination.settings
        is_latest = runs.save(connection, run, current_until(run, settings, self.project.config.timezone))
        if is_latest and shapes:
            tables.save_shapes(connection, run.table, *shapes)
        for change, results in self.excused.planned.items():
            self._record_planned(connection, change, results, is_latest=is_latest)

    def _record_planned(
        self, connection: Connection, change: PlannedChange, results: list[Result], *, is_latest: bool
    ) -> None:
        """Put an expected failure on the audit trail, and learn it if the approvers said so."""
        run = self.run
        if change.learn:
            failure = failures.failure_of(replace(run, results=tuple(results)), ())
            others = [result for result in self.examination.run.having(Outcome.FAIL) if result not in results]
            learn(connection, failure, {result.check for result in others}, shape=is_latest)
        else:
            observations.leave_out(connection, run.table, (result.series for result in results), run.at)
        rows = f"{run.table}, in the window {run.window}," if run.window else run.table
        text = f"{rows} changed as planned in {change.id} ({change.reason}): {failures.headline(results)}."
        first = is_first_seen(connection, change, run.table)
        self._audit(connection, "changed_as_planned", text, change=change.id, first=first)

    def _update_error_hold(self, connection: Connection) -> None:
        """Make readers wait while a check cannot run, and free them once it has."""
        run = self.run
        if self.project.members:  # Or two namesakes that have no history yet would share their hold.
            claim(connection, run.table)
        rows = failures.checked_rows(run)._replace(table=stored_name(connection, run.table))
        cause = " ".join(str(part) for part in ("error", *rows) if part)
        any_rows = f"error {rows.table} on any rows"
        was_held = False
        if not self.examination.rows_are_known:
            cause = any_rows
        elif run.source == OWN_CHECKS:
            was_held = holds.lift(connection, any_rows)
        was_held = was_held or bool(holds.nodes_of(connection, cause))
        errors = run.having(Outcome.ERROR)
        if not errors or not self.policy.autonomy.holds:
            holds.lift(connection, cause)
            if was_held:
                REQUEST.delete(connection, waiver_key(connection, run.table))
                self._audit(connection, "check_ran", f"The checks of {run.table} have run again.")
            return

        detail = failures.headline(errors)
        if run.window:
            detail += f" (window {run.window})"
        holds.put(connection, cause, [run.table, *self.lineage.downstream(run.table)], run.table, detail)
        if not was_held:
            REQUEST.delete(connection, waiver_key(connection, run.table))  # Its votes were not for this.
            text = f"A check of {run.table} could not run, so its readers wait. {detail}"
            self._audit(connection, "check_error", text)

    def _audit(self, connection: Connection, kind: str, text: str, **more: object) -> None:
        """Add an event that has no incident, and so must itself say whom it concerns."""
        owners: set[str] = set()
        for node in impact_of(self.lineage, self.run.table):
            owners.update(node.owners)
        concerned = [*self.policy.approvers, *sorted(owners)]
        data = {"table": self.run.table, "domain": self.policy.domain, "owners": concerned, **more}
        audit.append(connection, Event(kind, self.run.checked_at, SYSTEM, text, data=data))

    def _open_or_join(self, connection: Connection) -> Incident:
        table, now = self.run.table, self.run.checked_at
        impact, upstream = impact_of(self.lineage, table), self.graph.upstream(table)
        lineage = [node.id for node in impact] + upstream
        nearby = [refreshed(self.project, stored) for stored in incidents.find(connection, touching=lineage)]
        # Another dbt project's incident could not rebuild this table.
        nearby = [each for each in nearby if is_own(self.project, each) or table in each.tables]

        incident = failures.incident_to_join(nearby, table, set(lineage), self.policy)
        failure = failures.failure_of(self.run, ())
        if incident and follows(incident, failure, upstream):
            failure = replace(failure, follows=True, context=())
        else:
            failure = replace(failure, trails=self._failed_series(connection))
        if incident is None:
            number, notes = incidents.next_number(connection), notes_on(connection, lineage)
            incident = failures.open_incident(number, failure, self.policy, impact, notes, now)
            incident = replace(incident, warehouse=scope_of(connection).number, member=entry_of(self.project))
        else:
            incident = failures.join(incident, failure, self.policy, impact, now)
            if self.policy.autonomy.holds and not incident.holding:
                incident = start_holding(incident, self.policy, now)
        return widen_plan(self.project, incident, self.graph)

    def _failed_series(self, connection: Connection) -> tuple[FailedSeries, ...]:
        failed = self.run.having(Outcome.FAIL)[:MOST_SERIES]
        keys = [result.series for result in failed]
        points = observations.points(connection, self.run.table, keys, self.run.at, MOST_POINTS)
        found = []
        for result in failed:
            if points.get(result.series):
                found.append(FailedSeries(result.label, result.check, points[result.series]))
        if self.examination.values:
            found += self.examination.values.series
        return tuple(found)


def widen_plan(project: Project, incident: Incident, graph: Graph) -> Incident:
    """Propose a wider plan if a check has failed that the present one does not repeat."""
    if not is_own(project, incident):  # Its own member does, once it has made the diagnosis.
        return incident
    if incident.state not in REPLANNABLE or leading_checks(incident) <= set(incident.plan.checks):
        return incident
    return propose(incident, draft_plan(incident, graph), project.now())
