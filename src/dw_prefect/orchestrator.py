"""Prefect as an orchestrator: launch a rebuild as one run of a deployment, and tell how it went."""

from __future__ import annotations

from dataclasses import dataclass

from prefect.client.schemas.objects import FlowRun, StateType
from prefect.exceptions import ObjectNotFound, PrefectHTTPStatusError

import dw_core
from dw_core.extension import RunState, RunStatus
from dw_prefect.flow_runs import GAVE_WAY, ORCHESTRATOR, key_of, prefect_client, run_of, url_of

_REFUSALS = (400, 409, 422)


@dataclass
class PrefectOrchestrator:
    """Implements `dw_core.extension.Orchestrator`."""

    project: dw_core.Project
    name = ORCHESTRATOR

    def launch(self, rebuild: dw_core.Rebuild) -> RunStatus:
        """Create the run, with the deployment's own parameters. Of racing callers, all get the same run."""
        name = rebuild.target.name
        missing = dw_core.Refused(
            f"there is no deployment {name}. Deploy it, or give its FLOW/DEPLOYMENT as `prefect_deployment` "
            "in dw.yml. Then approve again."
        )
        if name.count("/") != 1:
            raise missing
        with prefect_client() as client:
            try:
                deployment = client.read_deployment_by_name(name)
            except ObjectNotFound:
                raise missing from None
            if deployment.paused:
                raise dw_core.Refused(
                    f"the deployment {name} is paused. Resume or serve it, then approve again."
                )
            try:
                run = client.create_flow_run_from_deployment(
                    deployment.id, name=rebuild.run_id, tags=["dw-rebuild"], idempotency_key=key_of(rebuild)
                )
            except PrefectHTTPStatusError as error:
                if error.response.status_code not in _REFUSALS:
                    raise
                raise dw_core.Refused(
                    f"Prefect will not run {name}: {error.response.text[:500]}. "
                    "Give the deployment a default for each parameter, then approve again."
                ) from error
        return self._status_of(rebuild, run)

    def status(self, rebuild: dw_core.Rebuild) -> RunStatus | None:
        """Look the run up by its key."""
        run = run_of(rebuild)
        return self._status_of(rebuild, run) if run else None

    def _status_of(self, rebuild: dw_core.Rebuild, run: FlowRun) -> RunStatus:
        url, state = url_of(run), run.state
        if run.state_type is StateType.SCHEDULED and run.deployment_id is None:
            detail = "its deployment was deleted before the run began. Deploy it, then approve again."
            return RunStatus(RunState.FAILED, url, detail)
        if state is None or not state.is_final():
            return RunStatus(RunState.RUNNING, url)
        if state.is_completed():
            return RunStatus(RunState.SUCCEEDED, url)
        if state.is_failed() and self._gave_way(rebuild):
            detail = "a hold ended the run early, so the checks will tell whether it did its work."
            return RunStatus(RunState.SUCCEEDED, url, detail)
        # The state's message is left out, as an error of the flow's may quote rows or credentials.
        detail = f"the run ended as {state.type.value.lower()}. Read its logs, then approve again."
        return RunStatus(RunState.FAILED, url, detail)

    def _gave_way(self, rebuild: dw_core.Rebuild) -> bool:
        remarks = dw_core.list_remarks(self.project, GAVE_WAY)
        return any(remark.data["remark"]["run_id"] == rebuild.run_id for remark in remarks)
