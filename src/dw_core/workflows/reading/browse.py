"""What the pages show. Only the store is read, so a web server needs no warehouse and no manifest."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timezone

from sqlalchemy.engine import Connection

from dw_core.checks.results import OWN_CHECKS, Outcome, Run, Series
from dw_core.errors import UnknownName, did_you_mean
from dw_core.incidents.incident import Incident
from dw_core.incidents.planned_changes import PlannedChange
from dw_core.runtime.autonomy import stop_notice
from dw_core.runtime.ledger import refreshed
from dw_core.runtime.members.incidents import as_shown, identify_members, stored_members, user_names
from dw_core.runtime.members.names import locate_id
from dw_core.runtime.members.results import shown_change
from dw_core.runtime.project import Project
from dw_core.store import audit, incidents, observations, planned_changes, runs, tables
from dw_core.store.named_values import TABLE_LAYOUT
from dw_core.views.failed_points import FailedPoints
from dw_core.views.receipts.compose import compose
from dw_core.views.receipts.document import Receipt
from dw_core.views.series import SeriesChart, series_label

MOST_INCIDENTS = 200
_FOR_EVER = datetime(9999, 1, 1, tzinfo=timezone.utc)
_TROUBLE = {Outcome.FAIL: 0, Outcome.WARN: 1}
_CHECKS = {"row_count": 0, "metric": 1}


def look_at(project: Project, incident: str) -> tuple[Incident, Receipt]:
    """Read an incident and what its receipt would say, from one snapshot. No receipt is issued."""
    identify_members(project)
    with project.store.read() as connection:
        found = as_shown(project, refreshed(project, incidents.get(connection, incident)))
        events, head = audit.read(connection, incident=found.id), audit.head(connection)
    return found, compose(found, events, head, project.now())


def why_stopped(project: Project) -> str | None:
    """Who stopped rebuilds and why, while they are stopped."""
    with project.store.read() as connection:
        return stop_notice(connection)


def changes_ahead(project: Project) -> tuple[PlannedChange, ...]:
    """The planned changes that are in force or still to come."""
    changes = {}
    for member in stored_members(project):
        with member.store.read() as connection:
            for change in planned_changes.unfinished(connection, project.now()):
                changes[change.number] = shown_change(member, change)
    return tuple(changes.values())


def known_tables(project: Project) -> list[str]:
    """The id of every table that the store has seen."""
    known: set[str] = set()
    for member in stored_members(project):
        with member.store.read() as connection:
            known.update(map(user_names(member), tables.relations(connection)))
    return sorted(known)


def latest_runs(project: Project, names: Sequence[str]) -> dict[str, Run | None]:
    """The latest run of dw-gate's own checks on each table."""
    identify_members(project)
    latest = {}
    with project.store.read() as connection:
        for name in names:
            member, table = locate_id(project, name)
            with member.store.standing_in(connection):
                latest[name] = runs.latest(connection, table, OWN_CHECKS)
    return latest


def series_of(project: Project, table: str) -> list[Series]:
    """A table's series: those of wrong values, then the current ones, those in trouble first."""
    project, table = locate_id(project, table)
    with project.store.read() as connection:
        if "\0" in table or tables.number_of(connection, table) is None:
            raise UnknownName(f'No history of "{table}".{did_you_mean(table, tables.relations(connection))}')
        found = observations.points(connection, table, None, _FOR_EVER, 1)
        value_series = _failed_points(connection, table).value_series
    last = {series: points[-1] for series, points in found.items() if points}

    def rank(series: Series) -> tuple[float, int, int, str]:
        point = last[series]
        trouble, kind = _TROUBLE.get(point.outcome, 2), _CHECKS.get(series.check, 2)
        return -point.at.timestamp(), trouble, kind, series_label(series)

    return [*value_series, *sorted(last, key=rank)]


def histories(project: Project, table: str, keys: Sequence[Series], length: int) -> list[SeriesChart]:
    """The last `length` points of some of a table's series, with the failures that repairs have replaced."""
    project, table = locate_id(project, table)
    with project.store.read() as connection:
        found = observations.points(connection, table, keys, _FOR_EVER, length)
        failed = _failed_points(connection, table)
    charts = [failed.chart(series, found.get(series, ()), length) for series in keys]
    return [chart for chart in charts if chart.points]


def new_rows_of(project: Project, table: str) -> str | None:
    """How a table's new rows are found, as a sentence. None before its values were first checked."""
    project, table = locate_id(project, table)
    with project.store.read() as connection:
        layout = TABLE_LAYOUT.get(connection, table)
    return str(layout) if layout else None


def _failed_points(connection: Connection, table: str) -> FailedPoints:
    newest = incidents.find(connection, open_only=False, touching=[table], limit=MOST_INCIDENTS)
    return FailedPoints(newest, table)
