"""Asset events that wait for the end of a hold. Airflow 2 calls assets datasets.

The incident's record is the only memory: one remark when an event is withheld, one when it is sent.
"""

from __future__ import annotations

from dataclasses import dataclass

import dw_core
from dw_airflow.compat import BaseOperator
from dw_airflow.compat.assets import asset_identity
from dw_airflow.links import incidents_behind

_WITHHELD = "asset_withheld"
_EMITTED = "asset_emitted"


@dataclass(frozen=True)
class WithheldEvent:
    """An asset event that was not sent because its table was held."""

    number: int
    """That of the remark which recorded it."""
    incident: str
    table: str
    """Or a selector, less the tables of `exclude`."""
    asset: dict[str, str]
    exclude: str | None = None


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
    recorded = [(event.table, event.asset) for event in _unsent_events(project)]
    narrowed = {"exclude": exclude} if exclude else {}
    for outlet in task.outlets:
        asset = asset_identity(outlet)
        if not asset:
            continue
        text = f"The event of {_label(asset)} waits until {table} is no longer held."
        task.log.info("%s", text)
        if (table, asset) not in recorded:
            dw_core.add_remark(project, incidents[0], _WITHHELD, text, table=table, asset=asset, **narrowed)
    task.outlets = []


def due_events(project: dw_core.Project) -> list[WithheldEvent]:
    """Return the withheld events whose tables are clear again."""
    return [event for event in _unsent_events(project) if _is_clear(project, event)]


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
        if remark.incident and remark.seq not in sent:
            events.append(WithheldEvent(remark.seq, remark.incident, **remark.data["remark"]))
    return events


def _is_clear(project: dw_core.Project, event: WithheldEvent) -> bool:
    try:
        return dw_core.gate(project, event.table, exclude=event.exclude).status == "clear"
    except dw_core.DwError:  # One table that has gone must not stop the watcher for all the others.
        return False


def _label(asset: dict[str, str]) -> str:
    return asset.get("name") or asset["uri"]
