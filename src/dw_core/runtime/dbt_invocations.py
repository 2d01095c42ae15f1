"""Whether a run_results.json is that of the dbt command that has just ended.

dbt leaves the last file in place when it dies early, and that file tells of another build.
"""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from dw_core.dbt import results as dbt
from dw_core.errors import DwError
from dw_core.runtime.project import Project
from dw_core.store.named_values import DBT_RESULTS_TAKEN
from dw_core.words import moment

MOST_REMEMBERED = 100
_BUILDING_OR_TESTING = ("build", "run", "test", "seed", "snapshot", "retry")
_FAILED = ("error", "fail", "partial success", "runtime error")


@dataclass(frozen=True)
class Invocation:
    """What the caller knows of the dbt command, apart from its results."""

    results: Path
    selection: str
    """What the caller checks. Callers with other selections may each take the same results."""
    since: datetime | None = None
    run_id: str | None = None
    failed: bool = False

    @property
    def key(self) -> str:
        return hashlib.sha256(repr(self.selection).encode()).hexdigest()[:16]


def read_results(project: Project, invocation: Invocation) -> dbt.Entry:
    """The invocation's own results.

    Raises:
        DwError: The file is missing or broken, or may be that of another command.
    """
    path = invocation.results
    document = dbt.load(path, "results", "run_results.json")
    written_at = dbt.generated_at(document)
    if written_at is None or dbt.is_freshness(document):
        raise DwError(f"{path} is not a run_results.json as dbt writes it. Name that of `dbt build`.")
    arguments = document.get("args") or {}
    command = arguments.get("which") or "build"
    if command not in _BUILDING_OR_TESTING or arguments.get("empty") or arguments.get("sample"):
        raise DwError(
            f"{path} is that of a command that builds no real table (`{command}`). "
            "Run that one after the check, or with another --target-path."
        )
    if reason := _why_stale(project, invocation, written_at, shows_failure(document)):
        raise DwError(
            f"{path} was written at {moment(written_at)}, {reason}. See dbt's log, and run it again."
        )
    return document


def shows_failure(document: dbt.Entry) -> bool:
    """Whether anything in the results would have made dbt fail."""
    return any(entry.get("status") in _FAILED for entry in dbt.entries_of(document))


def remember_results(project: Project, invocation: Invocation, document: dbt.Entry) -> None:
    """Store that these results were taken in, and by which run."""
    with project.store.write() as connection:
        taken = DBT_RESULTS_TAKEN.get(connection, invocation.key) or {}
        taken[invocation.run_id or ""] = dbt.generated_at(document) or project.now()
        newest = sorted(taken.items(), key=lambda item: item[1])[-MOST_REMEMBERED:]
        DBT_RESULTS_TAKEN.put(connection, dict(newest), invocation.key)


def _why_stale(
    project: Project, invocation: Invocation, written_at: datetime, has_failure: bool
) -> str | None:
    with project.store.read() as connection:
        taken = DBT_RESULTS_TAKEN.get(connection, invocation.key) or {}
    is_of_this_run = invocation.since is not None and written_at >= invocation.since
    if invocation.failed and not has_failure and (not is_of_this_run or written_at in taken.values()):
        return "and shows no failure although dbt failed, so it is an earlier command's"
    if is_of_this_run:
        return None
    # An orchestrator may give a run a new start when only its check is repeated.
    if invocation.run_id and invocation.run_id in taken and written_at >= taken[invocation.run_id]:
        return None
    if invocation.since:
        return f"before this run began at {moment(invocation.since)}"
    if taken and written_at <= max(taken.values()):
        return "and is no newer than the results that were last taken in"
    return None
