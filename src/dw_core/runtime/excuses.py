"""Failures that people have already ruled on: beforehand as a planned change, or singly in an incident.

They count as warnings for holds and proofs. Baselines see them as the failures that they were.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field, replace

from sqlalchemy.engine import Connection

from dw_core.checks.results import Outcome, Result, Run
from dw_core.incidents.decisions import PAST_TENSE
from dw_core.incidents.failures import checked_rows
from dw_core.incidents.incident import Incident
from dw_core.incidents.many_windows import each_window
from dw_core.incidents.partial_decisions import decision_on
from dw_core.incidents.planned_changes import PlannedChange
from dw_core.runtime.project import Project
from dw_core.store import incidents, planned_changes


@dataclass(frozen=True)
class Excused:
    """A run in which the excused failures are warnings."""

    run: Run
    planned: dict[PlannedChange, list[Result]] = field(default_factory=dict)
    """The results, as they failed, that each planned change accounts for."""


def excuse(project: Project, run: Run) -> Excused:
    """Turn into warnings the failures that were expected or decided. A run with none costs nothing."""
    if run.outcome is not Outcome.FAIL:
        return Excused(run)
    with project.store.read() as connection:
        changes = planned_changes.every(connection)
        nearby = incidents.find(connection, touching=[run.table])
    failing_already = _failing_already(nearby, run)

    results = []
    planned: dict[PlannedChange, list[Result]] = defaultdict(list)
    for result in run.results:
        why = None
        if result.outcome is Outcome.FAIL:
            why = _decided(nearby, run, result)
            change = next((change for change in changes if change.covers(run, result)), None)
            if change and not why and result.key not in failing_already:
                planned[change].append(result)
                why = f"planned in {change.id}"
        results.append(_as_warning(result, why) if why else result)
    return Excused(replace(run, results=tuple(results)), dict(planned))


def is_first_seen(connection: Connection, change: PlannedChange, table: str) -> bool:
    """Note that a table has changed as planned. Returns whether that is news."""
    for stored in planned_changes.every(connection):
        if stored.number == change.number and table not in stored.seen:
            planned_changes.save(connection, replace(stored, seen=(*stored.seen, table)))
            return True
    return False


def _failing_already(nearby: list[Incident], run: Run) -> set[str]:
    """The checks that hold these rows. A change that was planned since must not pass for their proof."""
    keys: set[str] = set()
    for incident in nearby:
        for failure in each_window(incident.failures) if incident.holding else ():
            if checked_rows(failure) == checked_rows(run):
                keys.update(result.key for result in failure.results)
    return keys


def _decided(nearby: list[Incident], run: Run, result: Result) -> str | None:
    for incident in nearby:
        if decision := decision_on(incident, run, result):
            return f"{PAST_TENSE[decision.kind]} in {incident.id}"
    return None


def _as_warning(result: Result, why: str) -> Result:
    detail = f"{result.detail}; {why}" if result.detail else why
    return replace(result, outcome=Outcome.WARN, detail=detail)
