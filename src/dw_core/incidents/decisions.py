"""The four decisions, and who may take them."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime
from typing import get_args

from dw_core.approvals.identity import SYSTEM, Identity, Person
from dw_core.errors import Refused
from dw_core.incidents.incident import Incident, State, body_digest, mark_of, with_event
from dw_core.incidents.policy import Policy
from dw_core.incidents.records import Decision, DecisionKind, StepDone
from dw_core.incidents.requests import ask_again

LONGEST_TEXT = 10_000
_PAST = {"approve": "approved", "reject": "rejected", "accept": "accepted", "release": "released"}
_AGENT_NAMES = (SYSTEM, "dw", "dw-mcp")


def decide(
    incident: Incident,
    kind: DecisionKind,
    person: Person,
    now: datetime,
    *,
    reason: str = "",
    plan: str | None = None,
    once: str | None = None,
) -> Incident:
    if kind not in get_args(DecisionKind):
        raise Refused(f'"{kind}" is not a decision. Choose approve, reject, accept or release.')
    authorise_for(incident, kind, person)
    if plan is not None and plan.strip().lower() != incident.plan.digest:
        raise Refused(
            f"{incident.id}'s plan is {incident.plan.digest}, not {plan}. "
            f"Read it with `dw show {incident.id}`, then decide again."
        )
    if _said_already(incident, kind, person):
        return incident
    reason = clean_text(reason)
    _require_sense(incident, kind, person, reason)

    decision = Decision(kind, person, now, incident.plan.digest, incident.request.round, reason, once)
    incident = replace(incident, decisions=(*incident.decisions, decision))
    lacking = incident.lacking(kind)
    takes_effect = not lacking and (kind != "approve" or incident.state is State.OPEN)
    subject = f"plan {decision.plan}" if kind in ("approve", "reject") else "the data"
    text = f"{person.name} ({person.identity}) {_PAST[kind]} {subject}{f': {reason}' if reason else '.'}"
    text += "".join(f" ({count} more in domain {domain} must agree.)" for domain, count in lacking.items())
    data = {"decision": kind, "plan": decision.plan, "identity": person.identity.value, "reason": reason}
    incident = with_event(incident, _PAST[kind] if takes_effect else "vote", now, text, person.name, **data)
    if not takes_effect:
        return incident
    if kind == "approve":
        return replace(incident, state=State.APPROVED, request=replace(incident.request, rejected=False))
    if kind == "reject":
        again = ask_again(incident, now)
        return replace(again, request=replace(again.request, rejected=True, expired=incident.request.expired))
    return replace(incident, state=State(_PAST[kind]), closed_at=now)


def require_unfinished(incident: Incident) -> None:
    if incident.closed:
        raise Refused(f"{incident.id} is {incident.state} already. See `dw receipt {incident.id}`.")


def require_person(person: Person, services: tuple[str, ...]) -> None:
    if person.identity is Identity.SERVICE or person.is_among((*_AGENT_NAMES, *services)):
        raise Refused(f"{person.name} is a service identity, and this takes a person. Ask an approver.")


def authorise(person: Person, policy: Policy, approvers: tuple[str, ...]) -> None:
    require_person(person, policy.services)
    if approvers and not person.is_among(approvers):
        raise Refused(
            f"{person.name} is not an approver of domain {policy.domain}. Ask {' or '.join(approvers)}."
        )
    if person.identity is Identity.SELF_ASSERTED and not policy.allow_self_asserted:
        raise Refused(
            f"The domain {policy.domain} takes no self-asserted names. Decide while signed in to Airflow, "
            "or get a personal code with `dw code` and pass it with --code."
        )


def require_reason(text: str) -> str:
    if reason := clean_text(text):
        return reason
    raise Refused("This needs a reason. Add one, for example with --reason.")


def clean_text(text: str) -> str:
    if len(text) > LONGEST_TEXT:
        raise Refused(f"The text is over {LONGEST_TEXT:,} characters. Shorten it, and link to the rest.")
    return "".join(c if c.isprintable() or c == "\n" else " " for c in text).strip()


def authorise_for(incident: Incident, kind: DecisionKind, person: Person) -> None:
    asked = [(policy, incident.approvers_in(policy)) for policy in incident.policies_for(kind)]
    theirs = [(policy, names) for policy, names in asked if not names or person.is_among(names)]
    for policy, approvers in theirs or asked[:1]:
        authorise(person, policy, approvers)


def _said_already(incident: Incident, kind: DecisionKind, person: Person) -> bool:
    if kind == "reject":
        last = incident.decisions[-1] if incident.decisions else None
        return bool(
            incident.request.rejected and last and last.kind == kind and person.is_among((last.person.name,))
        )
    if not any(person.is_among(incident.agreeing(kind, policy)) for policy in incident.policies_for(kind)):
        return False
    if incident.closed:
        return incident.state.value == _PAST[kind]
    # With the quorum lowered since, saying it again must be able to take effect.
    return bool(incident.lacking(kind)) or (kind == "approve" and incident.state is not State.OPEN)


def _require_sense(incident: Incident, kind: DecisionKind, person: Person, reason: str) -> None:
    require_unfinished(incident)
    if kind == "release":
        require_reason(reason)
    if kind in ("approve", "reject") and not incident.holding:
        raise Refused(
            f"{incident.id} was opened at L1, where nothing is held or run. It ends when its checks pass, "
            "or you can accept or release it."
        )
    proposers = tuple(proposer.name for proposer in incident.plan.proposers)
    agents = tuple(p.name for p in incident.plan.proposers if p.identity is Identity.SERVICE)
    if kind == "approve" and person.is_among(agents if incident.policy.allow_self_approval else proposers):
        raise Refused(f"{person.name} proposed this plan and so cannot approve it. Ask another approver.")


def mark_done(incident: Incident, step_id: str, person: Person, now: datetime) -> Incident:
    step = next((step for step in incident.plan.steps if step.id == step_id), None)
    require_unfinished(incident)
    if step is None:
        known = ", ".join(step.id for step in incident.plan.steps) or "none"
        raise Refused(f'The plan of {incident.id} has no step "{step_id}". Its steps: {known}.')
    if mark_of(incident, step):
        return incident
    mark = StepDone(step.id, body_digest(step), person, now)
    how = (
        "was seen to be done"
        if person.name == SYSTEM
        else f"was marked done by {person.name} ({person.identity})"
    )
    incident = replace(incident, steps_done=(*incident.steps_done, mark))
    return with_event(incident, "step_done", now, f"Step {step.id} {how}.", person.name, step=step.id)
