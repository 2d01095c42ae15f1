"""Walk upstream from what failed, measuring, to where the fault began."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from dw_core.checks.results import OWN_CHECKS
from dw_core.config.tables import TableSettings
from dw_core.diagnosis.rules.conclusion import conclude, widen
from dw_core.diagnosis.rules.history import code_changes
from dw_core.diagnosis.rules.precedents import precedents
from dw_core.errors import DwError
from dw_core.incidents.diagnosis import Finding
from dw_core.incidents.incident import Incident
from dw_core.incidents.records import Failure
from dw_core.runtime.catalog import catalog_of, dbt_of
from dw_core.runtime.good_builds import past_of, sources_of
from dw_core.runtime.project import Project
from dw_core.store import incidents, runs
from dw_core.words import moment

if TYPE_CHECKING:
    from dw_core.diagnosis.search.search import Case

MOST_EARLIER = 50


def diagnose(project: Project, incident: Incident) -> Incident:
    """The incident with its `diagnosis` set, and its `impact` widened to the origins. Nothing is stored."""
    from dw_core.diagnosis.search.changes import source_changes
    from dw_core.diagnosis.search.probe import OverBudget, Probe
    from dw_core.diagnosis.search.search import Search

    catalog = catalog_of(project)
    graph = catalog.graph
    cases = [_case(project, failure) for failure in incident.failures if failure.table in graph.nodes]
    changes = [line for case in cases for line in _changes(project, case, incident.tables)]
    findings: list[Finding] = []
    ruled_out: list[str] = []
    queries = 0
    try:
        with project.warehouse() as warehouse:
            probe = Probe(warehouse, graph, dbt_of(project), project.config.diagnosis)
            search = Search(probe, incident.policy.propose_keys)
            findings, ruled_out = search.findings, probe.ruled_out
            search.run(cases)
            with suppress(OverBudget):
                for case in cases:
                    for line in source_changes(probe, sources_of(catalog, case.failure.table), case.past):
                        changes.append(line)
            queries = probe.queries
    except DwError as error:
        ruled_out.append(f"The search could not go on. {error}")

    with project.store.read() as connection:
        places = [*incident.tables, *(finding.table for finding in findings)]
        earlier = incidents.find(connection, open_only=False, touching=places, limit=MOST_EARLIER)
    diagnosis = conclude(findings, ruled_out, changes)
    diagnosis = replace(diagnosis, precedents=precedents(incident, findings, earlier), queries=queries)
    return replace(incident, diagnosis=diagnosis, impact=widen(incident.impact, diagnosis, graph))


def _case(project: Project, failure: Failure) -> Case:
    from dw_core.diagnosis.search.search import Case
    from dw_core.runtime.examine import settings_of

    node = catalog_of(project).graph.nodes[failure.table]
    settings = settings_of(project, node, failure.settings) if node.relation else TableSettings()
    with project.store.read() as connection:
        run = runs.latest(connection, failure.table, failure.source)
    results = run.results if run and run.at == failure.at else (*failure.results, *failure.context)
    return Case(failure, settings, past_of(project, failure.table, failure.at), results)


def _changes(project: Project, case: Case, failed: Collection[str]) -> list[str]:
    """What the manifest and the store can tell, without the warehouse."""
    catalog, table, good = catalog_of(project), case.failure.table, case.past.good
    if good is None:
        return [f"No good build of {table} is on record."] if catalog.graph.parents(table) else []
    told = code_changes(good.versions, catalog.versions_of(table), good.at)
    with project.store.read() as connection:
        checked = runs.last_checked(connection, catalog.graph.upstream(table), OWN_CHECKS)
    since = {name: at for name, at in checked.items() if at > good.checked_at and name not in failed}
    return told + [
        f"{name} was checked at {moment(at)}, after the last good build." for name, at in since.items()
    ]
