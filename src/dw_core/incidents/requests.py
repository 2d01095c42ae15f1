"""Asking for a decision: proposing a plan, reminding, and expiry, which escalates and never grants."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from dw_core.approvals.identity import SYSTEM
from dw_core.errors import Refused
from dw_core.incidents.incident import ApprovalRequest, Incident, State, with_event
from dw_core.incidents.plan import Plan
from dw_core.incidents.policy import Policy, policy_changes

REPLANNABLE = (State.OPEN, State.APPROVED)


def ask_again(incident: Incident, now: datetime) -> Incident:
    """Back to `open`, with every earlier approval spent."""
    return replace(incident, state=State.OPEN, request=ApprovalRequest(incident.request.round + 1, now))


def propose(incident: Incident, plan: Plan, now: datetime, actor: str = SYSTEM) -> Incident:
    """Put `plan` in place. If it differs materially from the last, it needs a new approval."""
    if plan.digest == incident.plan.digest:
        return incident
    if incident.state not in REPLANNABLE:
        raise Refused(
            f"{incident.id} is {incident.state}, so its plan cannot change. See `dw show {incident.id}`."
        )
    voided = incident.state is State.APPROVED or bool(incident.agreeing("approve"))
    text = f"Plan {plan.digest} proposed." + (" The earlier approval does not cover it." if voided else "")
    asks_again = voided or incident.request.rejected or actor != SYSTEM
    incident = ask_again(replace(incident, plan=plan), now)
    return with_event(incident, "plan_proposed", now, text, actor, plan=plan.digest, asks_again=asks_again)


def up_to_date(incident: Incident, policies: Mapping[str, Policy], now: datetime) -> Incident:
    """The incident as the clock and its domain's current rules leave it. Every read and write starts here."""
    if incident.closed:
        return incident
    others = tuple(policies.get(other.domain, other) for other in incident.other_policies)
    incident = replace(incident, other_policies=others)
    if (policy := policies.get(incident.policy.domain)) and policy != incident.policy:
        incident = _follow(incident, policy, now)
    target = incident.policy.target
    if incident.plan.target != target and incident.state in REPLANNABLE:
        incident = propose(incident, replace(incident.plan, target=target), now)
    if incident.awaits_decision and not incident.request.expired and now >= incident.expires_at:
        request = replace(incident.request, round=incident.request.round + 1, expired=True)
        incident = replace(incident, request=request)
        further = incident.policy.escalate_to
        text = "The request expired unanswered." + (
            f" It now also goes to {', '.join(further)}." if further else ""
        )
        incident = with_event(incident, "expired", now, text, escalated_to=list(further))
    return incident


def remind(incident: Incident, now: datetime) -> Incident:
    """One reminder, however many fell due while nothing ran."""
    every = incident.policy.remind_every
    due = (now - incident.request.asked_at) // every if every and incident.awaits_decision else 0
    if due <= incident.request.reminders:
        return incident
    incident = replace(incident, request=replace(incident.request, reminders=due))
    return with_event(incident, "reminded", now, "Still waiting for a decision.")


def _follow(incident: Incident, policy: Policy, now: datetime) -> Incident:
    text = f"The rules of domain {policy.domain} changed: {policy_changes(incident.policy, policy)}."
    # Lowering the level never ends a hold: only proof or a person does.
    incident = replace(incident, policy=policy)
    return with_event(incident, "rules_changed", now, text)


def start_holding(incident: Incident, policy: Policy, now: datetime) -> Incident:
    """A table whose level was raised failed again, so its incident now holds."""
    others = tuple(other for other in incident.other_policies if other.domain != policy.domain)
    incident = ask_again(replace(incident, holding=True, policy=policy, other_policies=others), now)
    return with_event(
        incident, "held", now, f"The level is now {policy.autonomy.value}, so readers are held."
    )
