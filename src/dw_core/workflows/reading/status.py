"""How things stand: holds, waiting decisions, scores, and what L1 would have held."""

from __future__ import annotations

from collections import defaultdict
from datetime import datetime, timedelta

from dw_core.checks.results import Outcome, Run, worst
from dw_core.checks.score import quality_score
from dw_core.incidents.incident import Incident
from dw_core.runtime.autonomy import stopped
from dw_core.runtime.catalog import catalog_of, resolve
from dw_core.runtime.ledger import list_incidents
from dw_core.runtime.project import Project
from dw_core.store import outbox, runs
from dw_core.views.status import Overview, TableStatus, WouldHaveHeld
from dw_core.workflows.checking.gate import list_holds


def overview(project: Project) -> Overview:
    everything = list_incidents(project, open_only=False)
    with project.store.read() as connection:
        halted, undelivered = stopped(connection), outbox.backlogs(connection)
    return Overview(
        stopped=halted,
        incidents=tuple(incident for incident in everything if not incident.closed),
        unchecked=tuple(hold for hold in list_holds(project) if hold.incident is None),
        tables=table_statuses(project),
        would_have_held=_would_have_held([i for i in everything if not i.holding], project.now()),
        undelivered=undelivered,
    )


def table_statuses(project: Project, table: str | None = None) -> tuple[TableStatus, ...]:
    """Of one table, or of all that are listed or were ever checked. The worst come first."""
    only = resolve(project, table).id if table else None
    latest: dict[str, list[Run]] = {name: [] for name in ([only] if only else catalog_of(project).settings)}
    with project.store.read() as connection:
        for name, source in runs.sources(connection):
            if only in (None, name) and (run := runs.latest(connection, name, source)):
                latest.setdefault(name, []).append(run)
    order = [*Outcome, None]
    found = (_status(name, own) for name, own in latest.items())
    return tuple(sorted(found, key=lambda status: (order.index(status.outcome), status.table)))


def _status(table: str, latest: list[Run]) -> TableStatus:
    if not latest:
        return TableStatus(table)
    results = [result for run in latest for result in run.results]
    return TableStatus(
        table,
        worst(result.outcome for result in results),
        quality_score(results),
        max(run.checked_at for run in latest),
        tuple(r.label for r in results if r.outcome is Outcome.LEARNING),
        tuple(r.label for r in results if r.outcome in (Outcome.FAIL, Outcome.ERROR, Outcome.WARN)),
    )


def _would_have_held(incidents: list[Incident], now: datetime) -> tuple[WouldHaveHeld, ...]:
    """By consumer, or by failing table where none is registered. Overlapping incidents count once."""
    spells: dict[str, list[Incident]] = defaultdict(list)
    for incident in incidents:
        for name in [r.id for r in incident.impact if r.consumer and r.held] or incident.tables:
            spells[name].append(incident)
    found = []
    for name, own in spells.items():
        total, reached = timedelta(0), own[0].opened_at
        for incident in own:
            end = max(incident.closed_at or now, reached)
            total, reached = total + end - max(incident.opened_at, reached), end
        found.append(WouldHaveHeld(name, tuple(i.id for i in own), total / timedelta(hours=1)))
    return tuple(sorted(found, key=lambda held: -held.hours))
