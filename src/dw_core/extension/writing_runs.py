"""Let a diagnosis name the run that wrote a source."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from datetime import datetime

from dw_core.incidents.diagnosis import WritingRun
from dw_core.runtime.project import Project


def set_run_finder(project: Project, find_runs: Callable[[str, datetime], Iterable[WritingRun]]) -> None:
    """Say how to look up the runs that wrote a table. Only a diagnosis that has found a load will ask.

    Args:
        project: An open project.
        find_runs: Takes a table's id and a time, and gives the first few runs that reported the table as
            written after that time. What it raises is logged, and fails nothing.
    """
    for each in (project, *project.members.values()):
        each.find_runs = find_runs
