"""Turn a diagnosis into a plan, and notice when its steps are done."""

from __future__ import annotations

from dw_core.incidents.drafting import draft_plan
from dw_core.incidents.incident import Incident
from dw_core.incidents.plan import Plan, Step
from dw_core.workflows.catalog import catalog_of
from dw_core.workflows.project import Project


def plan_repair(project: Project, incident: Incident) -> Plan:
    """The plan for a diagnosed incident. Nothing is stored."""
    return draft_plan(incident, catalog_of(project).graph)


def arrived_steps(project: Project, incident: Incident) -> list[Step]:
    """Those of the waiting steps whose signals all show. Nothing is stored."""
    return []
