"""The task that waits while a table or a consumer is held."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import dw_core
from dw_airflow.compat import AirflowFailException, Context, PokeReturnValue
from dw_airflow.compat.runs import run_state, running_runs
from dw_airflow.links import incidents_behind, link_to
from dw_airflow.run_conf import rebuilt_incident
from dw_airflow.waiting import WAIT, StoreSensor, StoreTrigger

GAVE_WAY = "gave_way"
"""The kind of remark that says that a gate, and not a fault, ended a rebuild's run."""


class DwGateSensor(StoreSensor):
    """Waits while ``name``, or anything upstream of it, is held, and while that cannot be told.

    It never skips. It fails on an unknown name, at its ``timeout``, and where waiting would block a rebuild.

    :param name: A table or a consumer.
    :param checked_within: Also wait for a check this recent of the table, or of those the consumer reads.
    :param deferrable: Wait in the triggerer (the default), or else in reschedule mode.
    :param poke_interval: The time between looks at the store. The default is ``[dw] poll_interval``.
    :param config: The path of dw.yml, from the DAG's file.
    :param store_conn_id: A Postgres connection, in place of ``store`` in that file.
    :param warehouse_conn_id: A connection, in place of ``warehouse`` in that file.
    """

    template_fields: Sequence[str] = ("name", *StoreSensor.template_fields)

    def __init__(self, *, name: str, checked_within: timedelta | None = None, **kwargs: Any) -> None:
        if checked_within is not None and not isinstance(checked_within, timedelta):
            raise dw_core.DwError(
                f"checked_within is {checked_within!r}. Give it as, say, timedelta(hours=6)."
            )
        super().__init__(**kwargs)
        self.name = name
        self.checked_within = checked_within

    def look(self, project: dw_core.Project, context: Context) -> PokeReturnValue:
        """Pass if the gate is clear, fail if waiting would block a rebuild, and otherwise wait."""
        gate = self.trigger(context, hook=self.hook.arguments, interval=self.poke_interval)
        clearance = gate.clearance(project)
        self.log.info("%s", clearance.message)
        if clearance.status == "clear":
            return PokeReturnValue(True, {"name": clearance.name, "status": clearance.status})
        if incidents := incidents_behind(clearance):
            link_to(context, incidents[0])
        if reason := gate.obstruction(project, clearance):
            run_id = context["dag_run"].run_id
            if incident := rebuilt_incident(context["dag_run"]):
                text = f"The gate {self.task_id} stopped the rebuild {run_id}. {reason}"
                dw_core.add_remark(project, incident, GAVE_WAY, text, run_id=run_id)
            raise AirflowFailException(
                f"{clearance.message}\n{reason} Clear this task once the hold has ended."
            )
        return WAIT

    def trigger(self, context: Context, **common: Any) -> GateTrigger:
        return GateTrigger(
            name=self.name,
            checked_within=self.checked_within and self.checked_within.total_seconds(),
            dag_id=self.dag_id,
            run_id=context["dag_run"].run_id,
            max_active_runs=self.dag.max_active_runs,
            **common,
        )


class GateTrigger(StoreTrigger):
    """Fires when the gate is clear, or when waiting on would block a rebuild."""

    def changed(self, project: dw_core.Project) -> bool:
        clearance = self.clearance(project)
        return clearance.status == "clear" or self.obstruction(project, clearance) is not None

    def clearance(self, project: dw_core.Project) -> dw_core.Clearance:
        """Ask the core about the gate's table or consumer."""
        seconds = self.about["checked_within"]
        within = timedelta(seconds=seconds) if seconds else None
        return dw_core.gate(project, self.about["name"], run_id=self.about["run_id"], checked_within=within)

    def obstruction(self, project: dw_core.Project, clearance: dw_core.Clearance) -> str | None:
        """Say why waiting in this run would keep a rebuild from ever starting or ending, if it would."""
        dag_id, run_id = self.about["dag_id"], self.about["run_id"]
        rebuilt_here = _incidents_rebuilt_by(project, dag_id)
        under_way = [incident.active_rebuild.run_id for incident in rebuilt_here if incident.active_rebuild]
        if run_id in under_way:
            holding = incidents_behind(clearance)
            for incident in rebuilt_here:
                if incident.id in holding:
                    return (
                        f"{incident.id} ends only after a run of this DAG, "
                        "so this rebuild cannot wait for it."
                    )
        queued = _first_queued(dag_id, under_way)
        if queued and running_runs(dag_id) >= self.about["max_active_runs"]:
            return f"This run makes way for the rebuild {queued}, which max_active_runs keeps from starting."
        return None


def _incidents_rebuilt_by(project: dw_core.Project, dag_id: str) -> list[dw_core.Incident]:
    incidents = []
    for incident in dw_core.list_incidents(project):
        target = incident.plan.target
        if target and target.orchestrator == "airflow" and target.name == dag_id:
            incidents.append(incident)
    return incidents


def _first_queued(dag_id: str, run_ids: Sequence[str]) -> str | None:
    for run_id in run_ids:
        if run_state(dag_id, run_id) == "queued":
            return run_id
    return None
