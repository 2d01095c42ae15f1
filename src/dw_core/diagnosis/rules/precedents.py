"""Earlier incidents of the same kind, with what was done about them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from dw_core.incidents.diagnosis import Finding, Precedent
from dw_core.incidents.incident import Incident, State

MOST_PRECEDENTS = 3


def precedents(
    incident: Incident, findings: Sequence[Finding], earlier: Iterable[Incident]
) -> tuple[Precedent, ...]:
    """Alike means the same cause in the same place; or, where either cause is unknown, the same check."""
    causes = {(finding.kind, finding.table) for finding in findings}
    found = []
    for other in sorted(earlier, key=lambda other: -other.number):
        theirs = {(f.kind, f.table) for f in other.diagnosis.findings} if other.diagnosis else set()
        alike = (
            causes & theirs if causes and theirs else set(incident.failing_checks) & set(other.failing_checks)
        )
        if alike and other.closed_at and other.number < incident.number:
            fix = tuple(step.text for step in other.plan.steps) if other.state is State.RESOLVED else ()
            notes = tuple(f"{d.person.name} ({d.kind}): {d.reason}" for d in other.decisions if d.reason)
            summary = other.diagnosis.summary if other.diagnosis else ""
            found.append(Precedent(other.id, other.closed_at, other.state.value, summary, fix, notes))
    return tuple(found[:MOST_PRECEDENTS])
