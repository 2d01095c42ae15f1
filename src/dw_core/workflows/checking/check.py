"""Check a table: measure, judge, store, and open an incident if it fails."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from dw_core.checks.results import Window
from dw_core.checks.windows import window_to_check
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
    """Run a table's checks for the logical time `at` (now by default), and act on the outcome.

    `window` counts only for a table that has a `window` column. There, `at` defaults to its end.
    `declared` takes the keys of a `tables` entry in dw.yml, and is laid over the table's entry.
    """
    node = resolve(project, table)
    settings = settings_of(project, node, declared)
    moment = logical_time(project, at, window if settings.window else None)
    window = window_to_check(settings, window, moment, project.config.timezone)
    return submit(project, examine(project, node, moment, window, declared, table))
