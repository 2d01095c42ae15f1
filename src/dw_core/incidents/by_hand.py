"""A hold that a person places on a table whose checks have noticed nothing."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime

from dw_core.approvals.identity import Person
from dw_core.checks.results import Outcome, Result
from dw_core.incidents.diagnosis import Diagnosis
from dw_core.incidents.failures import open_incident
from dw_core.incidents.incident import Incident, with_event
from dw_core.incidents.policy import Policy
from dw_core.incidents.records import BY_HAND, Failure, ImpactedNode, Note

CHECK = "hold"


def open_by_hand(
    number: int,
    person: Person,
    reason: str,
    policy: Policy,
    impact: tuple[ImpactedNode, ...],
    notes: tuple[Note, ...],
    now: datetime,
) -> Incident:
    """A new incident for the first table of `impact`. It holds at any level, and has an empty plan."""
    table = impact[0].id
    result = Result(CHECK, Outcome.FAIL, detail=f"placed by {person.name}: {reason}")
    failure = Failure(table, BY_HAND, None, now, now, (result,))
    incident = replace(
        open_incident(number, failure, policy, impact, notes, now),
        holding=True,
        diagnosis=Diagnosis(f"No check has failed. {person.name} holds the table: {reason}"),
        unsaved=(),
    )
    text = f"{person.name} ({person.identity}) held {table}: {reason}"
    data = {"reached": [node.id for node in impact], "identity": person.identity.value, "reason": reason}
    return with_event(incident, "opened", now, text, person.name, holding=True, **data)


def proof_from(results: tuple[Result, ...]) -> tuple[Result, ...]:
    """A table's own results after the approved repair, with the verdict on its hold if all of them ran."""
    if any(result.outcome in (Outcome.FAIL, Outcome.ERROR) for result in results):
        return results
    return (*results, Result(CHECK, Outcome.PASS, detail="its repair was approved, and its checks pass"))
