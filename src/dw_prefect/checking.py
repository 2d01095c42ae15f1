"""The tasks that check tables: by themselves, after dbt, and in order to publish them."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, timezone
from typing import Any

from prefect import get_run_logger

import dw_core
from dw_core import extension
from dw_prefect.artifacts import show_reports
from dw_prefect.flow_runs import Caller, ConfigPath
from dw_prefect.fresh_task import fresh_task

MOST_PROBLEMS = 10


@fresh_task
def dw_check(
    table: str,
    *,
    exclude: str | None = None,
    at: datetime | None = None,
    window: dw_core.Window | None = None,
    checks: Mapping[str, Any] | None = None,
    config: ConfigPath = None,
) -> list[dw_core.Report]:
    """Check tables, and open an incident that holds their readers if the data is bad.

    Args:
        table: A name, a dbt selector or a pattern.
        exclude: The same, for tables to leave out.
        at: The logical time. The default is the end of `window`, else the time that the run was due.
            In a rebuild it is that of the failure.
        window: The rows to check. In a rebuild the default is the latest window that failed.
        checks: The keys of a `tables` entry in dw.yml, laid over each table's entry.
        config: The path of dw.yml. The default is DW_CONFIG, else ./dw.yml.

    Returns:
        A report for each table.

    Raises:
        DwError: A table is held, or could not be checked.
    """
    _require_text(table)
    with dw_core.Project.load(config) as project:
        caller = Caller(project)
        at, window = caller.period(at, window)
        if exclude or extension.is_selection(project, table):
            reports = dw_core.check_all(
                project, table, exclude=exclude, at=at, window=window, declared=checks
            )
        else:
            reports = [dw_core.check(project, table, at=at, window=window, declared=checks)]
        show_reports(project, f"check {table}", reports)
        _require_good(caller, reports)
    return reports


@contextmanager
def dw_dbt(
    select: str,
    *,
    exclude: str | None = None,
    results: str | os.PathLike[str] | None = None,
    publish: bool = False,
    at: datetime | None = None,
    window: dw_core.Window | None = None,
    checks: Mapping[str, Any] | None = None,
    config: ConfigPath = None,
) -> Iterator[None]:
    """Run dbt inside this block. However it ends, a task then takes in dbt's results and checks its tables.

    Args:
        select: The tables to check when dbt has built them: a dbt selector, a pattern or a name.
        exclude: The same, for tables to leave out.
        results: The path of run_results.json. The default is beside `dbt.manifest`.
        publish: Also publish those of the selected tables that have a candidate, as `dw_publish` does.
        at: The logical time, as for `dw_check`.
        window: The rows to check, as for `dw_check`.
        checks: The keys of a `tables` entry in dw.yml, laid over each table's entry.
        config: The path of dw.yml. The default is DW_CONFIG, else ./dw.yml.

    Raises:
        DwError: A table is held or could not be checked, or dbt left no results. The block's own error
            comes first.
    """
    _require_text(select)
    since = datetime.now(timezone.utc)
    # Before dbt runs, so that no outage of Prefect's can keep its build from being checked.
    with dw_core.Project.load(config) as project:
        caller = Caller(project)

    @fresh_task
    def dw_dbt(dbt_failed: bool) -> list[dw_core.Report]:
        with dw_core.Project.load(config) as project:
            caller.project = project  # This one has the manifest that dbt has just written.
            moment, rows = caller.period(at, window)
            asked: dict[str, Any] = {"exclude": exclude, "at": moment, "window": rows, "declared": checks}
            asked["run_id"] = caller.run_id
            reports = dw_core.check_dbt_run(
                project, select, results=results, dbt_failed=dbt_failed, since=since, **asked
            )
            if not reports:
                get_run_logger().warning("dbt built none of %s, so nothing was checked.", select)
            show_reports(project, f"dbt {select}", reports)
            # A held build is offered too, or nothing would be published when its hold ends.
            if publish and (not dbt_failed or _is_held(caller, select, exclude, rows)):
                _require_published(caller, dw_core.publish(project, select, **asked), reports)
            _require_good(caller, reports)
        return reports

    try:
        yield
    except BaseException:  # A run that is cancelled leaves a broken build too.
        dw_dbt(True, return_state=True)
        raise
    dw_dbt(False)


@fresh_task
def dw_publish(
    table: str | Sequence[str],
    *,
    exclude: str | None = None,
    at: datetime | None = None,
    window: dw_core.Window | None = None,
    checks: Mapping[str, Any] | None = None,
    config: ConfigPath = None,
) -> dw_core.Publication:
    """Check the tables' candidates, and replace the published rows of all of them or of none.

    Args:
        table: A name, a dbt selector or a pattern, or a list of those.
        exclude: A name, a selector or a pattern, for tables to leave out.
        at: The logical time, as for `dw_check`.
        window: The rows to check and to publish, as for `dw_check`.
        checks: The keys of a `tables` entry in dw.yml, laid over each table's entry.
        config: The path of dw.yml. The default is DW_CONFIG, else ./dw.yml.

    Raises:
        DwError: They were not published. What a hold keeps back, `dw_repair` publishes when it ends.
    """
    names = table if isinstance(table, list | tuple) else [table]
    for name in names:
        _require_text(name)
    with dw_core.Project.load(config) as project:
        caller = Caller(project)
        at, window = caller.period(at, window)
        publication = dw_core.publish(
            project, *names, exclude=exclude, at=at, window=window, declared=checks, run_id=caller.run_id
        )
        show_reports(project, f"publish {' '.join(names)}", publication.reports, publication)
        _require_published(caller, publication, publication.reports)
    return publication


def _require_text(name: object) -> None:
    if not isinstance(name, str):
        raise dw_core.DwError(f'{name!r} is no name or selector. Give one text, such as "tag:daily orders".')


def _is_held(caller: Caller, select: str, exclude: str | None, window: dw_core.Window | None) -> bool:
    clearance = dw_core.gate(caller.project, select, exclude=exclude, window=window, run_id=caller.run_id)
    return not all(hold.awaits_publication for hold in clearance.holds)


def _is_bad(report: dw_core.Report) -> bool:
    """At L0 and L1 bad data must stop nothing. A check that could not run is never a pass."""
    if report.outcome is dw_core.Outcome.FAIL:
        return report.enforced
    return report.outcome is dw_core.Outcome.ERROR


def _require_good(caller: Caller, reports: Sequence[dw_core.Report]) -> None:
    """Fail for bad data, and for a hold that outlasts it. That must not fail a rebuild, which ends holds."""
    stopping = [report for report in reports if _is_bad(report) or (report.holding and not caller.rebuild)]
    if not stopping:
        return
    lines = []
    for report in stopping[:MOST_PROBLEMS]:
        lines += report.summary.splitlines()
        if not _is_bad(report):
            lines.append(f"It is held until {report.incident} ends. See `dw show {report.incident}`.")
    if len(stopping) > MOST_PROBLEMS:
        lines.append(f"The log has {len(stopping) - MOST_PROBLEMS} more.")
    if any(report.retryable for report in stopping):
        raise dw_core.Unreachable(*lines)
    raise dw_core.Refused(*lines)


def _require_published(
    caller: Caller, publication: dw_core.Publication, reports: Sequence[dw_core.Report]
) -> None:
    lines = publication.summary.splitlines()
    if publication.status == "published":
        get_run_logger().info("%s", publication.summary)
        return
    if publication.retryable:
        raise dw_core.Unreachable(*lines)
    if publication.status == "kept_back" and not any(map(_is_bad, (*reports, *publication.reports))):
        caller.give_way("Its build is published when the hold ends.")
    raise dw_core.Refused(*lines)
