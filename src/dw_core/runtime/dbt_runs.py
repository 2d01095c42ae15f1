"""From dbt's results to runs like those of our own checks: one for each table that it tested or built."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Literal

from dw_core.checks.results import DBT_BUILD, Outcome, Result, Run
from dw_core.checks.series import softened
from dw_core.config.tables import TableSettings
from dw_core.dbt import results as dbt
from dw_core.dbt.builds import UNREPORTED, Build, builds_in, still_unbuilt
from dw_core.dbt.entry import is_table_name
from dw_core.errors import DwError, UnknownName, logged_and_ignored
from dw_core.lineage.graph import Graph, Node
from dw_core.lineage.selectors import select as select_nodes
from dw_core.names import table_id
from dw_core.runtime.anomaly_details import anomaly_details
from dw_core.runtime.catalog import catalog_of, dbt_of, manifest_path
from dw_core.runtime.examine import Examination
from dw_core.runtime.project import Project
from dw_core.runtime.results_target import require_own_results
from dw_core.runtime.run_times import record_run_times
from dw_core.runtime.submit import logical_time
from dw_core.store import runs

Warnings = Literal["warn", "fail"] | None


@dataclass(frozen=True)
class DbtRuns:
    """What one of dbt's files tells, ready to be submitted."""

    of_tests: list[Examination]
    of_builds: list[Examination]
    """One with no results ends the wait for that table's build."""
    built: int = 0
    """How many tables dbt built."""
    look_up_details: Callable[[], Mapping[str, str]] = dict
    """For `submit_all`: what Elementary's tests found."""


def examine_results(
    project: Project,
    results: dbt.Artifact,
    manifest: dbt.Artifact | None = None,
    at: datetime | None = None,
    warnings: Warnings = None,
    select: str | None = None,
    exclude: str | None = None,
    *,
    is_newest: bool = False,
) -> DbtRuns:
    """Read a run_results.json or a sources.json. The arguments are those of `import_dbt_results`.

    With `is_newest`, its tests supersede all earlier ones even in a backfill, as they read the whole table.
    """
    if warnings not in (None, "warn", "fail"):
        raise DwError(f'warnings is {warnings!r}. Use "warn" or "fail".')
    document = dbt.load(results, "results", "run_results.json or sources.json")
    entries, builds = dbt.entries_that_ran(document), builds_in(document)
    is_freshness = dbt.is_freshness(document)
    manifest = manifest or manifest_for(project, results)
    has_findings = entries or is_freshness or not all(build.succeeded for build in builds)
    if not has_findings and not (builds and manifest):
        return DbtRuns([], [])
    if not manifest:
        raise DwError(
            "dbt's results need its manifest. Add `dbt: {manifest: target/manifest.json}` to dw.yml."
        )
    dbt_manifest = dbt.load(manifest, "nodes", "manifest.json")
    require_own_results(project, document, dbt_manifest)
    with logged_and_ignored(DwError, ValueError):  # The tests' results matter more than their times.
        record_run_times(project, document)
    written_at = dbt.generated_at(document)
    moment = logical_time(project, at or written_at)

    tested = list(dbt.results_of(entries, dbt_manifest))
    retired = []
    if is_freshness:
        tested += _untested_sources(project, dbt_manifest, tested, select, exclude)
        retired = _no_longer_tested(project, dbt_manifest, moment)
    of_tests, failed = _examine_tests(project, dbt_manifest, tested, moment, warnings, is_newest)
    # Builds go by the order in which they happened: a backfill replaces the same table as any other run.
    built_at = logical_time(project, min(written_at or project.now(), project.now()))
    of_builds = _examine_builds(project, dbt_manifest, builds, failed, built_at)
    look_up = partial(anomaly_details, project, tested, document, dbt_manifest)
    return DbtRuns([*retired, *of_tests], of_builds, sum(build.succeeded for build in builds), look_up)


