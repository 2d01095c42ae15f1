"""Asset events that wait for the end of a hold, or for a publication. Airflow 2 calls assets datasets.

The audit trail is the only memory: one remark when an event is withheld, one when it is sent.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import dw_core
from dw_airflow.compat import BaseOperator
from dw_airflow.compat.assets import asset_identity
from dw_airflow.links import incidents_behind
from dw_core import extension

_WITHHELD = "asset_withheld"
_EMITTED = "asset_emitted"


@dataclass(frozen=True)
class WithheldEvent:
    """An asset event that was not sent because its table was held, or was not published."""

    number: int
    """That of the remark which recorded it."""
    incident: str | None
    """None if a publication could not be written."""
    table: str
    """Or a selector, less the tables of `exclude`."""
    asset: dict[str, str]
    exclude: str | None = None
    unpublished: Sequence[str] = ()
    """The tables that must be published first."""
    since: str = ""
    """When that was asked for."""


def withhold_if_held(
    task: BaseOperator, project: dw_core.Project, table: str, exclude: str | None = None
) -> None:
    """Take the task's outlets away while the table or selection is held, and record their events for later.

    A passing check does not end a hold, so this applies to a task that succeeds too.
    """
    if not task.outlets:
        return
    incidents = incidents_behind(dw_core.gate(project, table, exclude=exclude))
    if not incidents:
        return
    narrowed = {"exclude": exclude} if exclude else {}
    _withhold(task, project, incidents[0], table, f"{table} is no longer held", narrowed)


def withhold_until_published(
    task: BaseOperator,
    project: dw_core.Project,
    publication: dw_core.Publication,
    incident: str | None,
    since: datetime,
) -> None:
    """Take the task's outlets away, and record their events for when the tables have been published."""
    if not task.outlets:
        return
    tables = [state.table for state in publication.tables]
    label = " ".join(tables)
    awaited = {"unpublished": tables, "since": since.isoformat()}
    _withhold(task, project, incident, label, f"the newest build of {label} is published", awaited)


def _withhold(
    task: BaseOperator,
    project: dw_core.Project,
    incident: str | None,
    table: str,
    until: str,
    details: dict[str, Any],
) -> None:
    recorded = [(event.table, event.asset) for event in _unsent_events(project)]
    for outlet in task.outlets:
        asset = asset_identity(outlet)
        if not asset:
            continue
        text = f"The event of {_label(asset)} waits until {until}."
        task.log.info("%s", text)
        if (table, asset) not in recorded:
            dw_core.add_remark(project, incident, _WITHHELD, text, table=table, asset=asset, **details)
    task.outlets = []


def due_events(project: dw_core.Project) -> list[WithheldEvent]:
    """Return the withheld events whose tables are clear again, or have been published."""
    return [event for event in _unsent_events(project) if _is_due(project, event)]


def note_superseded(task: BaseOperator, project: dw_core.Project) -> None:
    """Record that a task which has just published sends the events that waited for this."""
    own = [asset_identity(outlet) for outlet in task.outlets]
    if own:
        awaited = [event for event in due_events(project) if event.unpublished and event.asset in own]
        note_emitted(project, [event.number for event in awaited])


def note_emitted(project: dw_core.Project, numbers: list[int]) -> None:
    """Record that the withheld events with these numbers have been sent."""
    for event in _unsent_events(project):
        if event.number in numbers:
            text = f"The event of {_label(event.asset)} was sent, so the DAGs that wait for it can run."
            dw_core.add_remark(project, event.incident, _EMITTED, text, withheld=event.number)


def _unsent_events(project: dw_core.Project) -> list[WithheldEvent]:
    """Return the events that were withheld and have not been sent since, oldest first."""
    sent = {remark.data["remark"]["withheld"] for remark in dw_core.list_remarks(project, _EMITTED)}
    events = []
    for remark in dw_core.list_remarks(project, _WITHHELD):
        if remark.seq not in sent:
            events.append(WithheldEvent(remark.seq, remark.incident, **remark.data["remark"]))
    return events


def _is_due(project: dw_core.Project, event: WithheldEvent) -> bool:
    if event.unpublished:  # A gate would also open for a publication that was given up.
        return extension.published_since(project, event.unpublished, datetime.fromisoformat(event.since))
    try:
        return dw_core.gate(project, event.table, exclude=event.exclude).status == "clear"
    except dw_core.DwError:  # One table that has gone must not stop the watcher for all the others.
        return False


def _label(asset: dict[str, str]) -> str:
    return asset.get("name") or asset["uri"]
