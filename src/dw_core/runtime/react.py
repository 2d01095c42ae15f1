"""What a run's outcome does to incidents and holds."""

from __future__ import annotations

from sqlalchemy.engine import Connection

from dw_core.approvals.identity import SYSTEM
from dw_core.checks.results import Outcome
from dw_core.config.domains import Autonomy
from dw_core.incidents import failures
from dw_core.incidents.drafting import draft_plan, impact_of
from dw_core.incidents.incident import Incident
from dw_core.incidents.records import Event, FailedSeries
from dw_core.incidents.requests import REPLANNABLE, propose, start_holding
from dw_core.lineage.graph import Graph
from dw_core.runtime.catalog import catalog_of, policy_for
from dw_core.runtime.examine import Examination, remember
from dw_core.runtime.ledger import record_rules, refreshed
from dw_core.runtime.notes import notes_on
from dw_core.runtime.project import Project
from dw_core.store import audit, holds, incidents, observations

MOST_TRAILS = 12
TRAIL_LENGTH = 45


class Reaction:
    """Gathers what it needs up front, so that `apply` holds the store's write lock only briefly."""

    def __init__(self, project: Project, examination: Examination) -> None:
        self.project = project
        self.examination = examination
        self.run = examination.run
        self.graph = catalog_of(project).graph
        self.policy = policy_for(project, self.run.table, examination.settings)

    def apply(self, connection: Connection) -> Incident | None:
        """Returns the table's incident, if it has one."""
        run = self.run
        record_rules(self.project, connection)
        remember(connection, self.examination)
        self._hold_on_error(connection)
        if run.outcome is Outcome.FAIL and self.policy.autonomy is not Autonomy.L0:
            return incidents.save(connection, self._fail(connection))
        own = incidents.failing(connection, run.table)
        if own is None:
            return None
        return incidents.save(connection, failures.see_pass(refreshed(self.project, own), run))

    def _hold_on_error(self, connection: Connection) -> None:
        run = self.run
        cause = " ".join(["error", *(str(part) for part in failures.place_of(run) if part)])
        errors = run.having(Outcome.ERROR) if self.policy.autonomy.holds else ()
        was_held = bool(holds.nodes_of(connection, cause))
        if errors:
            detail = failures.headline(errors) + (f" (window {run.window})" if run.window else "")
            holds.put(connection, cause, [run.table, *self.graph.downstream(run.table)], run.table, detail)
            kind, text = "check_error", f"A check of {run.table} could not run, so its readers wait. {detail}"
        else:
            holds.lift(connection, cause)
            kind, text = "check_ran", f"The checks of {run.table} have run again."
        if was_held != bool(errors):
            owners = sorted(
                {owner for reached in impact_of(self.graph, run.table) for owner in reached.owners}
            )
            data = {
                "table": run.table,
                "domain": self.policy.domain,
                "owners": [*self.policy.approvers, *owners],
            }
            audit.append(connection, Event(kind, run.checked_at, SYSTEM, text, data=data))

    def _fail(self, connection: Connection) -> Incident:
        table, now = self.run.table, self.run.checked_at
        failure = failures.failure_of(self.run, self._trails(connection))
        impact = impact_of(self.graph, table)
        lineage = [*(reached.id for reached in impact), *self.graph.upstream(table)]
        nearby = [refreshed(self.project, i) for i in incidents.find(connection, touching=lineage)]
        if incident := failures.incident_to_join(nearby, table, set(lineage), self.policy):
            incident = failures.join(incident, failure, self.policy, impact, now)
            if self.policy.autonomy.holds and not incident.holding:
                incident = start_holding(incident, self.policy, now)
        else:
            number, notes = incidents.next_number(connection), notes_on(connection, lineage)
            incident = failures.open_incident(number, failure, self.policy, impact, notes, now)
        return widen_plan(self.project, incident, self.graph)

    def _trails(self, connection: Connection) -> tuple[FailedSeries, ...]:
        failed = self.run.having(Outcome.FAIL)[:MOST_TRAILS]
        found = observations.points(
            connection, self.run.table, (r.series for r in failed), self.run.at, TRAIL_LENGTH
        )
        return tuple(FailedSeries(r.label, r.check, found[r.series]) for r in failed if found.get(r.series))


def widen_plan(project: Project, incident: Incident, graph: Graph) -> Incident:
    """Widen the plan if something has failed that it does not repeat."""
    if incident.state not in REPLANNABLE or set(incident.failing_checks) <= set(incident.plan.checks):
        return incident
    return propose(incident, draft_plan(incident, graph), project.now())
