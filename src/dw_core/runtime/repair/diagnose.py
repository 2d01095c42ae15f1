"""Walk upstream from what failed, measuring, to where the fault began."""

from __future__ import annotations

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from dw_core import progress
from dw_core.checks.results import OWN_CHECKS
from dw_core.config.tables import TableSettings
from dw_core.diagnosis.rules.cases import FailureToExplain
from dw_core.diagnosis.rules.conclusion import conclude, widen_impact
from dw_core.diagnosis.rules.history import code_changes
from dw_core.diagnosis.rules.precedents import precedents
from dw_core.errors import DwError, logged_and_ignored
from dw_core.incidents.diagnosis import Finding
from dw_core.incidents.followers import leading
from dw_core.incidents.incident import Incident
from dw_core.incidents.records import Failure
from dw_core.runtime.builds.history import build_history
from dw_core.runtime.builds.sources import sources_of
from dw_core.runtime.catalog import Catalog, catalog_of, dbt_folder, dbt_of
from dw_core.runtime.column_hints import marked_sensitive
from dw_core.runtime.examine import settings_of
from dw_core.runtime.members.incidents import user_names
from dw_core.runtime.project import Project
from dw_core.runtime.repair.commits import with_commits
from dw_core.runtime.repair.writing_runs import with_run
from dw_core.store import incidents, runs
from dw_core.store.named_values import SOURCE_LOG
from dw_core.words import listed, moment

log = logging.getLogger("dw_core")

MOST_EARLIER = 50


@dataclass
class _SearchNotes:
    """What a search has found so far. It is still of use if the warehouse fails halfway."""

    findings: list[Finding] = field(default_factory=list)
    ruled_out: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    hidden_rows: list[str] = field(default_factory=list)
    queries: int = 0


def diagnose(project: Project, incident: Incident) -> Incident:
    """The incident with its `diagnosis` set, and its `impact` widened to the origins. Nothing is stored."""
    catalog = catalog_of(project)
    graph = catalog.graph
    cases = [_case(project, failure) for failure in leading(incident) if failure.table in graph.nodes]
    notes = _SearchNotes()
    for case in cases:
        notes.changes += _known_changes(project, case, incident.tables)
    try:
        with progress.step(f"Diagnosing {incident.id}"):
            _search(project, incident, cases, notes)
    except DwError as error:
        log.warning("The diagnosis of %s could not go on: %s", incident.id, error)
        notes.ruled_out.append(f"The search could not go on. {error}")

    notes.ruled_out = [*_borders(project, catalog, incident.tables), *notes.ruled_out]
    notes.findings = [with_run(project, finding) for finding in notes.findings]
    notes.findings = [with_commits(finding, dbt_folder(project)) for finding in notes.findings]
    origins = [finding.table for finding in notes.findings]
    with project.store.read() as connection:
        places = [*incident.tables, *origins]
        earlier = incidents.find(connection, open_only=False, touching=places, limit=MOST_EARLIER)
    diagnosis = conclude(notes.findings, notes.ruled_out, notes.changes)
    diagnosis = replace(
        diagnosis,
        summary=" ".join((diagnosis.summary, *notes.hidden_rows)),
        precedents=precedents(incident, notes.findings, earlier),
        queries=notes.queries,
    )
    return replace(
        incident, diagnosis=diagnosis, impact=widen_impact(incident.impact, diagnosis, catalog.lineage)
    )


def _borders(project: Project, catalog: Catalog, failed: Sequence[str]) -> list[str]:
    """A sentence for each table on the way that is made in another warehouse or dbt project."""
    if catalog.joined is None:
        return []
    lines, named = [], user_names(project)
    for table in dict.fromkeys((*failed, *catalog.graph.upstream(*failed))):
        parents = [
            each for each in catalog.lineage.parents(table) if each not in catalog.graph.parents(table)
        ]
        if parents:
            lines.append(
                f"The search stops at {named(table)}, which is made from {listed(list(map(named, parents)))} "
                "in another warehouse or dbt project. The cause may lie there."
            )
    return lines


def _search(project: Project, incident: Incident, cases: list[FailureToExplain], notes: _SearchNotes) -> None:
    """Query the warehouse, adding to `notes`."""
    from dw_core.diagnosis.search.changes import source_changes
    from dw_core.diagnosis.search.probe import OverBudget, Probe
    from dw_core.diagnosis.search.search import Search
    from dw_core.runtime.lightdash.failed_metrics import with_failed_metrics
    from dw_core.runtime.lightdash.hidden_rows import hidden_rows

    catalog = catalog_of(project)
    with project.warehouse() as warehouse:
        probe = Probe(warehouse, catalog.graph, dbt_of(project), project.config.diagnosis)
        search = Search(probe, incident.policy.propose_keys)
        notes.findings, notes.ruled_out = search.findings, probe.ruled_out
        if catalog.lightdash:
            cases = [with_failed_metrics(project, probe, case) for case in cases]
        search.run(cases)
        if catalog.lightdash:
            notes.hidden_rows = hidden_rows(probe, catalog.lightdash, cases)
        # What the sources did is an extra, for as long as the budget lasts.
        with logged_and_ignored(OverBudget):
            for case in cases:
                for line in source_changes(
                    probe, sources_of(catalog.graph, case.failure.table), case.history
                ):
                    notes.changes.append(line)
        notes.queries = probe.queries


def _case(project: Project, failure: Failure) -> FailureToExplain:
    """A failure with all that the search needs to follow it."""
    node = catalog_of(project).graph.nodes[failure.table]
    settings = settings_of(project, node, failure.settings) if node.relation else TableSettings()
    with project.store.read() as connection:
        run = runs.latest(connection, failure.table, failure.source)
    results = run.results if run and run.at == failure.at else (*failure.results, *failure.context)
    history = build_history(project, failure.table, failure.at, failure.source)
    return FailureToExplain(
        failure, settings, history, results, project.now(), partial(_named_columns, project)
    )


def _named_columns(project: Project, table: str) -> frozenset[str]:
    """The columns of a source whose labels may be named: that takes `show_labels` on the source itself."""
    catalog = catalog_of(project)
    settings = catalog.settings.get(table)
    if settings is None or not settings.show_labels:
        return frozenset()
    with project.store.read() as connection:
        source_log = SOURCE_LOG.get(connection, table)
    columns = source_log.shapes[-1][1] if source_log and source_log.shapes else ()
    return frozenset(column.name.lower() for column in columns) - marked_sensitive(project, table)


def _known_changes(project: Project, case: FailureToExplain, failed: Collection[str]) -> list[str]:
    """What has changed since the last good build, as far as the manifest and the store can tell."""
    catalog, table, good = catalog_of(project), case.failure.table, case.history.good
    if good is None:
        return [f"No good build of {table} is on record."] if catalog.graph.parents(table) else []
    changes = list(code_changes(good.versions, catalog.versions_of(table), good.at))
    with project.store.read() as connection:
        last_checked = runs.last_checked(connection, catalog.graph.upstream(table), OWN_CHECKS)
    for name, at in last_checked.items():
        if at > good.checked_at and name not in failed:
            changes.append(f"{name} was checked at {moment(at)}, after the last good build.")
    return changes
