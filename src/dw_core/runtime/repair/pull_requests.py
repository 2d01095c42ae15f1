"""Open a plan's diff as a pull request, where dw.yml asks for that."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy.engine import Connection

from dw_core.errors import DwError, Unreachable, log_handled
from dw_core.incidents.incident import Incident, State, with_event
from dw_core.incidents.plan import Step
from dw_core.runtime.ledger import update_incident
from dw_core.runtime.project import Project
from dw_core.store.named_values import PULL_REQUEST_FAILURE, PullRequestFailure

AFTER_SILENCE = timedelta(minutes=1)
AFTER_REFUSAL = timedelta(minutes=15)


def open_pull_request(project: Project, incident: Incident) -> Incident:
    """Open the plan's diff, once. If GitHub fails, that goes on the record and a later call tries again."""
    settings, step = project.config.github, _diff_to_open(incident)
    if settings is None or step is None:
        return incident
    from dw_core.github.pulls import Proposal, open_pull
    from dw_core.views.pull_request import pull_request_description, pull_request_title

    # Named for the diff, so that a plan which changes in other ways keeps its pull request.
    digest = hashlib.sha256(f"{incident.opened_at.isoformat()}{step.body}".encode()).hexdigest()[:8]
    branch = f"dw-gate/{incident.id.lower()}-{digest}"
    with project.store.read() as connection:
        failure = PULL_REQUEST_FAILURE.get(connection, branch)
    if failure and project.now() < failure.retry_at:
        return incident
    title, description = pull_request_title(incident), pull_request_description(incident, step)
    try:
        url = open_pull(settings, Proposal(branch, title, description, step.body))
    except DwError as error:
        log_handled()
        return _postpone(project, incident, branch, error)

    def change(connection: Connection, fresh: Incident) -> Incident:
        PULL_REQUEST_FAILURE.delete(connection, branch)
        return _with_link(fresh, step.body, url, project.now())

    return update_incident(project, incident.id, change)


def _diff_to_open(incident: Incident) -> Step | None:
    """The first of the plan's diffs that is still to be applied and has no pull request."""
    if incident.closed or incident.request.rejected:
        return None
    done = {mark.step for mark in incident.steps_done}
    for step in incident.plan.steps:
        if step.kind != "diff" or step.link:
            continue
        outstanding = step in incident.waiting_steps if step.blocking else step.id not in done
        # A pushed branch runs the repository's CI, so a diff that someone attached waits for its approval.
        awaits_approval = step.attached and incident.state is State.OPEN
        if outstanding and not awaits_approval:
            return step
    return None


def _with_link(incident: Incident, diff: str, url: str, now: datetime) -> Incident:
    steps = []
    for step in incident.plan.steps:
        steps.append(replace(step, link=url) if step.body == diff else step)
    if tuple(steps) == incident.plan.steps:
        return incident
    incident = replace(incident, plan=replace(incident.plan, steps=tuple(steps)))
    return with_event(incident, "pull_request_opened", now, f"The diff is open as {url}.", url=url)


def _postpone(project: Project, incident: Incident, branch: str, error: DwError) -> Incident:
    """Set the time of the next attempt. The same error goes on the record only once."""
    wait = AFTER_SILENCE if isinstance(error, Unreachable) else AFTER_REFUSAL
    retry_at = project.now() + max(wait, timedelta(seconds=getattr(error, "seconds", 0)))

    def change(connection: Connection, fresh: Incident) -> Incident:
        earlier = PULL_REQUEST_FAILURE.get(connection, branch)
        PULL_REQUEST_FAILURE.put(connection, PullRequestFailure(retry_at, str(error)), branch)
        if earlier and earlier.error == str(error):
            return fresh
        text = f"The pull request could not be opened, and will be tried again. {error}"
        return with_event(fresh, "pull_request_failed", project.now(), text)

    return update_incident(project, incident.id, change)
