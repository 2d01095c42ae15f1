"""An incident as public JSON."""

from __future__ import annotations

from typing import Any

from dw_core.incidents.incident import Incident
from dw_core.incidents.status import standing
from dw_core.store.codec import plain


def incident_json(incident: Incident) -> dict[str, Any]:
    """An incident for other programs to read."""
    stored = plain(incident)
    shown = (
        "state",
        "holding",
        "opened_at",
        "closed_at",
        "diagnosis",
        "impact",
        "notes",
        "decisions",
        "rebuilds",
    )
    return {
        "id": incident.id,
        "tables": list(incident.tables),
        "domain": incident.policy.domain,
        "autonomy": incident.policy.autonomy.value,
        "standing": standing(incident),
        "approvers": list(incident.approvers),
        "expired": incident.request.expired,
        "passing": incident.passing,
        **{name: stored[name] for name in shown},
        "failures": [
            {"table": f.table, "at": f.at.isoformat(), "results": [result.to_json() for result in f.results]}
            for f in incident.failures
        ],
        "plan": {"digest": incident.plan.digest, **stored["plan"]},
        "waiting_steps": [step.id for step in incident.waiting_steps],
    }
