"""What the tasks of a repair run share. Each run stands for one request about one incident."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import dw_core
from dw_airflow.compat import Context
from dw_airflow.waiting import StoreSensor, StoreTrigger


def round_of(context: Context) -> int | None:
    """Return the round of the request that this run stands for.

    None in a run that someone started by hand, which follows the incident's latest request.
    """
    asked: int | None = (context["dag_run"].conf or {}).get("round")
    return asked


def superseded(incident: dw_core.Incident, asked: int | None) -> bool:
    """Whether a newer request, which has a run of its own, has taken this one's place."""
    return asked is not None and incident.request.round != asked


class RepairTask(StoreSensor):
    """A task of a repair run. It is a sensor even with nothing to wait for, so that it outlasts an outage.

    Airflow stores and shows a subclass's name as the task's type, so those names stay.
    """

    template_fields: Sequence[str] = ("incident", *StoreSensor.template_fields)

    def __init__(self, *, incident: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.incident = incident

    def trigger(self, context: Context, **common: Any) -> StoreTrigger:
        return TryAgainTrigger(incident=self.incident, **common)


class TryAgainTrigger(StoreTrigger):
    """Fires as soon as the store answers."""

    def changed(self, project: dw_core.Project) -> bool:
        return bool(dw_core.get_incident(project, self.about["incident"]))
