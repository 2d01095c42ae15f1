"""The task that waits for a person's decision."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import dw_core
from dw_airflow.compat import AirflowFailException, AirflowSkipException, Context, PokeReturnValue
from dw_airflow.links import link_to
from dw_airflow.waiting import WAIT, StoreSensor, StoreTrigger
from dw_core import extension


class DwApprovalSensor(StoreSensor):
    """Waits until an incident's plan is approved, wherever that happens.

    It fails on a rejection and at its ``timeout``. It skips if the incident ends with no repair.

    :param incident: An id such as ``INC-7``.
    :param deferrable: Wait in the triggerer (the default), or else in reschedule mode.
    :param poke_interval: The time between looks at the store. The default is ``[dw] poll_interval``.
    :param config: The path of dw.yml, from the DAG's file.
    :param store_conn_id: A Postgres connection, in place of ``store`` in that file.
    :param warehouse_conn_id: A connection, in place of ``warehouse`` in that file.
    """

    template_fields: Sequence[str] = ("incident", *StoreSensor.template_fields)

    def __init__(self, *, incident: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.incident = incident

    def look(self, project: dw_core.Project, context: Context) -> PokeReturnValue:
        return self.outcome(dw_core.get_incident(project, self.incident), context)

    def outcome(self, incident: dw_core.Incident, context: Context) -> PokeReturnValue:
        """Wait, skip, fail or succeed, according to what has been decided about the incident."""
        link_to(context, incident.id)
        status_line = f"{incident.id}: {dw_core.standing(incident)}"
        self.log.info("%s", status_line)
        if incident.awaits_decision:
            return WAIT
        if not incident.holding or (incident.closed and incident.state is not dw_core.State.RESOLVED):
            raise AirflowSkipException(status_line)
        if incident.state is dw_core.State.OPEN:
            # As a success or a skip, a rejection would let some trigger rules go on.
            raise AirflowFailException(status_line)
        approvers = list(extension.approved_by(incident))
        return PokeReturnValue(
            True, {"incident": incident.id, "plan": incident.plan.digest, "approvers": approvers}
        )

    def trigger(self, context: Context, **common: Any) -> StoreTrigger:
        return ApprovalTrigger(incident=self.incident, **common)


class ApprovalTrigger(StoreTrigger):
    """Fires once the incident no longer awaits a decision."""

    def changed(self, project: dw_core.Project) -> bool:
        return not dw_core.get_incident(project, self.about["incident"]).awaits_decision
