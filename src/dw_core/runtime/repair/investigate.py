"""Find the cause and improve the plan. The hold is already committed, and nothing here can undo it."""

from __future__ import annotations

import logging
import traceback
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from sqlalchemy.engine import Connection

from dw_core.incidents.diagnosis import Diagnosis
from dw_core.incidents.drafting import merge_impacts
from dw_core.incidents.followers import leading_checks
from dw_core.incidents.incident import Incident, with_event
from dw_core.incidents.plan import Plan
from dw_core.incidents.reach import with_cause_held
from dw_core.incidents.requests import REPLANNABLE, propose
from dw_core.runtime.ledger import get_incident, member_for, update_incident
from dw_core.runtime.project import Project
from dw_core.runtime.repair.diagnose import diagnose
from dw_core.runtime.repair.planning import plan_repair
from dw_core.runtime.repair.pull_requests import open_pull_request
from dw_core.words import listed

log = logging.getLogger("dw_core")


def investigate(project: Project, incident_id: str) -> Incident:
    """Diagnose an open incident, or diagnose it again, and propose the plan that follows."""
    project = member_for(project, incident_id)
    seen = get_incident(project, incident_id)
    if seen.closed:
        return seen
    plan = seen.plan
    try:
        seen = diagnose(project, seen)
        plan = plan_repair(project, seen)
    except Exception as error:  # Whatever goes wrong here, the check's own result must still get out.
        _log_crash(seen.id, error)
        why = f"The search stopped early ({type(error).__name__})."
        seen = replace(seen, diagnosis=seen.diagnosis or Diagnosis(ruled_out=(why,)))

    def change(_: Connection, incident: Incident) -> Incident:
        # If more has failed meanwhile, whoever recorded that is investigating the whole.
        if incident.closed or leading_checks(incident) != leading_checks(seen):
            return incident
        now = project.now()
        return _with_plan(_with_diagnosis(incident, seen, now), plan, now)

    return open_pull_request(project, update_incident(project, incident_id, change))


def _log_crash(incident_id: str, error: Exception) -> None:
    """The warning has the stack without the message, which may quote a row. The debug log has both."""
    frames = traceback.extract_tb(error.__traceback__)
    stack = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    log.warning("The diagnosis of %s stopped early, with %s at %s.", incident_id, type(error).__name__, stack)
    log.debug("The diagnosis of %s stopped early.", incident_id, exc_info=error)


def _with_diagnosis(incident: Incident, diagnosed: Incident, now: datetime) -> Incident:
    diagnosis = diagnosed.diagnosis or Diagnosis()
    if diagnosis == incident.diagnosis:
        return incident
    held = [node for node in incident.impact if node.held]
    incident = replace(incident, diagnosis=diagnosis, impact=merge_impacts(diagnosed.impact, held))
    incident = with_event(with_cause_held(incident), "diagnosed", now, diagnosis.summary)

    held_before = {node.id for node in held}
    added = [node.id for node in incident.impact if node.held and node.id not in held_before]
    if not added:
        return incident
    verb = "holds" if incident.holding else "would hold"
    text = f"The cause reaches further, so the incident also {verb} {listed(added)}."
    return with_event(incident, "cause_held", now, text, reached=added)


def _with_plan(incident: Incident, plan: Plan, now: datetime) -> Incident:
    """A plan that someone amended, or that is being carried out, stays."""
    if incident.state not in REPLANNABLE or incident.plan.proposers:
        return incident
    incident = propose(incident, plan, now)
    if incident.unsaved:  # Under the same digest, a new diagnosis may still have better words.
        return replace(incident, plan=plan)
    return incident
