"""Check one table or a selection. A check that cannot start makes its readers wait."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from dw_core import progress
from dw_core.checks.results import Outcome, Result
from dw_core.errors import AmbiguousName, ConfigError, DwError, UnknownName, Unreachable
from dw_core.runtime.catalog import resolve
from dw_core.runtime.examine import examine, settings_of
from dw_core.runtime.members.names import owner_of
from dw_core.runtime.project import Project
from dw_core.runtime.renames.follow import follow_renames, warn_if_in_doubt
from dw_core.runtime.selection import remember_selection, select_tables
from dw_core.runtime.submit import logical_time, submit, time_and_window
from dw_core.runtime.unchecked import Asked, hold_unchecked
from dw_core.views.report import Report


def check_one(project: Project, table: str, asked: Asked) -> Report:
    """Check one of the tables that were asked for, and store the results."""
    try:
        follow_renames(project)
        node = resolve(project, table)
        owner = owner_of(project, node.id)[0]
        if owner is not project:  # Another dbt project builds it, and has its settings.
            project = owner
            follow_renames(project)
            node = resolve(project, node.id)
        warn_if_in_doubt(project, node.id)
        remember_selection(project, [table], (), [node.id])
        settings = settings_of(project, node, asked.declared)
        moment, window = time_and_window(project, settings, asked.at, asked.window)
        examination = examine(project, node, moment, window, asked.declared, asked_as=table)
    except (UnknownName, AmbiguousName):
        raise
    except DwError as error:
        hold_unchecked(project, replace(asked, wanted=[table], excluded=()), error)
        raise
    return submit(project, examination)


def tables_asked_for(project: Project, asked: Asked) -> list[str]:
    """The tables that the names and selectors stand for, parents first.

    Raises:
        DwError: They cannot be picked. The readers of those that are known wait.
    """
    logical_time(project, asked.at, asked.window)  # A mistyped time is refused before anything waits for it.
    try:
        tables = select_tables(project, asked.wanted, asked.excluded)
    except DwError as error:
        hold_unchecked(project, asked, error)
        raise
    remember_selection(project, asked.wanted, asked.excluded, tables)
    return tables


def check_each(
    project: Project, tables: Sequence[str], asked: Asked
) -> Iterator[tuple[str, Report | DwError]]:
    """Check the tables in turn. Yields each name, with its report or its error.

    Raises:
        ConfigError: dw.yml has a mistake. The readers of the tables that are left wait.
    """
    with progress.step("Checking", len(tables)) as checking:
        for position, table in enumerate(checking.each(tables), start=1):
            try:
                yield table, check_one(project, table, asked)
            except ConfigError as error:
                hold_unchecked(project, replace(asked, wanted=tables[position:], excluded=()), error)
                raise
            except DwError as error:
                yield table, error


def reports_of(project: Project, tables: Sequence[str], asked: Asked) -> list[Report]:
    """As `check_each`, with a report of the outcome `error` in place of each error."""
    asked = with_one_time(project, asked)
    return [report_of(project, asked, table, report) for table, report in check_each(project, tables, asked)]


def with_one_time(project: Project, asked: Asked) -> Asked:
    """The same, with one logical time for all the tables."""
    return replace(asked, at=project.now()) if asked.at is None and asked.window is None else asked


def report_of(project: Project, asked: Asked, table: str, outcome: Report | DwError) -> Report:
    """A table's report, or one of the outcome `error` for what kept it from being checked."""
    if isinstance(outcome, Report):
        return outcome
    result = Result("row_count", Outcome.ERROR, detail=str(outcome))
    at = logical_time(project, asked.at, asked.window)
    return Report(table, at, Outcome.ERROR, (result,), retryable=isinstance(outcome, Unreachable))
