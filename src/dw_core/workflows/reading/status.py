"""How things stand: holds, waiting decisions, scores, and what L1 would have held."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import timedelta

from dw_core.checks.results import Outcome, Result, Run, worst
from dw_core.checks.score import quality_score
from dw_core.runtime.autonomy import stop_notice
from dw_core.runtime.catalog import catalog_of, resolve
from dw_core.runtime.coverage import not_covered
from dw_core.runtime.ledger import list_incidents
from dw_core.runtime.members.incidents import entry_of, stored_members, user_names
from dw_core.runtime.members.names import locate
from dw_core.runtime.members.results import all_shown, shown, shown_change
from dw_core.runtime.project import Project
from dw_core.runtime.publishing.ages import kept_back
from dw_core.store import holds, l1_totals, outbox, planned_changes, runs
from dw_core.store.named_values import TABLE_LAYOUT
from dw_core.values.layout import Layout
from dw_core.views.status import NotCovered, Overview, TableStatus, WouldHaveHeld


def overview(project: Project, *, most_ids: int | None = None) -> Overview:
    """All that `dw status` shows. `most_ids` limits the incidents that each line about L1 names."""
    if project.is_whole:
        return _overview_of_members(project, most_ids)
    unfinished = list_incidents(project)
    at_l1 = [incident for incident in unfinished if not incident.holding]
    with project.store.read() as connection:
        stopped, undelivered = stop_notice(connection), outbox.backlogs(connection)
        planned = planned_changes.unfinished(connection, project.now())
        all_holds = holds.on(connection, None)
        not_published = kept_back(connection, project.now())
        totals = l1_totals.read(connection, at_l1, project.now(), most_ids)
    return Overview(
        stopped=stopped,
        incidents=tuple(unfinished),
        unchecked=tuple(hold for hold in all_holds if hold.incident is None and not hold.awaits_publication),
        tables=table_statuses(project),
        would_have_held=_would_have_held(totals),
        undelivered=undelivered,
        not_covered=not_covered(project),
        planned=planned,
        kept_back=not_published,
    )


def _overview_of_members(project: Project, most_ids: int | None) -> Overview:
    """Members in one warehouse have the same records, so each line is taken once."""
    parts = {member: overview(member, most_ids=most_ids) for member in stored_members(project)}
    planned, not_published, at_l1 = {}, {}, {}
    undelivered: dict[str, outbox.Backlog] = {}
    gaps = [(user_names(member), part.not_covered) for member, part in parts.items()]
    for member, part in parts.items():
        named = user_names(member)
        planned.update({change.number: shown_change(member, change) for change in part.planned})
        for each in part.kept_back:
            not_published[named(each.state.table)] = replace(each, state=shown(member, each.state))
        for held in part.would_have_held:
            at_l1[named(held.name), held.incidents] = replace(held, name=named(held.name))
        undelivered.update({named(route): backlog for route, backlog in part.undelivered.items()})
    listed = {named(table): None for named, gap in gaps for table in gap.never_checked}
    unlisted = {
        named(table): None for named, gap in gaps for table in gap.unlisted if named(table) not in listed
    }
    selectors = [
        f"{entry_of(member)}:{text}".lstrip(":")
        for member, part in parts.items()
        for text in part.not_covered.selectors
    ]
    first_member, first = next(iter(parts.items()))
    return Overview(
        stopped=first.stopped,
        incidents=tuple(list_incidents(project)),
        unchecked=all_shown(first_member, first.unchecked),
        tables=_merged({member: part.tables for member, part in parts.items()}),
        would_have_held=tuple(sorted(at_l1.values(), key=lambda held: -held.hours)),
        undelivered=undelivered,
        not_covered=NotCovered(tuple(unlisted), tuple(listed), tuple(selectors)),
        planned=tuple(planned.values()),
        kept_back=tuple(not_published.values()),
    )


def _merged(by_member: Mapping[Project, Iterable[TableStatus]]) -> tuple[TableStatus, ...]:
    statuses = {each.table: each for member, found in by_member.items() for each in all_shown(member, found)}
    return _worst_first(statuses.values())


def _worst_first(statuses: Iterable[TableStatus]) -> tuple[TableStatus, ...]:
    order = [*Outcome, None]
    return tuple(sorted(statuses, key=lambda status: (order.index(status.outcome), status.table)))


def table_statuses(project: Project, table: str | None = None) -> tuple[TableStatus, ...]:
    """The status of one table, or of all that are listed or were ever checked. The worst come first."""
    if project.is_whole:
        asked = [locate(project, table)] if table else [(member, "") for member in stored_members(project)]
        return _merged({member: table_statuses(member, name) for member, name in asked})
    only = resolve(project, table).id if table else None
    listed = [only] if only else list(catalog_of(project).settings)
    latest: dict[str, list[Run]] = {name: [] for name in listed}
    with project.store.read() as connection:
        for name, source in runs.sources_with_results(connection):
            if only and name != only:
                continue
            run = runs.latest(connection, name, source)
            if run and run.results:  # A build that succeeded has none.
                latest.setdefault(name, []).append(run)
        layouts = {name: TABLE_LAYOUT.get(connection, name) for name, found in latest.items() if found}

    statuses = [_status(name, its_runs, layouts.get(name)) for name, its_runs in latest.items()]
    return _worst_first(statuses)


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


def _would_have_held(totals: dict[str, l1_totals.Total]) -> tuple[WouldHaveHeld, ...]:
    """The longest held come first."""
    found = []
    for name, total in sorted(totals.items()):
        ids = tuple(f"INC-{number}" for number in total.numbers)
        found.append(WouldHaveHeld(name, ids, total.time / timedelta(hours=1), total.incidents))
    return tuple(sorted(found, key=lambda held: -held.hours))
