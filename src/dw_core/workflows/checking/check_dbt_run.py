"""After `dbt build`, however it ended: take in its results, and check the tables that it built."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from dw_core import progress
from dw_core.checks.results import Window
from dw_core.dbt import results as dbt
from dw_core.dbt.builds import builds_in, is_buildable
from dw_core.errors import DwError, StoreUnreachable, WrongTarget
from dw_core.lineage.graph import Node
from dw_core.runtime.catalog import catalog_of, last_known_catalog, manifest_path
from dw_core.runtime.checking import reports_of, tables_asked_for
from dw_core.runtime.dbt_invocations import Invocation, read_results, remember_results, shows_failure
from dw_core.runtime.dbt_runs import examine_results, examine_unreported, manifest_for
from dw_core.runtime.examine import Examination
from dw_core.runtime.ledger import list_incidents
from dw_core.runtime.members.dbt_files import member_of_run
from dw_core.runtime.members.results import shown
from dw_core.runtime.outbox import alerts_grouped
from dw_core.runtime.project import Project
from dw_core.runtime.selection import last_known_tables
from dw_core.runtime.submit import logical_time, submit_all
from dw_core.runtime.unchecked import Asked
from dw_core.views.report import Report


def check_dbt_run(
    project: Project,
    select: str,
    *,
    exclude: str | None = None,
    results: str | os.PathLike[str] | None = None,
    dbt_failed: bool = False,
    since: datetime | None = None,
    run_id: str | None = None,
    at: datetime | None = None,
    window: Window | None = None,
    declared: Mapping[str, Any] | None = None,
) -> list[Report]:
    """Take in all the results of a dbt command that has just ended, and check the selected tables it built.

    Call it whether or not dbt failed. A selected table that dbt never builds, such as a source, is always
    checked. One alert tells of it all.

    Args:
        project: From `Project.load`.
        select: The tables to check: a selector, a pattern or a name.
        exclude: The same, for those to leave out.
        results: The path of run_results.json. The default is beside the project's manifest.
        dbt_failed: Whether the command ended with an error.
        since: A time before dbt started, with its zone. Older results are an earlier run's. Without it,
            results count only if they are newer than the last that were taken in.
        run_id: The caller's run, which may take the same results again when it is retried.
        at: The logical time, as for `check`.
        window: The rows to check, as for `check`.
        declared: The keys of a `tables` entry in dw.yml, laid over each table's own entry.

    Returns:
        A report for each table that dbt tested or failed to build, then one for each that was checked.

    Raises:
        DwError: dbt left no results of this command, in which case the readers of the selected tables wait
            until they are built. Or the selection or a setting is wrong, or the store does not answer.
    """
    if since is not None and (not isinstance(since, datetime) or since.utcoffset() is None):
        raise DwError(f"since is {since}, which is no time with a zone. Pass an aware datetime.")
    moment = logical_time(project, at, window)
    if project.is_whole:
        project, select, exclude = member_of_run(project, select, exclude, results)
    asked = Asked([select], [exclude] if exclude else (), at if window else moment, window, declared)
    selection = " less ".join([*asked.wanted, *asked.excluded])
    invocation = Invocation(_results_path(project, results), selection, since, run_id, dbt_failed)

    with alerts_grouped(project), progress.step("Importing dbt's results"):
        try:
            document = read_results(project, invocation)
            manifest = manifest_for(project, invocation.results)
            found = examine_results(project, document, manifest, moment, is_newest=True)
        except (StoreUnreachable, WrongTarget):
            raise
        except DwError as error:
            _hold_unreported(project, asked, invocation, ())
            raise DwError(
                f"There are no results of this dbt run to go by, so nothing was checked. {error}"
            ) from None

        findings = [*found.of_tests, *(each for each in found.of_builds if each.run.results)]
        reports = submit_all(project, findings, found.look_up_details) if findings else []
        if dbt_failed and not shows_failure(document):  # A later command died, as in `dbt seed && dbt build`.
            reported = [build.unique_id for build in builds_in(document)]
            reports += _hold_unreported(project, asked, invocation, reported)
        tables = _to_check(project, tables_asked_for(project, asked), document)
        reports += reports_of(project, tables, asked)
        # Last, so that whoever waited for a table's build does not read it before it has been checked.
        _submit(project, [each for each in found.of_builds if not each.run.results])
        remember_results(project, invocation, document)
    return [shown(project, report) for report in reports]


def _results_path(project: Project, given: str | os.PathLike[str] | None) -> Path:
    manifest = manifest_path(project)
    if manifest is None:
        raise DwError(
            "dbt's results need its manifest. Add `dbt: {manifest: target/manifest.json}` to dw.yml."
        )
    return Path(given) if given else manifest.with_name("run_results.json")


def _submit(project: Project, examinations: list[Examination]) -> list[Report]:
    return submit_all(project, examinations) if examinations else []


def _to_check(project: Project, selected: list[str], document: dbt.Entry) -> list[str]:
    """Those that dbt built or never builds. After `dbt test`, which tells of no build, all of them."""
    if (document.get("args") or {}).get("which") == "test":
        return selected
    graph = catalog_of(project).graph
    built = {build.unique_id for build in builds_in(document) if build.succeeded}
    tables = []
    for name in selected:
        node = graph.get(name)
        if node is None or not is_buildable(node.unique_id) or node.unique_id in built:
            tables.append(name)
    return tables


def _hold_unreported(
    project: Project, asked: Asked, invocation: Invocation, reported: Collection[str]
) -> list[Report]:
    """Make readers wait for the selected tables that dbt was to build, other than the `reported` ones."""
    rebuilt = _tables_of_rebuild(project, invocation.run_id)
    with last_known_catalog(project) as catalog:  # dbt may have died while it wrote the manifest.
        nodes: list[Node] = []
        for table in last_known_tables(project, asked.wanted, asked.excluded):
            node = catalog.graph.nodes[table]
            is_dbts = is_buildable(node.unique_id) or catalog.outline is None
            if is_dbts and node.unique_id not in reported and (not rebuilt or table in rebuilt):
                nodes.append(node)
        return _submit(project, examine_unreported(project, nodes, invocation.since))


def _tables_of_rebuild(project: Project, run_id: str | None) -> tuple[str, ...]:
    """What the run was to build, if it is a rebuild. No later attempt would end a wait for other tables."""
    for incident in list_incidents(project) if run_id else ():
        if incident.active_rebuild and incident.active_rebuild.run_id == run_id:
            return incident.active_rebuild.tables
    return ()
