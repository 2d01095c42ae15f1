"""Check a table: measure, judge, store, and open an incident if it fails."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from dw_core.checks.results import Window
from dw_core.errors import DwError
from dw_core.runtime.checking import check_each, check_one, reports_of, tables_asked_for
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
    return check_one(project, table, Asked([table], (), at, window, declared))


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
    yield from check_each(project, tables_asked_for(project, asked), asked)
