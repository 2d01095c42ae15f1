"""Repeat an incident's checks. Passing is the only proof that ends a hold."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime

from sqlalchemy.engine import Connection

from dw_core import progress
from dw_core.checks.logical_times import FURTHEST_AHEAD, supersedes
from dw_core.checks.results import OWN_CHECKS, Outcome, Run, worst
from dw_core.errors import Refused, Unreachable
from dw_core.incidents.by_hand import proof_from
from dw_core.incidents.failures import CheckedRows, blockers, checked_rows
from dw_core.incidents.incident import Incident, State, with_applied
from dw_core.incidents.many_windows import each_window
from dw_core.incidents.rebuilds import after_verification, require_verifiable
from dw_core.incidents.records import BY_HAND, Failure, Rechecked, Verification
from dw_core.runtime.autonomy import update_track_record
from dw_core.runtime.builds.remember import remember_good_builds
from dw_core.runtime.catalog import catalog_of, resolve
from dw_core.runtime.examine import Examination, examine, settings_of
from dw_core.runtime.ledger import (
    get_incident,
    may_act_on,
    member_for,
    refreshed,
    require_same_warehouse,
    update_incident,
)
from dw_core.runtime.members.incidents import as_shown
from dw_core.runtime.outbox import send_alerts
from dw_core.runtime.project import Project
from dw_core.runtime.react import Reaction, widen_plan
from dw_core.runtime.renames.follow import follow_renames
from dw_core.runtime.repair.applied import applied_diffs
from dw_core.runtime.repair.investigate import investigate
from dw_core.runtime.repair.signals import require_filled_in
from dw_core.runtime.submit import time_and_window
from dw_core.store import incidents, runs

MOST_TRIES = 3


class _Overtaken(Exception):
    """Something failed or was decided while the checks were being repeated."""


def verify(project: Project, incident: str) -> Incident:
    """Repeat the checks that failed, and end the hold if they pass.

    Args:
        project: From `Project.load`.
        incident: Its id, such as INC-7.

    Returns:
        The incident: resolved, or open again for a new approval.

    Raises:
        Refused: The plan has no approval, its rebuild is under way, or it is in another warehouse.
        Unreachable: The warehouse does not answer. Nothing has changed, so try again.
    """
    if project.is_whole:
        return as_shown(project, verify(member_for(project, incident), incident))
    follow_renames(project)
    seen = get_incident(project, incident)
    _require_its_warehouse(project, seen)
    if seen.state not in (State.RESOLVED, State.RECOVERED):
        require_verifiable(seen)
    if seen.state is State.APPROVED:
        require_filled_in(project, seen)
    approved_round = seen.request.round
    for _ in range(MOST_TRIES):
        if seen.closed or seen.request.round != approved_round:
            return seen
        examinations = _repeat_checks(project, seen)
        try:
            concluded = _conclude(project, seen, examinations)
        except _Overtaken:
            seen = get_incident(project, incident)
            continue
        if not concluded.closed and concluded.diagnosis is None:
            concluded = investigate(project, incident)
        remember_good_builds(project, [examination.run for examination in examinations])
        send_alerts(project)
        return concluded
    raise Unreachable(
        f"{seen.id} kept changing while it was being verified. Try again when its builds are done."
    )


def _require_its_warehouse(project: Project, incident: Incident) -> None:
    """A table of the same name in another warehouse proves nothing."""
    with project.store.read() as connection:
        require_same_warehouse(connection, incident)
        if incidents.is_claimed_elsewhere(connection, incident):
            raise Refused(
                f"The history of {incident.tables[0]} in {incident.id} is another warehouse's. "
                "Verify it with the configuration that opened it."
            )
    if not may_act_on(project, incident):
        raise Unreachable(
            f"The warehouse does not answer, so it may not be that of {incident.id}. See `dw doctor`."
        )


def _repeat_checks(project: Project, incident: Incident) -> list[Examination]:
    """Check each table again at its latest logical time, and each window that failed at its own."""
    examinations = []
    failures = [each for each in each_window(incident.failures) if each.source in (OWN_CHECKS, BY_HAND)]
    with progress.step("Verifying", len(failures)) as verifying:
        for failure in verifying.each(failures, lambda failure: failure.table):
            with project.store.read() as connection:
                latest = runs.latest(connection, failure.table, OWN_CHECKS)
            if failure.source == BY_HAND:
                failure = _as_last_checked(project, failure, latest)
            at = latest.at if latest and latest.window == failure.window else failure.at
            if at > project.now() + FURTHEST_AHEAD:  # An earlier release took such a time.
                at = project.now()
            node = resolve(project, failure.table)
            examination = examine(project, node, at, failure.window, failure.settings)
            if examination.retryable:
                raise Unreachable(examination.run.results[0].detail)
            examinations.append(examination)
    return examinations


def _as_last_checked(project: Project, held: Failure, latest: Run | None) -> Failure:
    """A hold by hand names no rows, so its proof is the table's latest check, or else its first."""
    if latest:
        return replace(held, at=latest.at, window=latest.window, settings=latest.settings)
    at, window = time_and_window(project, settings_of(project, resolve(project, held.table)), None, None)
    return replace(held, at=at, window=window)


