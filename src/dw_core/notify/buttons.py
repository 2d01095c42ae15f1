"""The decisions that a chat message offers, and what it says above them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import get_args

from dw_core.incidents.decisions import PAST_TENSE, decisions_in_force
from dw_core.incidents.incident import Incident, State
from dw_core.incidents.plan import Plan
from dw_core.incidents.records import Decision, DecisionKind
from dw_core.incidents.status import standing
from dw_core.inert import inert
from dw_core.views.summary import short_list

MOST_DECISIONS = 4


@dataclass(frozen=True)
class Offer:
    """What a button is tied to. It comes back with the click."""

    origin: str
    """The store and environment, as another's incident may have the same number and plan."""
    incident: str
    plan: str
    round: int


@dataclass(frozen=True)
class Buttons:
    """The part of a message that is written again after each click."""

    offer: Offer
    kinds: tuple[DecisionKind, ...]
    """Empty once nothing is left to decide."""
    lines: tuple[tuple[str, str], ...]
    """Each a label and its text."""


def offer_of(origin: str, incident: Incident) -> Offer:
    """The incident's present plan and round."""
    return Offer(origin, incident.id, incident.plan.digest, incident.request.round)


def buttons_for(origin: str, incident: Incident) -> Buttons:
    """Where the incident stands, and the decisions that it waits for."""
    kinds: tuple[DecisionKind, ...] = ()
    if incident.state is State.OPEN:
        kinds = get_args(DecisionKind) if incident.holding else ("accept", "release")
    lines = []
    if incident.holding and not incident.closed:
        lines.append((f"Plan {incident.plan.digest}", _what_it_does(incident.plan)))
    for decision in decisions_in_force(incident)[-MOST_DECISIONS:]:
        who = f"{decision.person.name} ({decision.person.identity})"
        text = f"{who}: {decision.reason}" if decision.reason else who
        lines.append((_label(decision, incident), text))
    lines.append(("Now", standing(incident)))
    return Buttons(offer_of(origin, incident), kinds, tuple((label, inert(text)) for label, text in lines))


def _what_it_does(plan: Plan) -> str:
    sentences = []
    if plan.full_refresh:
        sentences.append(f"Fully refresh {short_list(plan.full_refresh)}.")
    if plan.tables:
        sentences.append(f"Rebuild {short_list(plan.tables)}.")
    sentences += [f"First: {step.text}" for step in plan.steps if step.blocking]
    return " ".join(sentences) or "Repeat the checks."


def _label(decision: Decision, incident: Incident) -> str:
    """An acceptance or release that has not ended the incident is only a vote."""
    done = PAST_TENSE[decision.kind]
    if decision.kind in ("accept", "release") and incident.state.value != done:
        return f"Vote to {decision.kind}"
    return f"{done.capitalize()} by"
