"""From approval to proof: one approval buys one rebuild, and only verification ends the hold."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime
from typing import Any

from dw_core.checks.results import Outcome
from dw_core.config.domains import Autonomy
from dw_core.errors import Refused
from dw_core.incidents.decisions import require_unfinished
from dw_core.incidents.failures import headline
from dw_core.incidents.incident import Incident, State, with_event
from dw_core.incidents.records import Rebuild, Verification
from dw_core.incidents.requests import ask_again


def automatic_grounds(incident: Incident, verified_repairs: int) -> str | None:
    """Why the plan may run without a person, if it may. One attempt, never against a person's word."""
    plan, policy = incident.plan, incident.policy
    untouched = not (incident.rebuilds or incident.verifications or plan.proposers)
    rejected = any(decision.kind == "reject" for decision in incident.decisions)
    if not (untouched and plan.target and incident.diagnosis) or rejected or incident.waiting_steps:
        return None
    if policy.autonomy is Autonomy.L4 and plan.rebuild_only:
        return "the domain is at L4 and the plan only rebuilds"
    earned = plan.rebuild_class in policy.automatic and verified_repairs >= policy.earned_after
    if policy.autonomy >= Autonomy.L3 and earned:
        return f"the class {plan.rebuild_class} has {verified_repairs} verified repairs in a row"
    return None


def start_rebuild(incident: Incident, now: datetime, verified_repairs: int) -> Incident:
    """Spend the approval on a rebuild, if everything is ready. Otherwise nothing changes."""
    plan = incident.plan
    grounds = automatic_grounds(incident, verified_repairs) if incident.awaits_decision else None
    ready = incident.state is State.APPROVED and not incident.waiting_steps
    if plan.target is None or not (ready or grounds):
        return incident
    approvals = (d for d in incident.decisions if d.kind == "approve" and d.round == incident.request.round)
    attempt = len(incident.rebuilds) + 1
    rebuild = Rebuild(
        incident=incident.id,
        attempt=attempt,
        run_id=f"dw__{incident.id}__{plan.digest}__{attempt}",
        target=plan.target,
        plan=plan.digest,
        tables=plan.tables,
        select=plan.select,
        full_refresh=plan.full_refresh,
        approvers=() if grounds else tuple(dict.fromkeys(d.person.name for d in approvals)),
        at=max(failure.at for failure in incident.failures),
        windows=tuple(dict.fromkeys(f.window for f in incident.failures if f.window)),
        claimed_at=now,
    )
    incident = replace(incident, state=State.REBUILDING, rebuilds=(*incident.rebuilds, rebuild))
    text = f"Rebuild {rebuild.run_id} queued for {plan.target}" + (
        f", unasked: {grounds}." if grounds else "."
    )
    return with_event(incident, "rebuild_queued", now, text, run_id=rebuild.run_id, automatic=bool(grounds))


def see_launch(incident: Incident, run_id: str, url: str | None, now: datetime) -> Incident:
    if _find(incident, run_id).launched:
        return incident
    incident = _update(incident, run_id, launched=True, url=url)
    return with_event(incident, "rebuild_launched", now, f"Rebuild {run_id} launched.", run_id=run_id)


def see_finish(incident: Incident, run_id: str, succeeded: bool, detail: str, now: datetime) -> Incident:
    if _find(incident, run_id).finished_at:
        return incident
    current = incident.active_rebuild is not None and incident.active_rebuild.run_id == run_id
    incident = _update(incident, run_id, finished_at=now, succeeded=succeeded, detail=detail)
    if current:
        incident = replace(incident, state=State.VERIFYING) if succeeded else ask_again(incident, now)
    text = f"Rebuild {run_id} {'finished' if succeeded else 'failed'}{f': {detail}' if detail else '.'}"
    kind = "rebuild_failed" if current and not succeeded else "rebuild_finished"
    return with_event(incident, kind, now, text, run_id=run_id, succeeded=succeeded)


def require_verifiable(incident: Incident) -> None:
    require_unfinished(incident)
    if incident.state is State.REBUILDING:
        raise Refused(
            f"The rebuild {incident.rebuilds[-1].run_id} is under way and will be verified when it ends. "
            f"If it is lost, `dw reject {incident.id}` gives it up."
        )
    if incident.holding and incident.state is State.OPEN:
        raise Refused(f"{incident.id} has no approved plan. Run `dw approve {incident.id} --as NAME` first.")


def conclude(incident: Incident, verification: Verification) -> Incident:
    now = verification.at
    incident = replace(incident, verifications=(*incident.verifications, verification))
    if verification.outcome is Outcome.PASS:
        state = State.RESOLVED if incident.holding else State.RECOVERED
        text = "Verified: the checks pass again" + (", and the hold has ended." if incident.holding else ".")
        return with_event(replace(incident, state=state, closed_at=now), state.value, now, text)
    blockers = (r.result for r in verification.results if r.result.outcome is verification.outcome)
    text = f"Verification failed: {headline(blockers)}."
    return with_event(ask_again(incident, now), "verification_failed", now, text)


def _find(incident: Incident, run_id: str) -> Rebuild:
    if found := next((rebuild for rebuild in incident.rebuilds if rebuild.run_id == run_id), None):
        return found
    raise Refused(f"{incident.id} has no rebuild {run_id}. Take rebuilds from claim_rebuilds().")


def _update(incident: Incident, run_id: str, **changes: Any) -> Incident:
    rebuilds = tuple(replace(r, **changes) if r.run_id == run_id else r for r in incident.rebuilds)
    return replace(incident, rebuilds=rebuilds)
