"""Tell whoever waits at a gate why. It reads incidents, which a gate itself does not."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from sqlalchemy.engine import Connection

from dw_core.errors import DwError, log_handled
from dw_core.runtime.catalog import policy_for
from dw_core.runtime.members.incidents import as_shown, identify_members
from dw_core.runtime.members.names import locate_id, owner_of
from dw_core.runtime.project import Project
from dw_core.store import holds as stored_holds
from dw_core.store import incidents, runs
from dw_core.store.holds import Hold
from dw_core.views.waiting import Wait, wait_for_incident, wait_for_publication, wait_for_table

MOST_EXPLAINED = 5


def explain_holds(project: Project, holds: Iterable[Hold], *, link: str | None = None) -> str:
    """Say what failed, since when, who must decide and where, for the first few causes of these holds.

    Args:
        project: From `Project.load`.
        holds: Those of a `Clearance`, or from `list_holds`.
        link: The address of an incident's page, with `{incident}` for its id. `alerts.link` in dw.yml comes
            first. With neither, the text gives the command.

    Returns:
        Plain lines for people, to follow the clearance's `message`. Empty if there is nothing to add, or
        if the store does not answer.
    """
    return "\n".join(wait.text for wait in waits_behind(project, holds, link))


def waits_behind(project: Project, holds: Iterable[Hold], link: str | None = None) -> list[Wait]:
    """One for each incident, then one for each table whose build or check broke."""
    first_by_cause: dict[str, Hold] = {}
    for hold in sorted(holds, key=lambda hold: hold.incident is None):
        # For a skipped table, the one that broke tells why. A renamed one's hold has its own remedy.
        if not hold.was_skipped and not stored_holds.is_left_behind(hold):
            first_by_cause.setdefault(hold.incident or hold.table, hold)
    waits = []
    try:
        for hold in list(first_by_cause.values())[:MOST_EXPLAINED]:
            if wait := _wait_for(project, hold, project.config.alerts.link or link):
                waits.append(wait)
    except DwError:  # The gate has its answer, which this must not change.
        log_handled()
    return waits


def _wait_for(project: Project, hold: Hold, link: str | None) -> Wait | None:
    identify_members(project)
    member, table = locate_id(project, hold.table)
    with member.store.read() as connection:
        if hold.incident:
            return wait_for_incident(as_shown(project, incidents.get(connection, hold.incident)), link)
        if not _is_stored(connection, replace(hold, table=table)):
            return None
        if hold.awaits_publication:
            from dw_core.runtime.publishing.ages import kept_back

            waiting = [each for each in kept_back(connection, project.now()) if each.state.table == table]
            return wait_for_publication(hold, waiting[0]) if waiting else None
        since = runs.in_error_since(connection, table)
    return wait_for_table(hold, since, policy_for(*owner_of(member, table)).approvers)


def _is_stored(connection: Connection, hold: Hold) -> bool:
    """False for a gate's own demand for a recent check, which no one can waive."""
    return hold in stored_holds.on(connection, [hold.table])
