"""From approval to proof: one approval allows one rebuild, and only verification ends the hold."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime

from dw_core.checks.results import Outcome
from dw_core.config.domains import Autonomy
from dw_core.errors import Refused
from dw_core.incidents.decisions import require_unfinished
from dw_core.incidents.failures import headline
from dw_core.incidents.followers import with_new_leaders
from dw_core.incidents.incident import Incident, State, with_event
from dw_core.incidents.many_windows import failed_windows
from dw_core.incidents.policy import Target
from dw_core.incidents.records import BY_HAND, Rebuild, Verification
from dw_core.incidents.requests import ask_again


def start_rebuild(incident: Incident, now: datetime, verified_repairs: int) -> Incident:
    """Queue the rebuild if it is approved or automatic, and no step is awaited. Otherwise nothing changes.

    `verified_repairs` is the track record of the plan's class in its domain.
    """
    target = incident.plan.target
    if target is None or incident.waiting_steps:
        return incident
    grounds = _automatic_grounds(incident, verified_repairs)
    if grounds:
        approvers, ending = [], f", unasked: {grounds}."
    elif incident.state is State.APPROVED:
        approvers, ending = _approvers_of_round(incident), "."
    else:
        return incident

    rebuild = _next_rebuild(incident, target, tuple(approvers), now)
    incident = replace(incident, state=State.REBUILDING, rebuilds=(*incident.rebuilds, rebuild))
    text = f"Rebuild {rebuild.run_id} queued for {target}{ending}"
    return with_event(incident, "rebuild_queued", now, text, run_id=rebuild.run_id, automatic=bool(grounds))


def after_launch(incident: Incident, run_id: str, url: str | None, now: datetime) -> Incident:
    """Record, once, that a rebuild's run exists."""
    rebuild = _find_rebuild(incident, run_id)
    if rebuild.launched:
        return incident
    incident = _with_rebuild(incident, replace(rebuild, launched=True, url=url))
    return with_event(incident, "rebuild_launched", now, f"Rebuild {run_id} launched.", run_id=run_id)


def after_finish(incident: Incident, run_id: str, succeeded: bool, detail: str, now: datetime) -> Incident:
    """Record, once, how a rebuild's run ended. A run that was given up meanwhile changes no state."""
    rebuild = _find_rebuild(incident, run_id)
    if rebuild.finished_at:
        return incident
    is_active = incident.active_rebuild is not None and incident.active_rebuild.run_id == run_id
    incident = _with_rebuild(incident, replace(rebuild, finished_at=now, succeeded=succeeded, detail=detail))

    kind = "rebuild_finished"
    if is_active and succeeded:
        incident = replace(incident, state=State.VERIFYING)
    elif is_active:
        incident, kind = ask_again(incident, now), "rebuild_failed"
    verb = "finished" if succeeded else "failed"
    ending = f": {detail}" if detail else "."
    text = f"Rebuild {run_id} {verb}{ending}"
    return with_event(incident, kind, now, text, run_id=run_id, succeeded=succeeded)


def require_verifiable(incident: Incident) -> None:
    """Refuse to verify an incident that has ended, is being rebuilt, or holds without an approval."""
    require_unfinished(incident)
    if incident.state is State.REBUILDING:
        raise Refused(
            f"The rebuild {incident.rebuilds[-1].run_id} is under way and will be verified when it ends. "
            f"If it is lost, `dw reject {incident.id}` gives it up."
        )
    if incident.holding and incident.state is State.OPEN:
        raise Refused(f"{incident.id} has no approved plan. Run `dw approve {incident.id} --as NAME` first.")


def after_verification(incident: Incident, verification: Verification) -> Incident:
    """End the incident if its verification passed. Otherwise it needs a new approval."""
    now = verification.at
    incident = replace(incident, verifications=(*incident.verifications, verification))
    if verification.outcome is not Outcome.PASS:
        worst = [each.result for each in verification.results if each.result.outcome is verification.outcome]
        text = f"Verification failed: {headline(worst)}."
        failing = {each.table for each in verification.results if each.result.outcome is Outcome.FAIL}
        if failing:
            incident = with_new_leaders(incident, failing)
        return with_event(ask_again(incident, now), "verification_failed", now, text)

    if incident.holding:
        state, text = State.RESOLVED, "Verified: the checks pass again, and the hold has ended."
    else:
        state, text = State.RECOVERED, "Verified: the checks pass again."
    return with_event(replace(incident, state=state, closed_at=now), state.value, now, text)


def _automatic_grounds(incident: Incident, verified_repairs: int) -> str | None:
    """Why the plan may run without a person, if it may. It gets one attempt, and none after a rejection."""
    plan, policy = incident.plan, incident.policy
    if not incident.awaits_decision or incident.diagnosis is None:
        return None
    if incident.rebuilds or incident.verifications or plan.proposers:
        return None
    if any(decision.kind == "reject" for decision in incident.decisions):
        return None
    if any(failure.source == BY_HAND for failure in incident.failures):
        return None

    if policy.autonomy is Autonomy.L4 and plan.rebuild_only:
        return "the domain is at L4 and the plan only rebuilds"
    earned = plan.rebuild_class in policy.automatic and verified_repairs >= policy.earned_after
    if policy.autonomy >= Autonomy.L3 and earned:
        return f"the class {plan.rebuild_class} has {verified_repairs} verified repairs in a row"
    return None


def _approvers_of_round(incident: Incident) -> list[str]:
    names = []
    for decision in incident.decisions:
        counts = decision.kind == "approve" and decision.round == incident.request.round
        if counts and decision.person.name not in names:
            names.append(decision.person.name)
    return names


def _next_rebuild(incident: Incident, target: Target, approvers: tuple[str, ...], now: datetime) -> Rebuild:
    plan, attempt = incident.plan, len(incident.rebuilds) + 1
    times = failed_windows(incident.failures)
    return Rebuild(
        incident=incident.id,
        attempt=attempt,
        run_id=f"dw__{incident.id}__{plan.digest}__{attempt}",
        target=target,
        plan=plan.digest,
        tables=plan.tables,
        select=plan.select,
        full_refresh=plan.full_refresh,
        approvers=approvers,
        at=max(failure.at for failure in incident.failures),
        windows=tuple(times),
        claimed_at=now,
        window_times=tuple(times.values()),
        windows_only=all(failure.window for failure in incident.failures),
        microbatch=plan.microbatch,
    )


def _find_rebuild(incident: Incident, run_id: str) -> Rebuild:
    for rebuild in incident.rebuilds:
        if rebuild.run_id == run_id:
            return rebuild
    raise Refused(f"{incident.id} has no rebuild {run_id}. Take rebuilds from claim_rebuilds().")


def _with_rebuild(incident: Incident, changed: Rebuild) -> Incident:
    by_run_id = {rebuild.run_id: rebuild for rebuild in incident.rebuilds}
    by_run_id[changed.run_id] = changed
    return replace(incident, rebuilds=tuple(by_run_id.values()))
