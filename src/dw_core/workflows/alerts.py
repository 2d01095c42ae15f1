"""Tell people what has changed."""

from __future__ import annotations

from dw_core.workflows.project import Project


def send_alerts(project: Project) -> None:
    """Called after each change has committed. It never raises, and never changes a hold."""
