"""Check a table: measure, judge, store, and open an incident if it fails."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from dw_core.checks.results import Outcome, Result, Window, in_utc
from dw_core.checks.score import quality_score
from dw_core.checks.windows import window_to_check
from dw_core.checks.wording import describe
from dw_core.errors import DwError
from dw_core.incidents.incident import Incident
from dw_core.workflows.alerts import send_alerts
from dw_core.workflows.catalog import resolve
from dw_core.workflows.examine import Examination, examine, settings_of
from dw_core.workflows.good_builds import remember_good_build
from dw_core.workflows.investigate import investigate
from dw_core.workflows.project import Project
from dw_core.workflows.react import Reaction


@dataclass(frozen=True)
class Report:
    table: str
    at: datetime
    outcome: Outcome
    results: tuple[Result, ...]
    incident: str | None = None
    """The table's open incident. At L2 and above it can outlast a passing run."""
    enforced: bool = True
    """False at L0 and L1, where a failure is recorded and must stop nothing."""
    retryable: bool = False
    """Whether the check could not run for a reason that may pass, such as a lost connection."""
    window: Window | None = None
    """The rows that were checked, if not all."""

    @property
    def score(self) -> int | None:
        """Quality from 0 to 100, or None while no check has a verdict."""
        return quality_score(self.results)

    @property
    def summary(self) -> str:
        counts = Counter(result.outcome for result in self.results)
        tally = ", ".join(f"{counts[outcome]} {outcome}" for outcome in Outcome if counts[outcome])
        bad = [describe(r) for r in self.results if r.outcome in (Outcome.FAIL, Outcome.ERROR)]
        incident = f", {self.incident}" if self.incident else ""
        return "\n".join([f"{self.table}: {self.outcome} ({tally}){incident}", *bad[:20]])

    def to_json(self) -> dict[str, Any]:
        return {
            "table": self.table,
            "at": self.at.isoformat(),
            "outcome": self.outcome.value,
            "incident": self.incident,
            "enforced": self.enforced,
            "score": self.score,
            "window": self.window
            and {"start": self.window.start.isoformat(), "end": self.window.end.isoformat()},
            "results": [result.to_json() for result in self.results],
        }


def check(
    project: Project,
    table: str,
    *,
    at: datetime | None = None,
    window: Window | None = None,
    declared: Mapping[str, Any] | None = None,
) -> Report:
    """Run a table's checks for the logical time `at` (now by default), and act on the outcome.

    `window` counts only for a table that has a `window` column. There, `at` defaults to its end.
    `declared` takes the keys of a `tables` entry in dw.yml, and is laid over the table's entry.
    """
    node = resolve(project, table)
    settings = settings_of(project, node, declared)
    moment = logical_time(project, at, window if settings.window else None)
    window = window_to_check(settings, window, moment, project.config.timezone)
    return submit(project, examine(project, node, moment, window, declared, table))


def logical_time(project: Project, at: datetime | None, window: Window | None = None) -> datetime:
    if at is not None and at.utcoffset() is None:
        raise DwError(f"The time {at.isoformat()} has no time zone. Pass an aware datetime.")
    return in_utc(at or (window.end if window else project.now()))


def submit(project: Project, examination: Examination) -> Report:
    return submit_all(project, [examination])[0]


def submit_all(project: Project, examinations: Sequence[Examination]) -> list[Report]:
    """Commit results and their holds, and only then look for causes and tell people."""
    reactions = [Reaction(project, examination) for examination in examinations]
    with project.store.write() as connection:
        touched = [reaction.apply(connection) for reaction in reactions]
    for incident in {incident.id: incident for incident in touched if incident}.values():
        if not incident.closed and incident.diagnosis is None:
            investigate(project, incident.id)
    send_alerts(project)
    for examination in examinations:
        remember_good_build(project, examination.run)
    return [_report(reaction, incident) for reaction, incident in zip(reactions, touched, strict=True)]


def _report(reaction: Reaction, incident: Incident | None) -> Report:
    run, enforced = reaction.run, reaction.policy.autonomy.holds
    open_id = incident.id if incident and not incident.closed else None
    retryable = reaction.examination.retryable
    return Report(run.table, run.at, run.outcome, run.results, open_id, enforced, retryable, run.window)
