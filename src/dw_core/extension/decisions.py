"""Read who has agreed to a plan, without repeating the rules for whose word counts."""

from __future__ import annotations

from dw_core.incidents.incident import Incident


def approved_by(incident: Incident) -> tuple[str, ...]:
    """Name the approvers whose latest word on the incident's current request is `approve`.

    Args:
        incident: An open or closed incident.

    Returns:
        Their names, which may still be too few for the plan to count as approved.
    """
    return incident.agreeing("approve")
