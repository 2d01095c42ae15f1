"""What leads from a task to its incident: the button, and the lines in its log."""

from __future__ import annotations

from typing import Any

import dw_core
from dw_airflow.compat import BaseOperatorLink, Context, base_url, read_xcom

INCIDENT_XCOM = "incident"


def incident_url(incident: str | None) -> str:
    """Return the incident's page in Airflow's UI, or without one the list of incidents."""
    if not incident:
        return f"{base_url()}/dw/"
    return f"{base_url()}/dw/incidents/{incident}"


def incidents_behind(clearance: dw_core.Clearance) -> list[str]:
    """Return each incident among a gate's holds once, in order. A wait for a check has none."""
    incidents = []
    for hold in clearance.holds:
        if hold.incident and hold.incident not in incidents:
            incidents.append(hold.incident)
    return incidents


def why_waiting(project: dw_core.Project, clearance: dw_core.Clearance) -> str:
    """Say what stops a gate, since when, who must decide and where."""
    if clearance.status == "clear":
        return clearance.message
    link = incident_url("{incident}") if base_url().startswith("http") else None
    return f"{clearance.message}\n{dw_core.explain_holds(project, clearance.holds, link=link)}".rstrip()


def link_to(context: Context, incident: str | None) -> None:
    """Make the running task's button lead to this incident."""
    if incident:
        context["ti"].xcom_push(key=INCIDENT_XCOM, value=incident)


class IncidentLink(BaseOperatorLink):
    """The button. It leads to the list of incidents until the task has named one."""

    name = "Incident"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        return incident_url(read_xcom(ti_key, INCIDENT_XCOM))