def examine_unreported(project: Project, nodes: list[Node], since: datetime | None) -> list[Examination]:
    """An error for each table that dbt was to build from `since` on, and left no result for.

    It is dated no later than need be, so that the results still end the wait if they turn up.
    """
    settings = catalog_of(project).settings
    examinations = []
    with project.store.read() as connection:
        for node in nodes:
            latest = runs.latest(connection, node.id, DBT_BUILD)
            times = [time for time in (since, latest and latest.at) if time]
            at = logical_time(project, min(max(times, default=project.now()), project.now()))
            errors = still_unbuilt(
                Build(node.unique_id or node.id, UNREPORTED), latest.results if latest else ()
            )
            examinations.append(
                _examination(Run(node.id, at, project.now(), errors, DBT_BUILD), node, settings)
            )
    return examinations


def _examine_tests(
    project: Project,
    manifest: dbt.Entry,
    tested: list[dbt.DbtResult],
    moment: datetime,
    warnings: Warnings,
    is_newest: bool,
) -> tuple[list[Examination], set[str]]:
    """A run for each tested table, and the ids of the tables that a failing test reads."""
    catalog = catalog_of(project)
    by_table: dict[tuple[Node, str], list[Result]] = defaultdict(list)
    failed: set[str] = set()
    for test in tested:
        nodes = [_node(catalog.graph, unique_id, manifest) for unique_id in test.nodes]
        if not nodes:
            continue
        suspect = _suspect(catalog.graph, nodes)
        settings = catalog.settings.get(suspect.id) or TableSettings()
        result = _graded(test.result, warnings or settings.dbt_warnings, settings)
        by_table[suspect, test.source].append(result)
        if result.outcome is Outcome.FAIL:
            failed.add(suspect.id)

    test_names = {entry.get("name") for entry in manifest["nodes"].values()}
    examinations = []
    with project.store.read() as connection:
        for (node, source), judged in by_table.items():
            latest = runs.latest(connection, node.id, source)
            at = max(moment, latest.at) if latest and is_newest else moment
            if latest and latest.at <= at:
                judged += list(_carried_over(latest, judged, test_names))
            elif latest:  # Older results do not end the wait for a test that broke since.
                judged += latest.having(Outcome.ERROR)
            run = Run(node.id, at, project.now(), tuple(judged), source)
            examinations.append(_examination(run, node, catalog.settings))
    return examinations, failed


def _examine_builds(
    project: Project, manifest: dbt.Entry, builds: list[Build], failed: Collection[str], built_at: datetime
) -> list[Examination]:
    """A run for each table, whose errors are what it lacks. `failed` are the tables that a test failed."""
    catalog = catalog_of(project)
    graph = catalog.graph
    by_node: dict[Node, Build] = {}
    for build in builds:
        if _is_ephemeral(manifest, build.unique_id):  # It is never built, and its readers break with it.
            continue
        if not build.succeeded or build.unique_id in manifest["nodes"]:
            by_node[_node(graph, build.unique_id, manifest)] = build
    broken = [node.id for node, build in by_node.items() if not build.succeeded and not build.skipped]
    # The incident of a failed test holds what dbt skipped for it, and its plan rebuilds that.
    left_to_incidents = set(graph.downstream(*failed)) - set(graph.downstream(*broken))

    examinations = []
    with project.store.read() as connection:
        for node, build in by_node.items():
            if build.skipped and node.id in left_to_incidents:
                continue
            latest = runs.latest(connection, node.id, DBT_BUILD)
            if latest and latest.at > built_at:
                continue
            errors = still_unbuilt(build, latest.results if latest else ())
            run = Run(node.id, built_at, project.now(), errors, DBT_BUILD)
            examinations.append(_examination(run, node, catalog.settings))
    return examinations


