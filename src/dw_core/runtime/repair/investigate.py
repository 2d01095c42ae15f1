"""Find the cause and improve the plan. The hold is already committed, and nothing here can undo it."""

from __future__ import annotations

from dataclasses import replace

from sqlalchemy.engine import Connection

from dw_core.incidents.diagnosis import Diagnosis
from dw_core.incidents.incident import Incident, with_event
from dw_core.incidents.requests import REPLANNABLE, propose
from dw_core.runtime.ledger import get_incident, update_incident
from dw_core.runtime.project import Project
from dw_core.runtime.repair.diagnose import diagnose
from dw_core.runtime.repair.planning import plan_repair
from dw_core.runtime.repair.pull_requests import open_pull_request


def investigate(project: Project, incident_id: str) -> Incident:
    """Diagnose an open incident, or diagnose it again, and propose the plan that follows."""
    seen = get_incident(project, incident_id)
    if seen.closed:
        return seen
    try:
        seen = diagnose(project, seen)
        plan = plan_repair(project, seen)
    except Exception as error:  # Whatever goes wrong here, the check's own result must still get out.
        why = f"The search stopped early ({type(error).__name__})."
        seen, plan = replace(seen, diagnosis=seen.diagnosis or Diagnosis(ruled_out=(why,))), seen.plan
    diagnosis = seen.diagnosis or Diagnosis()

    def attach(_: Connection, incident: Incident) -> Incident:
        # If more has failed meanwhile, whoever recorded that is investigating the whole.
        if incident.closed or incident.failing_checks != seen.failing_checks:
            return incident
        now = project.now()
        if diagnosis != incident.diagnosis:
            impact = tuple(
                {r.id: r for r in (*seen.impact, *(r for r in incident.impact if r.held))}.values()
            )
            incident = with_event(
                replace(incident, diagnosis=diagnosis, impact=impact), "diagnosed", now, diagnosis.summary
            )
        if incident.state in REPLANNABLE and not incident.plan.proposers:
            incident = propose(incident, plan, now)
            if incident.unsaved:  # Under the same digest, a new diagnosis may still have better words.
                incident = replace(incident, plan=plan)
        return incident

    return open_pull_request(project, update_incident(project, incident_id, attach))
