"""Hand approved plans to an orchestrator, and hear how its runs went. Every call is safe to repeat."""

from __future__ import annotations

from sqlalchemy.engine import Connection

from dw_core.incidents import rebuilds
from dw_core.incidents.decisions import clean_text
from dw_core.incidents.incident import Incident, State
from dw_core.incidents.records import Rebuild
from dw_core.runtime.autonomy import keep_score, stopped
from dw_core.runtime.ledger import get_incident, list_incidents, update_incident
from dw_core.runtime.outbox import send_alerts
from dw_core.runtime.project import Project
from dw_core.runtime.repair.advance import advance

LONGEST_DETAIL = 2000


def claim_rebuilds(project: Project, orchestrator: str, *, incident: str | None = None) -> list[Rebuild]:
    """The rebuilds that should be running, of one incident or of all.

    A plan that is approved (or allowed by its domain's level), and whose steps are done, gets its run id
    here. The same rebuild is returned until it is verified or has failed: launch it or attach to it, then
    call `finish_rebuild` and `verify`. While rebuilds are stopped, only launched ones are returned.
    """
    candidates = [get_incident(project, incident)] if incident else list_incidents(project)
    ours = [
        i for i in candidates if not i.closed and i.plan.target and i.plan.target.orchestrator == orchestrator
    ]
    advanced = [advance(project, candidate) for candidate in ours]
    with project.store.read() as connection:
        halted = stopped(connection)
    active = (i.active_rebuild for i in advanced)
    return [r for r in active if r and r.target.orchestrator == orchestrator and (r.launched or not halted)]


def rebuild_launched(project: Project, rebuild: Rebuild, *, url: str | None = None) -> Incident:
    """The run exists in the orchestrator. `url` is its page, for the receipt."""
    return update_incident(
        project, rebuild.incident, lambda _, i: rebuilds.see_launch(i, rebuild.run_id, url, project.now())
    )


def finish_rebuild(project: Project, rebuild: Rebuild, *, succeeded: bool, detail: str = "") -> Incident:
    """A green run leaves the incident `verifying`. Any other end returns it to `open`, still held."""

    def rule(connection: Connection, before: Incident) -> Incident:
        text = clean_text(detail[:LONGEST_DETAIL])
        after = rebuilds.see_finish(before, rebuild.run_id, succeeded, text, project.now())
        if before.state is State.REBUILDING and after.state is State.OPEN:
            after = keep_score(project, connection, after, verified=False)
        return after

    finished = update_incident(project, rebuild.incident, rule)
    send_alerts(project)
    return finished
