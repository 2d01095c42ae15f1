"""Check a table: measure, judge, store, and open an incident if it fails."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from dw_core import progress
from dw_core.checks.results import Window
from dw_core.errors import DwError, StoreUnreachable
from dw_core.runtime.checking import (
    check_each,
    check_one,
    report_of,
    reports_of,
    tables_asked_for,
    with_one_time,
)
from dw_core.runtime.members.incidents import user_names
from dw_core.runtime.members.names import divide, locate
from dw_core.runtime.members.results import shown
from dw_core.runtime.outbox import alerts_grouped
from dw_core.runtime.project import Project
from dw_core.runtime.submit import logical_time
from dw_core.runtime.unchecked import Asked
from dw_core.views.report import Report


def check(
    project: Project,
    table: str,
    *,
    at: datetime | None = None,
    window: Window | None = None,
    declared: Mapping[str, Any] | None = None,
) -> Report:
    """Run a table's checks, store the results, and open or update its incident.

    Args:
        project: From `Project.load`.
        table: A relation, a dbt name or unique id, or a Dagster asset key.
        at: The logical time, with its zone. The default is the end of `window`, else now.
        window: The rows to check. It counts only for a table that has a `window` column. If its
            `delay` has not passed by `at`, the latest such window that is due is checked instead.
        declared: The keys of a `tables` entry in dw.yml, laid over the table's own entry.

    Returns:
        The results. A warehouse that fails gives the outcome `error`, and does not raise.

    Raises:
        DwError: The name is unknown, a setting is wrong, or the store does not answer. If the table
            is known, its readers wait until a check has run.
    """
    logical_time(project, at, window)  # A mistyped time is refused before anything waits for it.
    member, name = locate(project, table)
    with progress.step(f"Checking {table}"):
        return shown(member, check_one(member, name, Asked([name], (), at, window, declared)))


def check_all(
    project: Project,
    select: str,
    *,
    exclude: str | None = None,
    at: datetime | None = None,
    window: Window | None = None,
    declared: Mapping[str, Any] | None = None,
) -> list[Report]:
    """Check each selected table, parents first, with one alert for them all.

    Args:
        project: From `Project.load`.
        select: A dbt selector, a pattern or a name.
        exclude: The same, for the tables to leave out.
        at: The logical time, as for `check`.
        window: The rows to check, as for `check`.
        declared: The keys of a `tables` entry in dw.yml, laid over each table's own entry.

    Returns:
        A report for each table. One that could not be checked has the outcome `error`.

    Raises:
        DwError: The selector matches nothing, a setting is wrong, or the store does not answer.
    """
    asked = Asked([select], [exclude] if exclude else (), at, window, declared)
    with alerts_grouped(project):
        if project.is_whole:
            asked = with_one_time(project, asked)
            return [report_of(project, asked, *each) for each in _check_in_members(project, asked)]
        return reports_of(project, tables_asked_for(project, asked), asked)


def check_selected(
    project: Project,
    wanted: Sequence[str],
    excluded: Sequence[str],
    at: datetime | None,
    window: Window | None,
) -> Iterator[tuple[str, Report | DwError]]:
    """Check each table that names and selectors stand for. Yields its name, with its report or its error.

    Raises:
        DwError: The tables cannot be picked, or dw.yml has a mistake. Their readers wait.
    """
    asked = Asked(wanted, excluded, at, window)
    if project.is_whole:
        yield from _check_in_members(project, asked)
    else:
        yield from check_each(project, tables_asked_for(project, asked), asked)


def _check_in_members(project: Project, asked: Asked) -> Iterator[tuple[str, Report | DwError]]:
    """A member that cannot check its tables stops no other. If it is the only one, its error is raised."""
    logical_time(project, asked.at, asked.window)
    shares = divide(project, asked.wanted, asked.excluded)
    for share in shares:
        member, named = share.member, user_names(share.member)
        part = replace(asked, wanted=share.wanted, excluded=share.excluded)
        try:
            for table, report in check_each(member, tables_asked_for(member, part), part):
                yield named(table), report if isinstance(report, DwError) else shown(member, report)
        except DwError as error:
            if len(shares) == 1 or isinstance(error, StoreUnreachable):
                raise
            yield " ".join(map(named, share.wanted)), error
