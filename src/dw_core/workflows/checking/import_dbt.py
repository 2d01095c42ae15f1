"""Take in what dbt built and what its tests found, so that both hold and free readers like any check."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from dw_core import progress
from dw_core.dbt import results as dbt
from dw_core.runtime.dbt_runs import Warnings, examine_results
from dw_core.runtime.members.dbt_files import member_of_results
from dw_core.runtime.members.results import shown
from dw_core.runtime.project import Project
from dw_core.runtime.submit import submit_all
from dw_core.views.report import Report


@dataclass(frozen=True)
class Imported:
    """What one of dbt's files told."""

    reports: list[Report]
    built: int = 0
    """How many tables dbt built. That says nothing of their rows, so they have no report."""


def import_dbt_results(
    project: Project,
    results: dbt.Artifact,
    *,
    manifest: dbt.Artifact | None = None,
    at: datetime | None = None,
    warnings: Literal["warn", "fail"] | None = None,
    select: str | None = None,
    exclude: str | None = None,
) -> list[Report]:
    """Take in the results of dbt's builds, tests or source freshness, as if they were checks.

    Readers wait for a table that dbt failed to build, and for a source whose freshness it failed to test,
    until later results show that it has.

    Args:
        project: From `Project.load`.
        results: A run_results.json or a sources.json, as a path or parsed.
        manifest: Says which table each test is on. The default is the manifest.json beside `results`,
            else the project's.
        at: The logical time, with its zone. The default is when dbt wrote the results.
        warnings: With "fail", a test of severity warn that finds rows is a failure. The default is each
            table's `dbt_warnings`.
        select: The `--select` of `dbt source freshness`, which sources.json does not record. By default
            every source that has a `freshness` must be in it.
        exclude: The `--exclude` of that command.

    Returns:
        A report for each table that was tested, and for each that should have been built and was not.

    Raises:
        DwError: A file is not one of dbt's, or dbt tested a table that is not known here.
    """
    return import_file(project, results, manifest, at, warnings, select, exclude).reports


def import_file(
    project: Project,
    results: dbt.Artifact,
    manifest: dbt.Artifact | None,
    at: datetime | None,
    warnings: Warnings,
    select: str | None,
    exclude: str | None,
) -> Imported:
    """As `import_dbt_results`, and also counts the tables that were built."""
    if project.is_whole:
        project, select, exclude = member_of_results(project, results, manifest, select, exclude)
    with progress.step("Importing dbt's results"):
        found = examine_results(project, results, manifest, at, warnings, select, exclude)
        examinations = [*found.of_tests, *found.of_builds]
        reports = submit_all(project, examinations, found.look_up_details) if examinations else []
    return Imported([shown(project, report) for report in reports if report.results], found.built)
