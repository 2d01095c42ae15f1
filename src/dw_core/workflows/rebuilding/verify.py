"""Repeat an incident's checks. Passing is the only proof that ends a hold."""

from __future__ import annotations

from sqlalchemy.engine import Connection

from dw_core.checks.results import OWN_CHECKS, Outcome, Run, worst
from dw_core.errors import Unreachable
from dw_core.incidents.failures import place_of, unproven
from dw_core.incidents.incident import Incident, State
from dw_core.incidents.rebuilds import conclude, require_verifiable
from dw_core.incidents.records import Failure, Rechecked, Verification
from dw_core.runtime.autonomy import keep_score
from dw_core.runtime.catalog import catalog_of, resolve
from dw_core.runtime.examine import Examination, examine
from dw_core.runtime.good_builds import remember_good_build
from dw_core.runtime.ledger import get_incident, refreshed, update_incident
from dw_core.runtime.outbox import send_alerts
from dw_core.runtime.project import Project
from dw_core.runtime.react import Reaction, widen_plan
from dw_core.runtime.repair.investigate import investigate
from dw_core.runtime.repair.signals import require_filled_in
from dw_core.store import incidents, runs

MOST_TRIES = 3


class _Overtaken(Exception):
    """Something failed or was decided while the checks were being repeated."""


def verify(project: Project, incident: str) -> Incident:
    """Returns the incident: resolved, or open again for a new approval.

    Raises Refused without an approval, and Unreachable, changing nothing, if the warehouse does not answer.
    """
    seen = get_incident(project, incident)
    if seen.state not in (State.RESOLVED, State.RECOVERED):
        require_verifiable(seen)
    if seen.state is State.APPROVED:
        require_filled_in(project, seen)
    asked = seen.request.round
    for _ in range(MOST_TRIES):
        if seen.closed or seen.request.round != asked:
            return seen
        examinations = _repeat(project, seen)
        try:
            concluded = _conclude(project, seen, examinations)
        except _Overtaken:
            seen = get_incident(project, incident)
            continue
        if not concluded.closed and concluded.diagnosis is None:
            concluded = investigate(project, incident)
        for examination in examinations:
            remember_good_build(project, examination.run)
        send_alerts(project)
        return concluded
    raise Unreachable(
        f"{seen.id} kept changing while it was being verified. Try again when its builds are done."
    )


def _repeat(project: Project, incident: Incident) -> list[Examination]:
    """Each table at its latest logical time, and each window that failed at its own."""
    examinations = []
    for failure in (f for f in incident.failures if f.source == OWN_CHECKS):
        with project.store.read() as connection:
            latest = runs.latest(connection, failure.table, OWN_CHECKS)
        at = latest.at if latest and latest.window == failure.window else failure.at
        node = resolve(project, failure.table)
        examination = examine(project, node, at, failure.window, failure.settings)
        if examination.retryable:
            raise Unreachable(examination.run.results[0].detail)
        examinations.append(examination)
    return examinations


def _conclude(project: Project, seen: Incident, examinations: list[Examination]) -> Incident:
    reactions = [Reaction(project, examination) for examination in examinations]
    graph = catalog_of(project).graph

    def rule(connection: Connection, incident: Incident) -> Incident:
        if _position(incident) != _position(seen):
            raise _Overtaken
        rebuilt = incident.state is State.VERIFYING
        verification = _verdict(project, connection, incident, [e.run for e in examinations])
        incident = conclude(incident, verification)
        if rebuilt:
            incident = keep_score(project, connection, incident, verified=incident.closed)
        # The repeated runs count like any others: they replace the bad points, and new failures join.
        incidents.save(connection, incident)
        for reaction in reactions:
            reaction.apply(connection)
        return widen_plan(project, refreshed(project, incidents.get(connection, incident.id)), graph)

    return update_incident(project, seen.id, rule)


def _position(incident: Incident) -> object:
    return incident.state, incident.request.round, [failure.times_seen for failure in incident.failures]


def _verdict(
    project: Project, connection: Connection, incident: Incident, repeated: list[Run]
) -> Verification:
    def run_for(failure: Failure) -> Run:
        if failure.source == OWN_CHECKS:
            return next(r for r in repeated if place_of(r) == place_of(failure))
        # Results from elsewhere cannot be measured again here: the latest that arrived must have passed.
        latest = runs.latest(connection, failure.table, failure.source)
        if latest and latest.at >= failure.at and (failure.passing or latest.window == failure.window):
            return latest
        return Run(failure.table, failure.at, project.now(), failure.results)

    rechecked: list[Rechecked] = []
    for failure in incident.failures:
        run = run_for(failure)
        labels = {result.label for result in failure.results}
        results = dict.fromkeys((*unproven(failure, run), *(r for r in run.results if r.label in labels)))
        rechecked += [Rechecked(failure.table, result) for result in results]
    outcome = worst(r.result.outcome for r in rechecked)
    blocked = outcome in (Outcome.FAIL, Outcome.ERROR)
    return Verification(project.now(), outcome if blocked else Outcome.PASS, tuple(rechecked))
