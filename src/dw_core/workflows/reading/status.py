"""How things stand: holds, waiting decisions, scores, and what L1 would have held."""

from __future__ import annotations

from collections import defaultdict
from datetime import datetime, timedelta

from dw_core.checks.results import Outcome, Result, Run, worst
from dw_core.checks.score import quality_score
from dw_core.incidents.incident import Incident
from dw_core.runtime.autonomy import stop_notice
from dw_core.runtime.catalog import catalog_of, resolve
from dw_core.runtime.ledger import list_incidents
from dw_core.runtime.project import Project
from dw_core.store import holds, outbox, runs
from dw_core.store.named_values import TABLE_LAYOUT
from dw_core.values.layout import Layout
from dw_core.views.status import Overview, TableStatus, WouldHaveHeld


def overview(project: Project) -> Overview:
    """All that `dw status` shows."""
    everything = list_incidents(project, open_only=False)
    with project.store.read() as connection:
        stopped, undelivered = stop_notice(connection), outbox.backlogs(connection)
        all_holds = holds.on(connection, None)
    not_holding = [incident for incident in everything if not incident.holding]
    return Overview(
        stopped=stopped,
        incidents=tuple(incident for incident in everything if not incident.closed),
        unchecked=tuple(hold for hold in all_holds if hold.incident is None),
        tables=table_statuses(project),
        would_have_held=_would_have_held(not_holding, project.now()),
        undelivered=undelivered,
    )


def table_statuses(project: Project, table: str | None = None) -> tuple[TableStatus, ...]:
    """The status of one table, or of all that are listed or were ever checked. The worst come first."""
    only = resolve(project, table).id if table else None
    listed = [only] if only else list(catalog_of(project).settings)
    latest: dict[str, list[Run]] = {name: [] for name in listed}
    with project.store.read() as connection:
        for name, source in runs.sources(connection):
            if only and name != only:
                continue
            if run := runs.latest(connection, name, source):
                latest.setdefault(name, []).append(run)
        layouts = {name: TABLE_LAYOUT.get(connection, name) for name in latest}

    statuses = [_status(name, its_runs, layouts[name]) for name, its_runs in latest.items()]
    worst_first = [*Outcome, None]
    return tuple(sorted(statuses, key=lambda status: (worst_first.index(status.outcome), status.table)))


def _status(table: str, latest: list[Run], layout: Layout | None) -> TableStatus:
    if not latest:
        return TableStatus(table)
    results: list[Result] = []
    for run in latest:
        results += run.results
    return TableStatus(
        table=table,
        outcome=worst(result.outcome for result in results),
        score=quality_score(results),
        checked_at=max(run.checked_at for run in latest),
        learning=_labels(results, Outcome.LEARNING),
        trouble=_labels(results, Outcome.FAIL, Outcome.ERROR, Outcome.WARN),
        new_rows=str(layout) if layout else None,
    )


def _labels(results: list[Result], *outcomes: Outcome) -> tuple[str, ...]:
    return tuple(result.label for result in results if result.outcome in outcomes)


def _would_have_held(incidents: list[Incident], now: datetime) -> tuple[WouldHaveHeld, ...]:
    """By consumer, or by failing table where none is registered. The longest held come first."""
    by_name: dict[str, list[Incident]] = defaultdict(list)
    for incident in incidents:
        consumers = [node.id for node in incident.impact if node.consumer and node.held]
        for name in consumers or incident.tables:
            by_name[name].append(incident)

    found = []
    for name, its_incidents in by_name.items():
        ids = tuple(incident.id for incident in its_incidents)
        found.append(WouldHaveHeld(name, ids, _time_open(its_incidents, now) / timedelta(hours=1)))
    return tuple(sorted(found, key=lambda held: -held.hours))


def _time_open(oldest_first: list[Incident], now: datetime) -> timedelta:
    """For how long any of the incidents was open. Overlaps count once."""
    total, counted_until = timedelta(0), oldest_first[0].opened_at
    for incident in oldest_first:
        start = max(incident.opened_at, counted_until)
        counted_until = max(incident.closed_at or now, counted_until)
        total += counted_until - start
    return total
