"""Where an incident stands, in a sentence."""

from __future__ import annotations

from dw_core.incidents.incident import Incident, State

_ENDINGS = {
    State.RESOLVED: "Repaired and verified. The hold has ended.",
    State.ACCEPTED: "The data was accepted as the new normal.",
    State.RELEASED: "Released once. Nothing was learned from this data.",
    State.RECOVERED: "The checks pass again.",
}


def standing(incident: Incident) -> str:
    """What the incident waits for, or how it ended."""
    if incident.closed:
        return _ENDINGS[incident.state]
    if not incident.holding:
        return "Nothing is held at this level. It ends when the checks pass again."
    if incident.state is State.REBUILDING:
        return f"The rebuild {incident.rebuilds[-1].run_id} is under way."
    if incident.state is State.VERIFYING:
        return "The rebuild has finished, and the checks are being repeated."
    if incident.state is State.APPROVED:
        steps = ", ".join(step.id for step in incident.waiting_steps)
        if incident.plan.target is None:
            first = f"Finish the steps ({steps}), rebuild" if steps else "Rebuild"
            return f"Approved. {first} by hand, then run `dw verify {incident.id}`."
        if steps:
            return (
                f"Approved. The rebuild waits for these steps: {steps}. "
                f"If one is done and was not noticed, run `dw done {incident.id} STEP --as NAME`."
            )
        return f"Approved. The rebuild will be queued for {incident.plan.target}."
    return _waiting(incident)


def _waiting(incident: Incident) -> str:
    who = " or ".join(incident.approvers) or "any named person"
    if (needed := incident.policy.required_approvals) > 1:
        who = f"{needed} of {', '.join(incident.approvers) or 'any named people'}"
    parts = [f"Waiting for a decision by {who}."]
    if incident.request.rejected:
        parts = [f"The plan was rejected, and the hold stays. Amend it, or have {who} decide again."]
    for kind in dict.fromkeys(d.kind for d in incident.decisions if d.round == incident.request.round):
        lacking = incident.lacking(kind).items()
        parts += (f"To {kind}, {count} more in domain {domain} must agree." for domain, count in lacking)
    if incident.request.expired:
        parts.insert(
            0, "The request expired and was escalated." if incident.policy.escalate_to else "Overdue."
        )
    if incident.passing:
        parts.append("The checks pass again, so only verification is left.")
    return " ".join(parts)