def _untested_sources(
    project: Project,
    manifest: dbt.Entry,
    tested: list[dbt.DbtResult],
    select: str | None,
    exclude: str | None,
) -> list[dbt.DbtResult]:
    """An error for each source that dbt was asked to test, and has no result for."""
    graph = catalog_of(project).graph
    selected = select_nodes(graph, dbt_of(project), select) if select else None
    excluded = select_nodes(graph, dbt_of(project), exclude) if exclude else set()
    reported = {test.nodes for test in tested}
    missing = []
    for uid in dbt.sources_with_freshness(manifest):
        table = _node(graph, uid, manifest).id
        was_asked = (selected is None or table in selected) and table not in excluded
        if was_asked and (uid,) not in reported:
            missing.append(dbt.untested(uid))
    return missing


def _no_longer_tested(project: Project, manifest: dbt.Entry, moment: datetime) -> list[Examination]:
    """An empty run, which ends the wait, for each source whose freshness broke and was then removed."""
    catalog = catalog_of(project)
    nodes = {_node(catalog.graph, uid, manifest) for uid in manifest.get("sources") or {}}
    nodes -= {_node(catalog.graph, uid, manifest) for uid in dbt.sources_with_freshness(manifest)}
    examinations = []
    with project.store.read() as connection:
        for node in nodes:
            latest = runs.latest(connection, node.id, dbt.FRESHNESS)
            if latest and latest.outcome is Outcome.ERROR and latest.at < moment:
                run = Run(node.id, moment, project.now(), (), dbt.FRESHNESS)
                examinations.append(_examination(run, node, catalog.settings))
    return examinations


def _examination(run: Run, node: Node, settings: Mapping[str, TableSettings]) -> Examination:
    return Examination(run, node.relation, settings.get(node.id) or TableSettings())


def _is_ephemeral(manifest: dbt.Entry, uid: str) -> bool:
    config = manifest["nodes"].get(uid, {}).get("config") or {}
    return config.get("materialized") == "ephemeral"


def _suspect(graph: Graph, tested: list[Node]) -> Node:
    """Of the tables that one test compares, the one that is built last."""
    if len({node.id for node in tested}) == 1:
        return tested[0]
    return max(tested, key=lambda node: len(graph.upstream(node.id)))


def manifest_for(project: Project, results: dbt.Artifact) -> Path | None:
    """The manifest beside the results, else the project's."""
    if not isinstance(results, Mapping):
        beside = Path(results).with_name("manifest.json")
        if beside.is_file():
            return beside
    return manifest_path(project)


def _node(graph: Graph, uid: str, manifest: dbt.Entry) -> Node:
    if node := graph.get(uid):
        return node
    sources = manifest.get("sources") or {}
    entry = manifest["nodes"].get(uid) or sources.get(uid) or {}
    relation = entry.get("relation_name")
    if relation and not is_table_name(relation):
        return Node(uid.lower(), "source")
    if relation:
        return graph.get(relation) or Node(table_id(relation, graph.home), relation=relation)
    raise UnknownName(f"dbt ran {uid}, which is not known here. Point `dbt.manifest` at that dbt project.")


def _graded(result: Result, warnings: str, settings: TableSettings) -> Result:
    if result.outcome is Outcome.WARN and warnings == "fail" and result.check == "dbt_test":
        result = replace(result, outcome=Outcome.FAIL)
    return softened(result, settings.severity)


def _carried_over(earlier: Run, imported: list[Result], test_names: set[str]) -> Iterator[Result]:
    """The earlier results of tests that still exist and did not run this time.

    dbt often runs a selection, which neither erases another test's proof nor stands in for one that broke.
    A failure needs no carrying: its incident remembers it.
    """
    ran = {result.key for result in imported}
    for result in earlier.results:
        if result.key in ran or result.name not in test_names:
            continue
        if result.outcome is Outcome.PASS:
            yield replace(result, detail="from an earlier dbt run")
        elif result.outcome is Outcome.ERROR:
            yield replace(result, detail="dbt could not run it earlier; run it again, or remove it")
