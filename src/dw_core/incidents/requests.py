"""Asking for a decision on an incident: proposing a plan, reminding, expiring, and following the rules."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from dw_core.approvals.identity import SYSTEM
from dw_core.approvals.request import expire_if_due, next_round, remind_if_due
from dw_core.errors import Refused
from dw_core.incidents.incident import Incident, State, with_event
from dw_core.incidents.plan import Plan
from dw_core.incidents.policy import Policy, approval_rules, policy_changes

REPLANNABLE = (State.OPEN, State.APPROVED)
"""The states in which the plan may still change."""


def ask_again(incident: Incident, now: datetime) -> Incident:
    """Return the incident to `open`. No earlier approval counts any longer."""
    return replace(incident, state=State.OPEN, request=next_round(incident.request, now))


def propose(incident: Incident, plan: Plan, now: datetime, actor: str = SYSTEM) -> Incident:
    """Put `plan` in place. If its digest differs from the last, it needs a new approval."""
    if plan.digest == incident.plan.digest:
        return incident
    if incident.state not in REPLANNABLE:
        raise Refused(
            f"{incident.id} is {incident.state}, so its plan cannot change. See `dw show {incident.id}`."
        )
    voids_approval = incident.state is State.APPROVED or bool(incident.agreeing("approve"))
    text = f"Plan {plan.digest} proposed."
    if voids_approval:
        text += " The earlier approval does not cover it."
    asks_again = voids_approval or incident.request.rejected or actor != SYSTEM
    incident = ask_again(replace(incident, plan=plan), now)
    return with_event(incident, "plan_proposed", now, text, actor, plan=plan.digest, asks_again=asks_again)


def up_to_date(incident: Incident, policies: Mapping[str, Policy], now: datetime) -> Incident:
    """The incident as the clock and its domain's current rules leave it. Every read and write starts here."""
    if incident.closed:
        return incident
    incident = _follow_policies(incident, policies, now)
    target = incident.policy.target
    if incident.plan.target != target and incident.state in REPLANNABLE:
        incident = propose(incident, replace(incident.plan, target=target), now)
    return _expire(incident, now)


def remind(incident: Incident, now: datetime) -> Incident:
    """Add one reminder if any is due, however many fell due while nothing ran."""
    if not incident.awaits_decision:
        return incident
    request = remind_if_due(incident.request, approval_rules(incident.policy), now)
    if request == incident.request:
        return incident
    return with_event(replace(incident, request=request), "reminded", now, "Still waiting for a decision.")


def start_holding(incident: Incident, policy: Policy, now: datetime) -> Incident:
    """Make an incident hold its readers: a table whose level was raised has failed again."""
    others = tuple(other for other in incident.other_policies if other.domain != policy.domain)
    incident = replace(incident, holding=True, policy=policy, other_policies=others)
    text = f"The level is now {policy.autonomy.value}, so readers are held."
    return with_event(ask_again(incident, now), "held", now, text)


def _follow_policies(incident: Incident, policies: Mapping[str, Policy], now: datetime) -> Incident:
    others = tuple(policies.get(other.domain, other) for other in incident.other_policies)
    incident = replace(incident, other_policies=others)
    policy = policies.get(incident.policy.domain, incident.policy)
    if policy == incident.policy:
        return incident
    text = f"The rules of domain {policy.domain} changed: {policy_changes(incident.policy, policy)}."
    # `holding` stays as it is. Lowering the level never ends a hold: only proof or a person does.
    return with_event(replace(incident, policy=policy), "rules_changed", now, text)


def _expire(incident: Incident, now: datetime) -> Incident:
    if not incident.awaits_decision:
        return incident
    request = expire_if_due(incident.request, approval_rules(incident.policy), now)
    if request == incident.request:
        return incident
    escalated_to = list(incident.policy.escalate_to)
    text = "The request expired unanswered."
    if escalated_to:
        text += f" It now also goes to {', '.join(escalated_to)}."
    return with_event(replace(incident, request=request), "expired", now, text, escalated_to=escalated_to)
