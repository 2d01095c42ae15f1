"""Set dw-gate up, give it a good history, and check a build, all through its public interfaces."""

import contextlib
import io
import json
import shutil
import sys
from datetime import timedelta
from pathlib import Path
from typing import Any
from unittest import mock

import yaml

import dw_core
from dw_core.cli import main as dw_main

from . import artifacts, working_copy
from .builds import Builds
from .definitions import FAULT_DAY, GOOD_DAYS, BenchmarkError

DW_FILES = ("dw.yml", ".dw")
Incident = dict[str, Any]


def learn_history(builds: Builds, reuse: bool) -> list[str]:
    """Check each good day, and save the store. Gives the false holds, which are accepted as a user would."""
    history = _history(builds)
    notes = history.with_suffix(".json")
    if reuse and history.exists():
        return json.loads(notes.read_text())

    good_days = [builds.good_day(day) for day in range(GOOD_DAYS)]
    shutil.rmtree(history, ignore_errors=True)
    working_copy.restore(good_days[0], builds.live)
    _set_up(builds)
    false_holds = []
    for day, saved in enumerate(good_days):
        working_copy.restore(saved, builds.live, keep=DW_FILES)
        with _open_project(builds, day) as project:
            for failure in _check(project, builds, day):
                false_holds.append(f"day {day}: {failure}")
            for incident in dw_core.list_incidents(project):
                dw_core.decide(
                    project, incident.id, "accept", dw_core.Person("analyst"), reason="It is good."
                )

    notes.write_text(json.dumps(false_holds))
    shutil.copytree(builds.live / ".dw", history / ".dw")
    shutil.copy(builds.live / "dw.yml", history)
    return false_holds


def check_fault_day(builds: Builds, saved: Path) -> tuple[list[Incident], list[str]]:
    """Check a build on top of the good history. Gives the open incidents, and each failure in words."""
    working_copy.restore(saved, builds.live)
    shutil.copytree(_history(builds), builds.live, dirs_exist_ok=True)
    with _open_project(builds, FAULT_DAY) as project:
        failures = _check(project, builds, FAULT_DAY)
    printed = _dw(builds.live, "incidents", "--json")
    return json.loads(printed)["incidents"], failures


def _history(builds: Builds) -> Path:
    return builds.cache / "history"


def _set_up(builds: Builds) -> None:
    _dw(builds.live, "init", "--profiles-dir", ".")
    path = builds.live / "dw.yml"
    settings = yaml.safe_load(path.read_text())
    settings["tables"] = (settings.get("tables") or {}) | builds.scenario.project.checks
    path.write_text(yaml.safe_dump(settings, sort_keys=False))


def _open_project(builds: Builds, day: int) -> dw_core.Project:
    now = builds.scenario.build_time(day) + timedelta(minutes=5)
    return dw_core.Project.load(builds.live / "dw.yml", clock=lambda: now)


def _check(project: dw_core.Project, builds: Builds, day: int) -> list[str]:
    artifacts.move_to(builds.live, builds.scenario.build_time(day))
    reports = dw_core.import_dbt_results(project, builds.live / artifacts.BUILD_RESULTS)
    reports += dw_core.check_dbt_run(project, builds.scenario.project.marts)
    failures = []
    for report in reports:
        for result in report.results:
            if result.outcome in (dw_core.Outcome.FAIL, dw_core.Outcome.ERROR):
                failures.append(f"{result.outcome.value} {report.table}: {dw_core.describe(result)}")
    return failures


def _dw(folder: Path, *arguments: str) -> str:
    """Run a `dw` command in this process, and give what it printed."""
    printed = io.StringIO()
    command = mock.patch.object(sys, "argv", ["dw", *arguments])
    with contextlib.chdir(folder), contextlib.redirect_stdout(printed), command:
        try:
            status = dw_main()
        except SystemExit as stop:
            status = stop.code
    if status:
        raise BenchmarkError(f"dw {arguments[0]} exited with {status} in {folder}. {printed.getvalue()}")
    return printed.getvalue()
