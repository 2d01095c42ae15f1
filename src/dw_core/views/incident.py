"""An incident as public JSON."""

from __future__ import annotations

from collections.abc import Iterable

from dw_core.checks.results import Window
from dw_core.incidents.failed_checks import check_id
from dw_core.incidents.incident import Incident
from dw_core.incidents.records import Decision, Failure, ImpactedNode, Note, Rebuild, Settled
from dw_core.incidents.status import standing
from dw_core.views.diagnosis import diagnosis_json
from dw_core.views.json_values import Json, person_json, time_json
from dw_core.views.plan import plan_json, target_json


def incidents_json(incidents: Iterable[Incident]) -> Json:
    """What `dw incidents --json` prints."""
    return {"incidents": [incident_json(incident) for incident in incidents]}


def incident_json(incident: Incident) -> Json:
    """What `dw show --json` prints."""
    return {
        "id": incident.id,
        "tables": list(incident.tables),
        "domain": incident.policy.domain,
        "autonomy": incident.policy.autonomy.value,
        "standing": standing(incident),
        "approvers": list(incident.approvers),
        "expired": incident.request.expired,
        "passing": incident.passing,
        "state": incident.state.value,
        "holding": incident.holding,
        "opened_at": time_json(incident.opened_at),
        "closed_at": time_json(incident.closed_at),
        "diagnosis": diagnosis_json(incident.diagnosis),
        "impact": [_impacted_json(node) for node in incident.impact],
        "notes": [note_json(note) for note in incident.notes],
        "decisions": [_decision_json(decision) for decision in incident.decisions],
        "rebuilds": [_rebuild_json(rebuild) for rebuild in incident.rebuilds],
        "failures": [failure_json(failure) for failure in incident.failures],
        "settled": [_settled_json(settled) for settled in incident.settled],
        "plan": plan_json(incident.plan),
        "waiting_steps": [step.id for step in incident.waiting_steps],
    }


def failure_json(failure: Failure) -> Json:
    """The checks that failed on one table."""
    return {
        "table": failure.table,
        "at": failure.at.isoformat(),
        "more_windows": len(failure.repeats),
        "results": [{"id": check_id(failure, result), **result.to_json()} for result in failure.results],
    }


def _settled_json(settled: Settled) -> Json:
    failure = settled.failure
    return {
        "table": failure.table,
        "checks": [result.label for result in failure.results],
        "decision": _decision_json(settled.decision),
    }


def note_json(note: Note) -> Json:
    """What someone wrote on a table."""
    return {
        "table": note.table,
        "text": note.text,
        "person": person_json(note.person),
        "at": time_json(note.at),
    }


def _impacted_json(node: ImpactedNode) -> Json:
    return {
        "id": node.id,
        "kind": node.kind,
        "consumer": node.consumer,
        "owners": list(node.owners),
        "parents": list(node.parents),
        "held": node.held,
        "url": node.url,
        "note": node.note,
    }


def _decision_json(decision: Decision) -> Json:
    return {
        "kind": decision.kind,
        "person": person_json(decision.person),
        "at": time_json(decision.at),
        "plan": decision.plan,
        "round": decision.round,
        "reason": decision.reason,
        "once": decision.once,
    }


def _rebuild_json(rebuild: Rebuild) -> Json:
    return {
        "incident": rebuild.incident,
        "attempt": rebuild.attempt,
        "run_id": rebuild.run_id,
        "target": target_json(rebuild.target),
        "plan": rebuild.plan,
        "tables": list(rebuild.tables),
        "select": list(rebuild.select),
        "full_refresh": list(rebuild.full_refresh),
        "approvers": list(rebuild.approvers),
        "at": time_json(rebuild.at),
        "windows": [_window_json(window) for window in rebuild.windows],
        "claimed_at": time_json(rebuild.claimed_at),
        "launched": rebuild.launched,
        "url": rebuild.url,
        "finished_at": time_json(rebuild.finished_at),
        "succeeded": rebuild.succeeded,
        "detail": rebuild.detail,
    }


def _window_json(window: Window) -> Json:
    return {"start": time_json(window.start), "end": time_json(window.end)}
