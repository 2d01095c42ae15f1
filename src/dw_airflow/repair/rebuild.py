"""The task that starts an approved rebuild, or finds it started, and waits for its end."""

from __future__ import annotations

from typing import Any

import dw_core
from dw_airflow.compat import (
    AirflowFailException,
    AirflowSkipException,
    Context,
    PokeReturnValue,
    RunRefused,
    is_paused,
    run_state,
    run_url,
    start_run,
)
from dw_airflow.gate import GAVE_WAY
from dw_airflow.links import link_to
from dw_airflow.repair.step import Step, round_of, superseded
from dw_airflow.run_conf import conf_of
from dw_airflow.waiting import WAIT, StoreTrigger

_ACTIVE = ("queued", "running")


class Rebuild(Step):
    """It takes the approval from the store, so marking the task before it as successful starts nothing."""

    def look(self, project: dw_core.Project, context: Context) -> PokeReturnValue:
        link_to(context, self.incident)
        if not superseded(dw_core.get_incident(project, self.incident), round_of(context)):
            for rebuild in dw_core.claim_rebuilds(project, "airflow", incident=self.incident):
                if not rebuild.finished_at:
                    self._follow(project, rebuild)
        incident = dw_core.get_incident(project, self.incident)
        standing = f"{incident.id}: {dw_core.standing(incident)}"
        self.log.info("%s", standing)
        if superseded(incident, round_of(context)):
            raise AirflowSkipException(f"A newer request replaces this one. {standing}")
        if incident.state in (dw_core.State.VERIFYING, dw_core.State.RESOLVED):
            return PokeReturnValue(True, incident.rebuilds[-1].run_id if incident.rebuilds else None)
        if incident.closed:
            raise AirflowSkipException(standing)
        if incident.state is dw_core.State.OPEN:
            raise AirflowFailException(f"No plan is approved, so nothing is rebuilt. {standing}")
        return WAIT

    def trigger(self, context: Context, **common: Any) -> StoreTrigger:
        return RebuildTrigger(incident=self.incident, round=round_of(context), **common)

    def _follow(self, project: dw_core.Project, rebuild: dw_core.Rebuild) -> None:
        dag_id = rebuild.target.name
        state = run_state(dag_id, rebuild.run_id)
        if state is None:
            self._start(project, rebuild)
        dw_core.rebuild_launched(project, rebuild, url=run_url(dag_id, rebuild.run_id))
        if state == "success":
            dw_core.finish_rebuild(project, rebuild, succeeded=True)
        elif state == "failed":
            remarks = dw_core.list_remarks(project, GAVE_WAY)
            if not any(remark.data["remark"]["run_id"] == rebuild.run_id for remark in remarks):
                _give_up(project, rebuild, f"the run of {dag_id} failed. Read its logs, then approve again.")
            detail = "a gate ended the run early, so the checks will tell whether it did its work."
            dw_core.finish_rebuild(project, rebuild, succeeded=True, detail=detail)

    def _start(self, project: dw_core.Project, rebuild: dw_core.Rebuild) -> None:
        dag_id = rebuild.target.name
        if rebuild.launched:
            _give_up(project, rebuild, f"its run of {dag_id} was deleted. Approve again for a new one.")
        if is_paused(dag_id):
            _give_up(project, rebuild, f"the DAG {dag_id} is paused. Unpause it, then approve again.")
        try:
            start_run(dag_id, rebuild.run_id, conf_of(rebuild))
        except RunRefused as refusal:
            remedy = "Mend the DAG, or the domain's `rebuild` in dw.yml, then approve again."
            _give_up(project, rebuild, f"{dag_id} cannot be run: {str(refusal).rstrip('.')}. {remedy}")


class RebuildTrigger(StoreTrigger):
    def changed(self, project: dw_core.Project) -> bool:
        incident = dw_core.get_incident(project, self.about["incident"])
        waiting = incident.state in (dw_core.State.APPROVED, dw_core.State.REBUILDING)
        if not waiting or superseded(incident, self.about["round"]):
            return True
        claimed = dw_core.claim_rebuilds(project, "airflow", incident=incident.id)
        return any(run_state(rebuild.target.name, rebuild.run_id) not in _ACTIVE for rebuild in claimed)


def _give_up(project: dw_core.Project, rebuild: dw_core.Rebuild, detail: str) -> None:
    dw_core.finish_rebuild(project, rebuild, succeeded=False, detail=detail)
    raise AirflowFailException(f"The rebuild of {rebuild.incident} failed: {detail}")
