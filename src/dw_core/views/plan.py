"""A repair plan as public JSON."""

from __future__ import annotations

from dw_core.incidents.incident import Incident
from dw_core.incidents.plan import Plan, Signal, Step
from dw_core.incidents.policy import Target
from dw_core.views.json_values import Json, person_json


def incident_plan_json(incident: Incident) -> Json:
    """What `dw plan --json` prints: the plan, and the steps that its rebuild still waits for."""
    return {
        "incident": incident.id,
        **plan_json(incident.plan),
        "waiting_steps": [step.id for step in incident.waiting_steps],
    }


def plan_json(plan: Plan) -> Json:
    """What would be done, led by the digest that an approval names."""
    return {
        "digest": plan.digest,
        "checks": [{"table": recheck.table, "check": recheck.check} for recheck in plan.checks],
        "tables": list(plan.tables),
        "select": list(plan.select),
        "full_refresh": list(plan.full_refresh),
        "target": target_json(plan.target),
        "steps": [_step_json(step) for step in plan.steps],
        "warnings": list(plan.warnings),
        "undo": plan.undo,
        "proposers": [person_json(person) for person in plan.proposers],
        "basis": plan.basis,
    }


def target_json(target: Target | None) -> Json | None:
    """The DAG or job that rebuilds, or None where people rebuild by hand."""
    if target is None:
        return None
    return {"orchestrator": target.orchestrator, "name": target.name}


def _step_json(step: Step) -> Json:
    return {
        "id": step.id,
        "kind": step.kind,
        "text": step.text,
        "owners": list(step.owners),
        "body": step.body,
        "undo": step.undo,
        "blocking": step.blocking,
        "signals": [_signal_json(signal) for signal in step.signals],
        "query": step.query,
        "link": step.link,
        "attached": step.attached,
    }


def _signal_json(signal: Signal) -> Json:
    return {"kind": signal.kind, "subject": signal.subject, "before": signal.before, "fault": signal.fault}
