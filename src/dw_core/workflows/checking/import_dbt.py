"""Take in what dbt's own tests found, so that it opens, joins and verifies incidents like any check."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Literal

from dw_core.checks.results import Outcome, Result, Run
from dw_core.checks.series import softened
from dw_core.config.tables import TableSettings
from dw_core.dbt import results as dbt
from dw_core.errors import DwError, UnknownName
from dw_core.lineage.graph import Graph, Node
from dw_core.names import table_id
from dw_core.runtime.catalog import catalog_of, manifest_path
from dw_core.runtime.examine import Examination
from dw_core.runtime.project import Project
from dw_core.runtime.submit import logical_time, submit_all
from dw_core.store import runs
from dw_core.views.report import Report


def import_dbt_results(
    project: Project,
    results: dbt.Artifact,
    *,
    manifest: dbt.Artifact | None = None,
    at: datetime | None = None,
    warnings: Literal["warn", "fail"] | None = None,
) -> list[Report]:
    """Take in the results of dbt's tests or of its source freshness, as if they were checks.

    Args:
        project: From `Project.load`.
        results: A run_results.json or a sources.json, as a path or parsed.
        manifest: Says which table each test is on. The default is the manifest.json beside `results`,
            else the project's.
        at: The logical time, with its zone. The default is when dbt wrote the results.
        warnings: With "fail", a test of severity warn that finds rows is a failure. The default is each
            table's `dbt_warnings`.

    Returns:
        A report for each table that was tested.

    Raises:
        DwError: A file is not one of dbt's, or dbt tested a table that is not known here.
    """
    if warnings not in (None, "warn", "fail"):
        raise DwError(f'warnings is {warnings!r}. Use "warn" or "fail".')
    document = dbt.load(results, "results", "run_results.json or sources.json")
    entries = dbt.entries_that_ran(document)
    if not entries:
        return []
    dbt_manifest = dbt.load(manifest or _manifest_for(project, results), "nodes", "manifest.json")
    moment = logical_time(project, at or dbt.generated_at(document))
    catalog = catalog_of(project)

    by_table: dict[tuple[Node, str], list[Result]] = defaultdict(list)
    for tested in dbt.results_of(entries, dbt_manifest):
        nodes = [_node(catalog.graph, unique_id, dbt_manifest) for unique_id in tested.nodes]
        if nodes:
            by_table[_suspect(catalog.graph, nodes), tested.source].append(tested.result)

    test_names = {entry.get("name") for entry in dbt_manifest["nodes"].values()}
    examinations = []
    with project.store.read() as connection:
        for (node, source), imported in by_table.items():
            settings = catalog.settings.get(node.id) or TableSettings()
            judged = [_graded(result, warnings or settings.dbt_warnings, settings) for result in imported]
            earlier = runs.latest(connection, node.id, source)
            if earlier and earlier.at <= moment:
                judged += _carried_over(earlier, imported, test_names)
            run = Run(node.id, moment, project.now(), tuple(judged), source)
            examinations.append(Examination(run, node.relation, settings))
    return submit_all(project, examinations)


def _suspect(graph: Graph, tested: list[Node]) -> Node:
    """Of the tables that one test compares, the one that is built last."""
    if len({node.id for node in tested}) == 1:
        return tested[0]
    return max(tested, key=lambda node: len(graph.upstream(node.id)))


def _manifest_for(project: Project, results: dbt.Artifact) -> Path:
    if not isinstance(results, Mapping):
        beside = Path(results).with_name("manifest.json")
        if beside.is_file():
            return beside
    if configured := manifest_path(project):
        return configured
    raise DwError("dbt's results need its manifest. Add `dbt: {manifest: target/manifest.json}` to dw.yml.")


def _node(graph: Graph, uid: str, manifest: dbt.Entry) -> Node:
    if node := graph.get(uid):
        return node
    sources = manifest.get("sources") or {}
    entry = manifest["nodes"].get(uid) or sources.get(uid) or {}
    if relation := entry.get("relation_name"):
        return graph.get(relation) or Node(table_id(relation, graph.home), relation=relation)
    raise UnknownName(f"dbt tested {uid}, which is not known here. Point `dbt.manifest` at that dbt project.")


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
