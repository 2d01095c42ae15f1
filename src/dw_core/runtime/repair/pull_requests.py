"""Open a plan's diff as a pull request, where dw.yml asks for that."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from datetime import datetime, timedelta

from sqlalchemy.engine import Connection

from dw_core.errors import DwError, Unreachable
from dw_core.incidents.incident import Incident, State, with_event
from dw_core.incidents.plan import Step
from dw_core.runtime.ledger import update_incident
from dw_core.runtime.project import Project
from dw_core.store import facts

AFTER_SILENCE = timedelta(minutes=1)
AFTER_REFUSAL = timedelta(minutes=15)


def open_pull_request(project: Project, incident: Incident) -> Incident:
    """Safe to repeat. If GitHub fails, that goes on the record and a later call tries again."""
    settings, step = project.config.github, _unopened(incident)
    if settings is None or step is None:
        return incident
    from dw_core.github.pulls import Proposal, open_pull

    # Named for the diff, so that a plan which changes in other ways keeps its pull request.
    digest = hashlib.sha256(f"{incident.opened_at.isoformat()}{step.body}".encode()).hexdigest()[:8]
    branch = f"dw-gate/{incident.id.lower()}-{digest}"
    with project.store.read() as connection:
        failed = facts.get(connection, f"pull request {branch}")
    if failed and project.now() < datetime.fromisoformat(failed["retry_at"]):
        return incident
    title = f"{incident.id}: repair {', '.join(incident.tables)}"
    try:
        url = open_pull(settings, Proposal(branch, title, _description(incident, step), step.body))
    except DwError as error:
        return _postpone(project, incident, branch, error)

    def link(connection: Connection, fresh: Incident) -> Incident:
        facts.put(connection, f"pull request {branch}", None)
        steps = tuple(replace(s, link=url) if s.body == step.body else s for s in fresh.plan.steps)
        if steps == fresh.plan.steps:
            return fresh
        fresh = replace(fresh, plan=replace(fresh.plan, steps=steps))
        return with_event(fresh, "pull_request_opened", project.now(), f"The diff is open as {url}.", url=url)

    return update_incident(project, incident.id, link)


def _unopened(incident: Incident) -> Step | None:
    """A pushed branch runs the repository's CI, so a diff that someone attached waits for its approval."""
    if incident.closed or incident.request.rejected:
        return None
    done = {mark.step for mark in incident.steps_done}
    diffs = (s for s in incident.plan.steps if s.kind == "diff" and not s.link)
    wanted = (s for s in diffs if s in incident.waiting_steps or not (s.blocking or s.id in done))
    return next((s for s in wanted if not s.attached or incident.state is not State.OPEN), None)


def _description(incident: Incident, step: Step) -> str:
    cause = [incident.diagnosis.summary] if incident.diagnosis else []
    ending = f"Opened by dw-gate. Merging this approves nothing: see `dw show {incident.id}`."
    # Fenced, so that no name or label from the warehouse can mention a user or close an issue.
    fenced = "\n\n".join([*cause, step.text]).replace("```", "'''").replace(". ", ".\n")
    return f"```text\n{fenced}\n```\n\n{ending}"


def _postpone(project: Project, incident: Incident, branch: str, error: DwError) -> Incident:
    wait = AFTER_SILENCE if isinstance(error, Unreachable) else AFTER_REFUSAL
    retry_at = project.now() + max(wait, timedelta(seconds=getattr(error, "seconds", 0)))

    def rule(connection: Connection, fresh: Incident) -> Incident:
        name = f"pull request {branch}"
        known = (facts.get(connection, name) or {}).get("error") == str(error)
        facts.put(connection, name, {"retry_at": retry_at.isoformat(), "error": str(error)})
        text = f"The pull request could not be opened, and will be tried again. {error}"
        return fresh if known else with_event(fresh, "pull_request_failed", project.now(), text)

    return update_incident(project, incident.id, rule)
