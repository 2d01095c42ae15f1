"""Hand approved plans to an orchestrator, and hear how its runs went. Every call is safe to repeat."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from sqlalchemy.engine import Connection

from dw_core.approvals.reasons import clean_text
from dw_core.incidents import rebuilds
from dw_core.incidents.incident import Incident, State
from dw_core.incidents.records import Rebuild
from dw_core.runtime.autonomy import stop_notice, update_track_record
from dw_core.runtime.ledger import get_incident, list_incidents, may_act_on, member_for, update_incident
from dw_core.runtime.members.incidents import in_every_member, user_names
from dw_core.runtime.outbox import send_alerts
from dw_core.runtime.project import Project
from dw_core.runtime.renames.follow import follow_renames_if_possible
from dw_core.runtime.repair.advance import advance

LONGEST_DETAIL = 2000


def claim_rebuilds(project: Project, orchestrator: str, *, incident: str | None = None) -> list[Rebuild]:
    """Get the rebuilds that should be running in one orchestrator.

    A plan that is approved (or allowed by its domain's level), and whose steps are done, gets its run id
    here. The same rebuild is returned until it is verified or has failed: launch it or attach to it, then
    call `finish_rebuild` and `verify`. While rebuilds are stopped, only launched ones are returned.

    Args:
        project: From `Project.load`.
        orchestrator: airflow, dagster, prefect, or the `orchestrator` of a domain's `rebuild`, in lower case.
        incident: Only this incident's. The default is all.
    """
    if project.is_whole:
        return _claim_in_members(project, orchestrator, incident)
    follow_renames_if_possible(project)
    candidates = [get_incident(project, incident)] if incident else list_incidents(project)
    claimed = []
    for candidate in candidates:
        target = candidate.plan.target
        if candidate.closed or target is None or target.orchestrator != orchestrator:
            continue
        if not may_act_on(project, candidate):
            continue
        rebuild = advance(project, candidate).active_rebuild
        if rebuild and rebuild.target.orchestrator == orchestrator:
            claimed.append(rebuild)

    with project.store.read() as connection:
        if stop_notice(connection):
            return [rebuild for rebuild in claimed if rebuild.launched]
    return claimed


def _claim_in_members(project: Project, orchestrator: str, incident: str | None) -> list[Rebuild]:
    claim = partial(claim_rebuilds, orchestrator=orchestrator, incident=incident)
    if incident:
        member = member_for(project, incident)
        by_member = [(member, claim(member))]
    else:
        by_member = in_every_member(project, claim)
    claimed = []
    for member, its_rebuilds in by_member:
        claimed += [
            replace(each, tables=tuple(map(user_names(member), each.tables))) for each in its_rebuilds
        ]
    return claimed


def rebuild_launched(project: Project, rebuild: Rebuild, *, url: str | None = None) -> Incident:
    """Report that a rebuild's run exists in the orchestrator.

    Args:
        project: From `Project.load`.
        rebuild: From `claim_rebuilds`.
        url: The run's page, for the receipt.
    """

    def change(_: Connection, incident: Incident) -> Incident:
        return rebuilds.after_launch(incident, rebuild.run_id, url, project.now())

    return update_incident(project, rebuild.incident, change)


def finish_rebuild(project: Project, rebuild: Rebuild, *, succeeded: bool, detail: str = "") -> Incident:
    """Report how a rebuild's run ended.

    Args:
        project: From `Project.load`.
        rebuild: From `claim_rebuilds`.
        succeeded: Whether the run built what it was asked to.
        detail: What went wrong and what to do, or anything else worth recording.

    Returns:
        The incident: `verifying` after a success, and otherwise `open` again and still held.
    """

    def change(connection: Connection, before: Incident) -> Incident:
        text = clean_text(detail[:LONGEST_DETAIL])
        after = rebuilds.after_finish(before, rebuild.run_id, succeeded, text, project.now())
        if before.state is State.REBUILDING and after.state is State.OPEN:
            after = update_track_record(project, connection, after, verified=False)
        return after

    finished = update_incident(project, rebuild.incident, change)
    send_alerts(project)
    return finished
