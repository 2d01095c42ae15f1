"""Say where a fault may have begun."""

from __future__ import annotations

from dataclasses import replace

from dw_core.incidents.diagnosis import Diagnosis
from dw_core.incidents.incident import Incident
from dw_core.workflows.project import Project


def diagnose(project: Project, incident: Incident) -> Incident:
    """The incident with its `diagnosis` set. Nothing is stored."""
    return replace(incident, diagnosis=Diagnosis("Cause not found: nothing upstream was measured."))
