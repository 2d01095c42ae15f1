"""Check a table: measure, judge, store, and open an incident if it fails."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from dw_core.checks.results import Window
from dw_core.errors import AmbiguousName, ConfigError, DwError, UnknownName
from dw_core.runtime.catalog import resolve
from dw_core.runtime.examine import examine, settings_of
from dw_core.runtime.project import Project
from dw_core.runtime.renames.follow import follow_renames, warn_if_in_doubt
from dw_core.runtime.selection import remember_selection, select_tables
from dw_core.runtime.submit import logical_time, submit, time_and_window
from dw_core.runtime.unchecked import Asked, hold_unchecked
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
    try:
        follow_renames(project)
        node = resolve(project, table)
        warn_if_in_doubt(project, node.id)
        remember_selection(project, [table], (), [node.id])
        moment, checked = time_and_window(project, settings_of(project, node, declared), at, window)
        examination = examine(project, node, moment, checked, declared, asked_as=table)
    except (UnknownName, AmbiguousName):
        raise
    except DwError as error:
        hold_unchecked(project, Asked([table], (), at, window, declared), error)
        raise
    return submit(project, examination)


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
    logical_time(project, at, window)
    try:
        tables = select_tables(project, wanted, excluded)
    except DwError as error:
        hold_unchecked(project, Asked(wanted, excluded, at, window), error)
        raise
    remember_selection(project, wanted, excluded, tables)
    for position, table in enumerate(tables, start=1):
        try:
            yield table, check(project, table, at=at, window=window)
        except ConfigError as error:
            hold_unchecked(project, Asked(tables[position:], (), at, window), error)
            raise
        except DwError as error:
            yield table, error