def _conclude(project: Project, seen: Incident, examinations: list[Examination]) -> Incident:
    """Store the verification and its runs in one transaction, unless the incident has moved on."""
    reactions = [Reaction(project, examination) for examination in examinations]
    repeated = [reaction.run for reaction in reactions]
    graph = catalog_of(project).graph
    applied = applied_diffs(project, seen)

    def change(connection: Connection, incident: Incident) -> Incident:
        if _progress(incident) != _progress(seen):
            raise _Overtaken
        was_rebuilt = incident.state is State.VERIFYING
        incident = with_applied(incident, applied, project.now())
        incident = after_verification(incident, _verification(connection, incident, repeated, project.now()))
        if was_rebuilt:
            incident = update_track_record(project, connection, incident, verified=incident.closed)
        incidents.save(connection, incident)
        # The repeated runs count like any others: they replace the bad points, and new failures join.
        for reaction in reactions:
            reaction.apply(connection)
        incident = refreshed(project, incidents.get(connection, incident.id))
        return widen_plan(project, incident, graph)

    return update_incident(project, seen.id, change)


def _progress(incident: Incident) -> object:
    """A value that changes with every new failure, request or state."""
    return incident.state, incident.request.round, [failure.times_seen for failure in incident.failures]


def _verification(
    connection: Connection, incident: Incident, repeated: list[Run], now: datetime
) -> Verification:
    """What stands in the way of each failure's proof, and how the checks that failed did this time."""
    rechecked = []
    by_rows = {checked_rows(run): run for run in repeated}
    recorded_in_full = {checked_rows(failure) for failure in incident.failures}
    for failure in each_window(incident.failures):
        run = _run_to_judge(connection, failure, by_rows, now)
        same_checks = []
        if checked_rows(failure) in recorded_in_full:
            labels = {result.label for result in failure.results}
            same_checks = [result for result in run.results if result.label in labels]
        for result in dict.fromkeys((*blockers(failure, run), *same_checks)):
            rechecked.append(Rechecked(failure.table, result))

    outcome = worst(each.result.outcome for each in rechecked)
    if outcome not in (Outcome.FAIL, Outcome.ERROR):
        outcome = Outcome.PASS
    return Verification(now, outcome, tuple(rechecked))


def _run_to_judge(
    connection: Connection, failure: Failure, repeated: dict[CheckedRows, Run], now: datetime
) -> Run:
    if failure.source == OWN_CHECKS:
        return repeated[checked_rows(failure)]
    if failure.source == BY_HAND:
        results = [
            result for run in repeated.values() if run.table == failure.table for result in run.results
        ]
        return Run(failure.table, failure.at, now, proof_from(tuple(results)))
    # Results from elsewhere cannot be measured again here: the latest that arrived must have passed.
    latest = runs.latest(connection, failure.table, failure.source)
    is_later = latest and supersedes(latest.at, failure.at, now)
    if latest and is_later and (failure.passing or latest.window == failure.window):
        return latest
    return Run(failure.table, failure.at, now, failure.results)
