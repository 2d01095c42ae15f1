"""Every difference between Airflow 2.11 and 3, and every use of an API that Airflow keeps private."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import airflow

AIRFLOW_VERSION = tuple(int(part) for part in airflow.__version__.split(".")[:2])
AIRFLOW_3 = AIRFLOW_VERSION >= (3, 0)
HAS_REQUIRED_ACTIONS = AIRFLOW_VERSION >= (3, 1)

if TYPE_CHECKING or AIRFLOW_VERSION >= (3, 2):
    from airflow.sdk import conf
    from airflow.sdk.exceptions import (
        AirflowException,
        AirflowFailException,
        AirflowNotFoundException,
        AirflowSensorTimeout,
        AirflowSkipException,
    )
else:
    from airflow.configuration import conf
    from airflow.exceptions import (
        AirflowException,
        AirflowFailException,
        AirflowNotFoundException,
        AirflowSensorTimeout,
        AirflowSkipException,
    )

if TYPE_CHECKING or AIRFLOW_VERSION >= (3, 1):
    from airflow.sdk import BaseHook
else:
    from airflow.hooks.base import BaseHook

if TYPE_CHECKING or AIRFLOW_3:
    from airflow.sdk import (
        DAG,
        Asset,
        AssetAlias,
        BaseOperator,
        BaseOperatorLink,
        BaseSensorOperator,
        Connection,
        Context,
        Param,
        PokeReturnValue,
    )
else:
    from airflow.datasets import Dataset as Asset
    from airflow.datasets import DatasetAlias as AssetAlias
    from airflow.models.baseoperator import BaseOperator
    from airflow.models.baseoperatorlink import BaseOperatorLink
    from airflow.models.connection import Connection
    from airflow.models.dag import DAG
    from airflow.models.param import Param
    from airflow.sensors.base import BaseSensorOperator, PokeReturnValue
    from airflow.utils.context import Context

__all__ = [
    "AIRFLOW_3",
    "DAG",
    "HAS_REQUIRED_ACTIONS",
    "AirflowException",
    "AirflowFailException",
    "AirflowNotFoundException",
    "AirflowSensorTimeout",
    "AirflowSkipException",
    "Asset",
    "AssetAlias",
    "BaseHook",
    "BaseOperator",
    "BaseOperatorLink",
    "BaseSensorOperator",
    "Connection",
    "Context",
    "Param",
    "PokeReturnValue",
    "conf",
]


# A run that waits for days must still see today's dw.yml.
LATEST_FILES: dict[str, Any] = {"disable_bundle_versioning": True} if AIRFLOW_3 else {}


class RunRefused(Exception):
    """Airflow will not run a DAG, and trying again would not help. The message says why."""


def base_url() -> str:
    """Where the UI is, with no trailing slash. Empty when Airflow 3 was not told."""
    return (conf.get("api" if AIRFLOW_3 else "webserver", "base_url", fallback="") or "").rstrip("/")


def run_url(dag_id: str, run_id: str) -> str:
    run = quote(run_id, safe="")
    return f"{base_url()}/dags/{dag_id}/" + (f"runs/{run}" if AIRFLOW_3 else f"grid?dag_run_id={run}")


def manual_run_time(dag_run: Any) -> datetime:
    """Airflow 3 lets a run have no logical date."""
    moment: datetime = dag_run.logical_date or dag_run.run_after
    return moment


def read_xcom(ti_key: Any, key: str) -> Any:
    if TYPE_CHECKING or AIRFLOW_3:
        from airflow.sdk.execution_time.xcom import XCom
    else:
        from airflow.models.xcom import XCom
    return XCom.get_value(ti_key=ti_key, key=key)


# Runs. These work in a task and, on a thread, in a trigger; only a task can start a run.


def run_state(dag_id: str, run_id: str) -> str | None:
    """queued, running, success or failed; None if there is no such run."""
    if TYPE_CHECKING or AIRFLOW_3:
        from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance

        if not RuntimeTaskInstance.get_dr_count(dag_id, run_ids=[run_id]):
            return None
        state = RuntimeTaskInstance.get_dagrun_state(dag_id, run_id)
    else:
        from airflow.models.dagrun import DagRun

        if not (runs := DagRun.find(dag_id=dag_id, run_id=run_id)):
            return None
        state = runs[0].state
    return str(getattr(state, "value", state))


def running_runs(dag_id: str) -> int:
    if TYPE_CHECKING or AIRFLOW_3:
        from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance

        return RuntimeTaskInstance.get_dr_count(dag_id, states=["running"])
    from airflow.models.dagrun import DagRun

    return len(DagRun.find(dag_id=dag_id, state="running"))


def start_run(dag_id: str, run_id: str, run_conf: Mapping[str, Any]) -> None:
    """Create the run unless it exists. TriggerDagRunOperator would fail on finding it."""
    # With no logical date, the DAG's templates would lack `ds`.
    now = datetime.now(timezone.utc)
    (_start_run_3 if AIRFLOW_3 else _start_run_2)(dag_id, run_id, dict(run_conf), now)
    # "Already exists" is also the answer when another run has this logical date.
    if run_state(dag_id, run_id) is None:
        raise AirflowException(
            f"Another run of {dag_id} has the logical date {now}. A retry takes a new one."
        )


def is_paused(dag_id: str) -> bool:
    """False for a missing DAG, and on Airflow 3.0 and 3.1, which do not tell a task."""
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
            raise RunRefused(answer.get("message", answer) if isinstance(answer, dict) else answer) from error
        raise


def _start_run_2(dag_id: str, run_id: str, run_conf: dict[str, Any], now: datetime) -> None:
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


# Required Actions, on Airflow 3.1 and later. An answer has the keys of Airflow's own resume event.


def ask(ti_id: Any, subject: str, body: str, options: list[str], fields: Mapping[str, Param]) -> None:
    """Create the task's request. Asking again keeps the first wording and erases the answer."""
    from airflow.sdk.execution_time.hitl import upsert_hitl_detail

    params = {
        name: field.serialize() | {"source": "task"} if AIRFLOW_VERSION >= (3, 2) else field.serialize()
        for name, field in fields.items()
    }
    upsert_hitl_detail(ti_id=ti_id, options=options, subject=subject, body=body, params=params)


