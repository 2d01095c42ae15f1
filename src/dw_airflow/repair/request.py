"""The first task of a repair run: it stands for one request, and ends when that is answered or replaced."""

from __future__ import annotations

from typing import Any

import dw_core
from dw_airflow.approval import DwApprovalSensor
from dw_airflow.compat import AirflowSkipException, Context, PokeReturnValue
from dw_airflow.repair.step import round_of, superseded
from dw_airflow.waiting import StoreTrigger


class Request(DwApprovalSensor):
    def look(self, project: dw_core.Project, context: Context) -> PokeReturnValue:
        incident = dw_core.get_incident(project, self.incident)
        if superseded(incident, round_of(context)) and not incident.request.rejected:
            raise AirflowSkipException(f"A newer request replaces this one. {dw_core.standing(incident)}")
        return self.outcome(incident, context)

    def trigger(self, context: Context, **common: Any) -> StoreTrigger:
        return RequestTrigger(incident=self.incident, round=round_of(context), **common)


class RequestTrigger(StoreTrigger):
    def changed(self, project: dw_core.Project) -> bool:
        incident = dw_core.get_incident(project, self.about["incident"])
        return not incident.awaits_decision or superseded(incident, self.about["round"])
