"""The button that leads from a task to its incident."""

from __future__ import annotations

from typing import Any

from dw_airflow.compat import BaseOperatorLink, Context, base_url, read_xcom

INCIDENT_XCOM = "incident"


def incident_url(incident: str | None) -> str:
    """The incident's page in Airflow's UI, or the list of incidents."""
    return f"{base_url()}/dw/" + (f"incidents/{incident}" if incident else "")


def link_to(context: Context, incident: str | None) -> None:
    if incident:
        context["ti"].xcom_push(key=INCIDENT_XCOM, value=incident)


class IncidentLink(BaseOperatorLink):
    name = "Incident"

    def get_link(self, operator: Any, *, ti_key: Any) -> str:
        return incident_url(read_xcom(ti_key, INCIDENT_XCOM))
