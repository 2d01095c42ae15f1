"""What limits rebuilds that run by themselves: the stop switch, and each class's track record."""

from __future__ import annotations

from sqlalchemy.engine import Connection

from dw_core.incidents.incident import Incident, with_event
from dw_core.runtime.project import Project
from dw_core.store.named_values import STOP_NOTICE, VERIFIED_REPAIRS


def stop_notice(connection: Connection) -> str | None:
    """Who stopped rebuilds and why, while they are stopped."""
    return STOP_NOTICE.get(connection)


def verified_repairs(connection: Connection, incident: Incident) -> int:
    """How many rebuilds of this plan's class have been verified in its domain since one last failed."""
    return VERIFIED_REPAIRS.get(connection, _track_record_key(incident)) or 0


def update_track_record(
    project: Project, connection: Connection, incident: Incident, *, verified: bool
) -> Incident:
    """Count a rebuild's end, with an event if its class has earned or lost the right to run unasked."""
    before = verified_repairs(connection, incident)
    after = before + 1 if verified else 0
    VERIFIED_REPAIRS.put(connection, after, _track_record_key(incident))

    policy, rebuild_class = incident.policy, incident.plan.rebuild_class
    had_right, has_right = before >= policy.earned_after, after >= policy.earned_after
    if rebuild_class not in policy.automatic or had_right == has_right:
        return incident
    verb = "earned" if verified else "lost"
    text = f"In domain {policy.domain}, the class {rebuild_class} has {verb} the right to run by itself."
    return with_event(incident, f"autonomy_{verb}", project.now(), text)


def _track_record_key(incident: Incident) -> str:
    return f"{incident.policy.domain} {incident.plan.rebuild_class}"