def everyone_is_anonymous() -> bool:
    simple = "SimpleAuthManager" in (conf.get("core", "auth_manager", fallback="") or "")
    return simple and conf.getboolean("core", "simple_auth_manager_all_admins", fallback=False)


def read_answer(ti_id: Any) -> dict[str, Any] | None:
    """Only in the triggerer."""
    from airflow.sdk.execution_time.hitl import get_hitl_detail_content_detail

    found = get_hitl_detail_content_detail(ti_id)
    return found.model_dump(mode="json") if found.response_received else None


def close_request(ti_id: Any, outcome: str, fields: dict[str, str]) -> None:
    """Take a request off the list of pending ones. Only in the triggerer."""
    from airflow.sdk.execution_time.hitl import update_hitl_detail_response

    update_hitl_detail_response(ti_id, [outcome], fields)


# Tasks that were not written with us in mind.


def hooks_before(task: Any) -> tuple[Callable[[Context], Any], ...]:
    hook = task.partial_kwargs.get("pre_execute") if _is_mapped(task) else task._pre_execute_hook
    return getattr(hook, "dw_hooks", (hook,) if hook else ())


def run_before(task: Any, hook: Callable[[Context], None]) -> None:
    """Call ``hook`` before the task executes, ahead of any ``pre_execute`` that it was given."""
    hooks = (hook, *hooks_before(task))

    # A plain function, as Airflow serializes a mapped task's arguments.
    def dw_pre_execute(context: Context) -> None:
        for each in hooks:
            each(context)

    dw_pre_execute.dw_hooks = hooks  # type: ignore[attr-defined]
    if _is_mapped(task):
        task.partial_kwargs["pre_execute"] = dw_pre_execute
    else:
        task._pre_execute_hook = dw_pre_execute


def is_resuming(ti: Any) -> bool:
    return bool(getattr(ti._ti_context_from_server if AIRFLOW_3 else ti, "next_method", None))


def can_skip_children(task: Any) -> bool:
    """On Airflow 2 every sensor has the mixin too, and never uses it."""
    bases = {base.__name__ for base in task.operator_class.__mro__}
    return "SkipMixin" in bases and "BaseSensorOperator" not in bases


def values_given(task: Any, argument: str) -> list[Any]:
    """An argument's value, or each value that it is mapped over. One not yet known stands as it was given."""
    if not _is_mapped(task):
        return [getattr(task, argument)]
    if argument in task.partial_kwargs:
        return [task.partial_kwargs[argument]]
    given = task.expand_input.value
    values = given.get(argument) if isinstance(given, dict) else given
    if not isinstance(values, list):
        return [values]
    return [value.get(argument) if isinstance(value, dict) else value for value in values]


def _is_mapped(task: Any) -> bool:
    return hasattr(task, "partial_kwargs")


def parse_dags(folder: Path) -> tuple[dict[str, Any], list[str]]:
    """The DAGs in a folder, after cluster policies, and the files that failed to load."""
    if TYPE_CHECKING or AIRFLOW_VERSION >= (3, 2):
        from airflow.dag_processing.dagbag import BundleDagBag

        bag = BundleDagBag(folder, bundle_path=folder)
    else:
        from airflow.models.dagbag import DagBag

        bag = DagBag(folder, include_examples=False)
    return dict(bag.dags), list(bag.import_errors)


def python_task_parts() -> tuple[Any, Any]:
    """The operator behind ``@task``, and the factory of such decorators."""
    if TYPE_CHECKING or AIRFLOW_3:
        from airflow.providers.standard.decorators.python import _PythonDecoratedOperator
        from airflow.sdk.bases.decorator import task_decorator_factory
    else:
        from airflow.decorators.base import task_decorator_factory
        from airflow.decorators.python import _PythonDecoratedOperator
    return _PythonDecoratedOperator, task_decorator_factory


# Assets, which Airflow 2 calls datasets.


def asset_identity(outlet: Any) -> dict[str, str] | None:
    """What names an asset, or a reference to one. None for other outlets."""
    if not isinstance(outlet, Asset) and type(outlet).__name__ not in ("AssetNameRef", "AssetUriRef"):
        return None
    return {key: getattr(outlet, key) for key in ("name", "uri") if hasattr(outlet, key)}


def emit(context: Context, alias: AssetAlias, identity: Mapping[str, Any], extra: dict[str, Any]) -> None:
    """Send an event for an asset that the task did not declare, once the task succeeds."""
    asset: Any = Asset.ref(**identity) if AIRFLOW_3 and len(identity) == 1 else Asset(**identity)
    context["outlet_events"][alias].add(asset, extra=extra)
