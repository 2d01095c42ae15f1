"""Check a table: measure, judge, store, and open an incident if it fails."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from dw_core.checks.results import Window
from dw_core.checks.windows import due_time, window_to_check
from dw_core.runtime.catalog import resolve
from dw_core.runtime.examine import examine, settings_of
from dw_core.runtime.project import Project
from dw_core.runtime.submit import logical_time, submit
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
        DwError: The name is unknown, a setting is wrong, or the store does not answer.
    """
    node = resolve(project, table)
    settings = settings_of(project, node, declared)
    timezone = project.config.timezone
    if at is None and window and settings.window:  # A window with no time of its own is read as given.
        moment = logical_time(project, due_time(settings, window, project.now(), timezone))
    else:
        moment = logical_time(project, at)
        window = window_to_check(settings, window, moment, timezone)
    examination = examine(project, node, moment, window, declared, asked_as=table)
    return submit(project, examination)
