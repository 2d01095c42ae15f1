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
    """Say what an incident waits for, or how it ended.

    Args:
        incident: As `get_incident` returns it.

    Returns:
        A sentence or two for people. The wording may change between releases.
    """
    if incident.closed:
        return _ENDINGS[incident.state]
    if not incident.holding:
        return "Nothing is held at this level. It ends when the checks pass again."
    if incident.state is State.REBUILDING:
        return f"The rebuild {incident.rebuilds[-1].run_id} is under way."
    if incident.state is State.VERIFYING:
        return "The rebuild has finished, and the checks are being repeated."
    if incident.state is State.APPROVED:
        return _approved(incident)
    return _waiting(incident)


def _approved(incident: Incident) -> str:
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


def _waiting(incident: Incident) -> str:
    request, who = incident.request, _who_decides(incident)
    sentences = []
    if request.expired and incident.policy.escalate_to:
        sentences.append("The request expired and was escalated.")
    elif request.expired:
        sentences.append("Overdue.")

    if request.rejected:
        sentences.append(f"The plan was rejected, and the hold stays. Amend it, or have {who} decide again.")
    else:
        sentences.append(f"Waiting for a decision by {who}.")

    chosen = [decision.kind for decision in incident.decisions if decision.round == request.round]
    for kind in dict.fromkeys(chosen):
        for domain, needed in incident.lacking(kind).items():
            sentences.append(f"To {kind}, {needed} more in domain {domain} must agree.")

    if incident.passing:
        sentences.append("The checks pass again, so only verification is left.")
    return " ".join(sentences)


def _who_decides(incident: Incident) -> str:
    needed = incident.policy.required_approvals
    if needed > 1:
        return f"{needed} of {', '.join(incident.approvers) or 'any named people'}"
    return " or ".join(incident.approvers) or "any named person"
