"""Asset events that wait for the end of a hold. Airflow 2 calls assets datasets.

The incident's record is the only memory: one remark when an event is withheld, one when it is sent.
"""

from __future__ import annotations

from dataclasses import dataclass

import dw_core
from dw_airflow.compat import BaseOperator, asset_identity

_WITHHELD = "asset_withheld"
_EMITTED = "asset_emitted"


@dataclass(frozen=True)
class Withheld:
    number: int
    incident: str
    table: str
    asset: dict[str, str]


def withhold_if_held(task: BaseOperator, project: dw_core.Project, table: str) -> None:
    """A passing check does not end a hold, so even a task that succeeds may have to keep quiet."""
    if not task.outlets:
        return
    holding = next((hold.incident for hold in dw_core.gate(project, table).holds if hold.incident), None)
    if holding is None:
        return
    waiting = [(event.table, event.asset) for event in _waiting(project)]
    for asset in filter(None, map(asset_identity, task.outlets)):
        text = f"The event of {_label(asset)} waits until {table} is no longer held."
        task.log.info("%s", text)
        if (table, asset) not in waiting:
            dw_core.add_remark(project, holding, _WITHHELD, text, table=table, asset=asset)
    task.outlets = []


def due(project: dw_core.Project) -> list[Withheld]:
    """The withheld events whose tables are clear again."""
    return [event for event in _waiting(project) if _clear(project, event.table)]


def note_emitted(project: dw_core.Project, numbers: list[int]) -> None:
    for event in _waiting(project):
        if event.number in numbers:
            text = f"The event of {_label(event.asset)} was sent, so the DAGs that wait for it can run."
            dw_core.add_remark(project, event.incident, _EMITTED, text, withheld=event.number)


def _waiting(project: dw_core.Project) -> list[Withheld]:
    sent = {remark.data["remark"]["withheld"] for remark in dw_core.list_remarks(project, _EMITTED)}
    return [
        Withheld(remark.seq, remark.incident, **remark.data["remark"])
        for remark in dw_core.list_remarks(project, _WITHHELD)
        if remark.incident and remark.seq not in sent
    ]


def _clear(project: dw_core.Project, table: str) -> bool:
    try:
        return dw_core.gate(project, table).status == "clear"
    except dw_core.DwError:  # One table that has gone must not stop the watcher for all the others.
        return False


def _label(asset: dict[str, str]) -> str:
    return asset.get("name") or asset["uri"]
