"""Store the results of checks, open their incidents, and start what follows."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from dw_core.checks.logical_times import FURTHEST_AHEAD
from dw_core.checks.results import Window, in_utc
from dw_core.checks.windows import due_time, window_to_check
from dw_core.config.tables import TableSettings
from dw_core.errors import DwError
from dw_core.runtime.examine import Examination
from dw_core.runtime.outbox import send_alerts
from dw_core.runtime.project import Project
from dw_core.views.report import Report

if TYPE_CHECKING:
    from dw_core.incidents.incident import Incident
    from dw_core.runtime.react import Reaction


def logical_time(project: Project, at: datetime | None, window: Window | None = None) -> datetime:
    """The time that a run stands for, in UTC: `at`, else the window's end, else now.

    Raises:
        DwError: The time has no zone, or it or the window lies over a year ahead.
    """
    if at is not None and at.utcoffset() is None:
        raise DwError(f"The time {at.isoformat()} has no time zone. Pass an aware datetime.")
    now = project.now()
    for time in at, window and window.end:
        if time and time > now + FURTHEST_AHEAD:
            raise DwError(
                f"{time.date()} is over a year ahead, so nothing was checked or stored. "
                f"Correct the date, or the clock if today is not {now.date()}."
            )
    return in_utc(at or (window.end if window else now))


def time_and_window(
    project: Project, settings: TableSettings, at: datetime | None, window: Window | None
) -> tuple[datetime, Window | None]:
    """The logical time of a table's check, and the window that it reads."""
    timezone = project.config.timezone
    if at is None and window and settings.window:  # A window with no time of its own is read as given.
        return logical_time(project, due_time(settings, window, project.now(), timezone)), window
    moment = logical_time(project, at)
    return moment, window_to_check(settings, window, moment, timezone)


def submit(project: Project, examination: Examination) -> Report:
    """`submit_all` for one run."""
    return submit_all(project, [examination])[0]


def submit_all(
    project: Project,
    examinations: Sequence[Examination],
    look_up_details: Callable[[], Mapping[str, str]] = dict,
) -> list[Report]:
    """Commit results and their holds, and only then look for details and causes, and tell people.

    `look_up_details` gives a better `detail` for some results, by their key.
    """
    # A check has loaded these by now: see `preload`.
    from dw_core.runtime.builds.remember import remember_good_builds
    from dw_core.runtime.react import Reaction

    reactions = [Reaction(project, examination) for examination in examinations]
    with project.store.write() as connection:
        incidents = [reaction.apply(connection) for reaction in reactions]
    if details := look_up_details():
        for reaction in reactions:
            reaction.add_details(details)

    latest_by_id = {incident.id: incident for incident in incidents if incident}
    for incident in latest_by_id.values():
        if not incident.closed and incident.diagnosis is None:
            from dw_core.runtime.repair.investigate import investigate

            investigate(project, incident.id)
    send_alerts(project)
    remember_good_builds(project, [examination.run for examination in examinations])
    return [_report(reaction, incident) for reaction, incident in zip(reactions, incidents, strict=True)]


def _report(reaction: Reaction, incident: Incident | None) -> Report:
    run = reaction.run
    return Report(
        table=run.table,
        at=run.at,
        outcome=run.outcome,
        results=run.results,
        incident=incident.id if incident and not incident.closed else None,
        enforced=reaction.policy.autonomy.holds,
        retryable=reaction.examination.retryable,
        window=run.window,
        holding=incident is not None and incident.holding and not incident.closed,
    )
