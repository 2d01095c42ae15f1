"""Start DAG runs and read their state. Reading works in a task and, on a thread, in a trigger."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

from dw_airflow.compat import AIRFLOW_3, AIRFLOW_VERSION, AirflowException, base_url, conf


class RunRefused(Exception):
    """Airflow will not run a DAG, and trying again would not help. The message says why."""


class Period(NamedTuple):
    """A past window that a run is to build again."""

    start: datetime
    end: datetime
    at: datetime
    """The logical time of its check."""


class _Dates(NamedTuple):
    logical_date: datetime
    interval: tuple[datetime, datetime] | None = None
    """None leaves it to Airflow."""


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


def start_run(dag_id: str, run_id: str, run_conf: Mapping[str, Any], period: Period | None = None) -> None:
    """Create the run unless it exists. TriggerDagRunOperator would fail on finding it.

    It is dated now, or else as the DAG's own run for `period` was.
    Only a task can do this. Raises RunRefused if Airflow has no such DAG, or does not take the conf.
    """
    # With no logical date, the DAG's templates would lack `ds`.
    now = datetime.now(timezone.utc)
    dates = _dates_for(dag_id, period, now) if period else _Dates(now)
    if AIRFLOW_3:
        _start_run_3(dag_id, run_id, dict(run_conf), dates)
    else:
        _start_run_2(dag_id, run_id, dict(run_conf), dates)
    # "Already exists" is also the answer when another run has this logical date.
    if run_state(dag_id, run_id) is None:
        raise AirflowException(
            f"Another run of {dag_id} has the logical date {dates.logical_date}. A retry takes a new one."
        )


def _dates_for(dag_id: str, period: Period, now: datetime) -> _Dates:
    """Date a run as a backfill would. A task cannot start one of Airflow's own, nor give it a run id."""
    at = min(period.at, now - timedelta(seconds=1))  # A run that is dated ahead would wait.
    start, end = (period.start, period.end) if _has_intervals(dag_id, now) else (at, at)
    # No two runs may share a logical date, and the one that failed has this one.
    return _Dates(start + timedelta(microseconds=now.microsecond or 1), (start, end))


def _has_intervals(dag_id: str, now: datetime) -> bool:
    """Tell from its latest run whether a DAG's runs are dated by the start of an interval, or when due."""
    latest = None
    if TYPE_CHECKING or AIRFLOW_3:
        from airflow.sdk.execution_time import comms
        from airflow.sdk.execution_time.task_runner import SUPERVISOR_COMMS

        if hasattr(comms, "GetPreviousDagRun"):
            answer = SUPERVISOR_COMMS.send(comms.GetPreviousDagRun(dag_id=dag_id, logical_date=now))
            latest = getattr(answer, "dag_run", None)
    else:
        from airflow.models.dag import get_last_dagrun
        from airflow.utils.session import create_session

        with create_session() as session:
            latest = get_last_dagrun(dag_id, session, include_externally_triggered=True)
    if latest is None:
        return conf.getboolean("scheduler", "create_cron_data_intervals", fallback=not AIRFLOW_3)
    return bool(latest.data_interval_start != latest.data_interval_end)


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


def _start_run_3(dag_id: str, run_id: str, run_conf: dict[str, Any], dates: _Dates) -> None:
    """Ask the task's supervisor for the run, since a task on Airflow 3 cannot reach the database."""
    from airflow.sdk.exceptions import AirflowRuntimeError
    from airflow.sdk.execution_time.comms import TriggerDagRun
    from airflow.sdk.execution_time.task_runner import SUPERVISOR_COMMS

    request = TriggerDagRun(dag_id=dag_id, run_id=run_id, conf=run_conf, logical_date=dates.logical_date)
    # The timetable infers the interval from this. Early releases take the present for it.
    if dates.interval and "run_after" in TriggerDagRun.model_fields:
        request.run_after = min(dates.interval[1], datetime.now(timezone.utc))
    try:
        SUPERVISOR_COMMS.send(request)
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


def _start_run_2(dag_id: str, run_id: str, run_conf: dict[str, Any], dates: _Dates) -> None:
    """Create the run in Airflow 2's database."""
    if not TYPE_CHECKING:
        from airflow.api.common.trigger_dag import trigger_dag
        from airflow.exceptions import DagNotFound, DagRunAlreadyExists, ParamValidationError
        from airflow.models.dag import DagModel

        model = DagModel.get_current(dag_id)
        if model is None or not model.is_active:
            raise RunRefused("Airflow has no such DAG")
        try:
            if dates.interval:
                _create_run_2(dag_id, run_id, run_conf, dates)
            else:
                moment = dates.logical_date
                trigger_dag(
                    dag_id, run_id=run_id, conf=run_conf, execution_date=moment, replace_microseconds=False
                )
        except DagRunAlreadyExists:
            pass
        except (DagNotFound, ParamValidationError, ValueError) as error:
            raise RunRefused(str(error)) from error


def _create_run_2(dag_id: str, run_id: str, run_conf: dict[str, Any], dates: _Dates) -> None:
    """Do as Airflow 2's REST API does, since `trigger_dag` takes no data interval."""
    if not TYPE_CHECKING:
        from airflow.models.dagbag import DagBag
        from airflow.models.dagrun import DagRun
        from airflow.utils.state import DagRunState
        from airflow.utils.timezone import coerce_datetime

        logical_date = coerce_datetime(dates.logical_date)
        if DagRun.find_duplicate(dag_id=dag_id, run_id=run_id, execution_date=logical_date):
            return
        bag = DagBag(read_dags_from_db=True)
        dag = bag.get_dag(dag_id)
        if dag is None:
            raise RunRefused("Airflow has no such DAG")
        dag.create_dagrun(
            run_id=run_id,
            execution_date=logical_date,
            data_interval=tuple(map(coerce_datetime, dates.interval)),
            state=DagRunState.QUEUED,
            conf=run_conf,
            external_trigger=True,
            dag_hash=bag.dags_hash.get(dag_id),
        )
