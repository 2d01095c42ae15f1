"""Earlier incidents of the same kind, with what was done about them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime

from dw_core.incidents.diagnosis import Finding, Precedent
from dw_core.incidents.incident import Incident, State

MOST_PRECEDENTS = 3


def precedents(
    incident: Incident, findings: Sequence[Finding], earlier: Iterable[Incident]
) -> tuple[Precedent, ...]:
    """The latest of the `earlier` incidents that are closed and like this one, which has these findings."""
    alike = []
    for other in sorted(earlier, key=lambda other: -other.number):
        if other.closed_at and other.number < incident.number and _is_alike(incident, findings, other):
            alike.append(_as_precedent(other, other.closed_at))
    return tuple(alike[:MOST_PRECEDENTS])


def _is_alike(incident: Incident, findings: Sequence[Finding], other: Incident) -> bool:
    """The same cause in the same place; or, where either cause is unknown, the same check."""
    if findings and other.diagnosis and other.diagnosis.findings:
        return not _causes(findings).isdisjoint(_causes(other.diagnosis.findings))
    return not set(incident.failing_checks).isdisjoint(other.failing_checks)


def _causes(findings: Sequence[Finding]) -> set[tuple[str, str]]:
    return {(finding.kind, finding.table) for finding in findings}


def _as_precedent(incident: Incident, closed_at: datetime) -> Precedent:
    fix: tuple[str, ...] = ()
    if incident.state is State.RESOLVED:
        fix = tuple(step.text for step in incident.plan.steps)
    notes = []
    for decision in incident.decisions:
        if decision.reason:
            notes.append(f"{decision.person.name} ({decision.kind}): {decision.reason}")
    summary = incident.diagnosis.summary if incident.diagnosis else ""
    return Precedent(incident.id, closed_at, incident.state.value, summary, fix, tuple(notes))
