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
    """Import a run_results.json or a sources.json, as a path or parsed. Returns a report for each table.

    `manifest` says which table each test is on; the default is the one beside `results`, else the project's.
    `at` defaults to when dbt wrote the results. With `warnings="fail"`, a test of severity warn that finds
    rows is a failure; the default is each table's `dbt_warnings`.
    """
    if warnings not in (None, "warn", "fail"):
        raise DwError(f'warnings is {warnings!r}. Use "warn" or "fail".')
    document = dbt.load(results, "results", "run_results.json or sources.json")
    entries = dbt.entries_that_ran(document)
    if not entries:
        return []
    nodes = dbt.load(manifest or _manifest_for(project, results), "nodes", "manifest.json")
    moment, catalog = logical_time(project, at or dbt.generated_at(document)), catalog_of(project)

    found: dict[tuple[Node, str], list[Result]] = defaultdict(list)
    for finding in dbt.findings(entries, nodes):
        if tested := {node.id: node for node in (_node(catalog.graph, uid, nodes) for uid in finding.nodes)}:
            # Of the tables that one test compares, the one built last is the suspect.
            suspect = tested[max(tested, key=lambda t: len(tested) > 1 and len(catalog.graph.upstream(t)))]
            found[suspect, finding.source].append(finding.result)

    examinations, existing = [], {entry.get("name") for entry in nodes["nodes"].values()}
    with project.store.read() as connection:
        for (node, source), fresh in found.items():
            settings = catalog.settings.get(node.id) or TableSettings()
            judged = [_graded(result, warnings or settings.dbt_warnings, settings) for result in fresh]
            earlier = runs.latest(connection, node.id, source)
            standing = _left_out(earlier, fresh, existing) if earlier and earlier.at <= moment else ()
            run = Run(node.id, moment, project.now(), (*judged, *standing), source)
            examinations.append(Examination(run, node.relation, settings))
    return submit_all(project, examinations)


def _manifest_for(project: Project, results: dbt.Artifact) -> Path:
    if not isinstance(results, Mapping) and (beside := Path(results).with_name("manifest.json")).is_file():
        return beside
    if configured := manifest_path(project):
        return configured
    raise DwError("dbt's results need its manifest. Add `dbt: {manifest: target/manifest.json}` to dw.yml.")


def _node(graph: Graph, uid: str, manifest: dbt.Entry) -> Node:
    if node := graph.get(uid):
        return node
    entry = manifest["nodes"].get(uid) or (manifest.get("sources") or {}).get(uid) or {}
    if relation := entry.get("relation_name"):
        return graph.get(relation) or Node(table_id(relation, graph.home), relation=relation)
    raise UnknownName(f"dbt tested {uid}, which is not known here. Point `dbt.manifest` at that dbt project.")


def _graded(result: Result, warnings: str, settings: TableSettings) -> Result:
    if result.outcome is Outcome.WARN and warnings == "fail" and result.check == "dbt_test":
        result = replace(result, outcome=Outcome.FAIL)
    return softened(result, settings.severity)


def _left_out(earlier: Run, fresh: list[Result], existing: set[str]) -> Iterator[Result]:
    """dbt often runs a selection, which neither erases another test's proof nor stands in for one that broke.

    A failure needs no carrying: its incident remembers it.
    """
    ran = {result.key for result in fresh}
    for result in (r for r in earlier.results if r.key not in ran and r.name in existing):
        if result.outcome is Outcome.PASS:
            yield replace(result, detail="from an earlier dbt run")
        elif result.outcome is Outcome.ERROR:
            yield replace(result, detail="dbt could not run it earlier; run it again, or remove it")
