"""Start DAG runs and read their state. Reading works in a task and, on a thread, in a trigger."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timezone
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from dw_airflow.compat import AIRFLOW_3, AIRFLOW_VERSION, AirflowException, base_url


class RunRefused(Exception):
    """Airflow will not run a DAG, and trying again would not help. The message says why."""


def run_url(dag_id: str, run_id: str) -> str:
    """Return the run's page in Airflow's UI."""
    run = quote(run_id, safe="")
    if AIRFLOW_3:
        return f"{base_url()}/dags/{dag_id}/runs/{run}"
    return f"{base_url()}/dags/{dag_id}/grid?dag_run_id={run}"


def manual_run_time(dag_run: Any) -> datetime:
    """Return the run's logical date or, since Airflow 3 lets it have none, when it was due."""
    moment: datetime = dag_run.logical_date or dag_run.run_after
    return moment


def run_state(dag_id: str, run_id: str) -> str | None:
    """Return queued, running, success or failed, or None if there is no such run."""
    if TYPE_CHECKING or AIRFLOW_3:
        from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance

        if not RuntimeTaskInstance.get_dr_count(dag_id, run_ids=[run_id]):
            return None
        state = RuntimeTaskInstance.get_dagrun_state(dag_id, run_id)
    else:
        from airflow.models.dagrun import DagRun

        runs = DagRun.find(dag_id=dag_id, run_id=run_id)
        if not runs:
            return None
        state = runs[0].state
    return str(getattr(state, "value", state))


def task_states(dag_run: Any, task_ids: list[str]) -> set[str | None]:
    """Return the states that these tasks have in the run, with those of all their mapped instances."""
    if TYPE_CHECKING or AIRFLOW_3:
        from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance

        by_run = RuntimeTaskInstance.get_task_states(
            dag_run.dag_id, task_ids=task_ids, run_ids=[dag_run.run_id]
        )
        states = list(by_run[dag_run.run_id].values())
    else:
        states = [ti.state for ti in dag_run.get_task_instances() if ti.task_id in task_ids]
    return {getattr(state, "value", state) for state in states}


def running_runs(dag_id: str) -> int:
    """Count the DAG's runs that take up one of its `max_active_runs`."""
    if TYPE_CHECKING or AIRFLOW_3:
        from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance

        return RuntimeTaskInstance.get_dr_count(dag_id, states=["running"])
    from airflow.models.dagrun import DagRun

    return len(DagRun.find(dag_id=dag_id, state="running"))


def start_run(dag_id: str, run_id: str, run_conf: Mapping[str, Any]) -> None:
    """Create the run unless it exists. TriggerDagRunOperator would fail on finding it.

    Only a task can do this. Raises RunRefused if Airflow has no such DAG, or does not take the conf.
    """
    # With no logical date, the DAG's templates would lack `ds`.
    now = datetime.now(timezone.utc)
    if AIRFLOW_3:
        _start_run_3(dag_id, run_id, dict(run_conf), now)
    else:
        _start_run_2(dag_id, run_id, dict(run_conf), now)
    # "Already exists" is also the answer when another run has this logical date.
    if run_state(dag_id, run_id) is None:
        raise AirflowException(
            f"Another run of {dag_id} has the logical date {now}. A retry takes a new one."
        )


def is_paused(dag_id: str) -> bool:
    """Tell whether a DAG is paused. False for a missing one, and on 3.0 and 3.1, which do not tell a task."""
    if TYPE_CHECKING or AIRFLOW_VERSION >= (3, 2):
        from airflow.sdk.exceptions import AirflowRuntimeError
        from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance

        try:
            return RuntimeTaskInstance.get_dag(dag_id).is_paused
        except AirflowRuntimeError as error:
            if (error.error.detail or {}).get("status_code") == 404:
                return False
            raise
    elif not AIRFLOW_3:
        from airflow.models.dag import DagModel

        model = DagModel.get_current(dag_id)
        return bool(model and model.is_paused)
    return False


def _start_run_3(dag_id: str, run_id: str, run_conf: dict[str, Any], now: datetime) -> None:
    """Ask the task's supervisor for the run, since a task on Airflow 3 cannot reach the database."""
    from airflow.sdk.exceptions import AirflowRuntimeError
    from airflow.sdk.execution_time.comms import TriggerDagRun
    from airflow.sdk.execution_time.task_runner import SUPERVISOR_COMMS

    try:
        SUPERVISOR_COMMS.send(TriggerDagRun(dag_id=dag_id, run_id=run_id, conf=run_conf, logical_date=now))
    except AirflowRuntimeError as error:
        detail = error.error.detail or {}
        if detail.get("status_code") == 404:
            raise RunRefused("Airflow has no such DAG") from error
        if detail.get("status_code") == 400:
            answer = detail["detail"].get("detail", detail["detail"])
            if isinstance(answer, dict):
                answer = answer.get("message", answer)
            raise RunRefused(answer) from error
        raise


def _start_run_2(dag_id: str, run_id: str, run_conf: dict[str, Any], now: datetime) -> None:
    """Create the run in Airflow 2's database."""
    if not TYPE_CHECKING:
        from airflow.api.common.trigger_dag import trigger_dag
        from airflow.exceptions import DagNotFound, DagRunAlreadyExists, ParamValidationError
        from airflow.models.dag import DagModel

        model = DagModel.get_current(dag_id)
        if model is None or not model.is_active:
            raise RunRefused("Airflow has no such DAG")
        try:
            trigger_dag(dag_id, run_id=run_id, conf=run_conf, execution_date=now, replace_microseconds=False)
        except DagRunAlreadyExists:
            pass
        except (DagNotFound, ParamValidationError, ValueError) as error:
            raise RunRefused(str(error)) from error
