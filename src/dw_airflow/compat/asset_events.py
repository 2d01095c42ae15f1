"""Read the events that tasks have sent for an asset. Airflow 2 calls assets datasets."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from dw_airflow.compat import AIRFLOW_3
from dw_airflow.compat.assets import asset_identity

MOST_EVENTS = 10


@dataclass(frozen=True)
class TaskEvent:
    """An asset event that a task sent when it succeeded."""

    dag_id: str
    task_id: str
    run_id: str
    started_at: datetime | None
    """When the task began, if Airflow tells."""
    sent_at: datetime


def assets_in_sight(word: str) -> list[dict[str, str]]:
    """Return the name or URI of at least those assets with `word` in them that a task can learn of.

    On Airflow 2 that is all of them. On 3, it is those that the task's own DAG names or was started by.
    """
    if not TYPE_CHECKING and not AIRFLOW_3:
        from airflow.models.dataset import DatasetModel
        from airflow.utils.session import create_session
        from sqlalchemy import func, select

        has_word = func.lower(DatasetModel.uri).contains(word.lower(), autoescape=True)
        with create_session() as session:
            return [{"uri": uri} for uri in session.scalars(select(DatasetModel.uri).where(has_word))]

    from airflow.sdk import get_current_context

    context = get_current_context()
    declared: list[Any] = list(context["triggering_asset_events"])
    for task in context["dag"].tasks:
        declared += [*task.outlets, *task.inlets]
    return [identity for identity in map(asset_identity, declared) if identity]


def task_events(asset: dict[str, str], since: datetime) -> list[TaskEvent]:
    """Return the first events of the asset with this name or URI after a time. It need not exist."""
    found = []
    for event in _events_3(asset, since) if AIRFLOW_3 else _events_2(asset, since):
        if event.source_task_id and event.source_run_id:  # The API sends events too.
            started_at = _start_3(event) if AIRFLOW_3 else _start_2(event)
            ids = (event.source_dag_id, event.source_task_id, event.source_run_id)
            found.append(TaskEvent(*ids, started_at, event.timestamp))
    return found


def can_read_events() -> bool:
    """Tell whether this code may ask. On Airflow 3 only a running task may."""
    if not AIRFLOW_3:
        return True
    from airflow.sdk import get_current_context

    try:
        get_current_context()
    except RuntimeError:
        return False
    return True


def _events_3(asset: dict[str, str], since: datetime) -> Iterable[Any]:
    """Ask the task's supervisor, since `inlet_events` has only the assets that the task declares."""
    from airflow.sdk.execution_time.comms import GetAssetEventByAsset
    from airflow.sdk.execution_time.task_runner import SUPERVISOR_COMMS

    request = GetAssetEventByAsset(
        name=asset.get("name"), uri=asset.get("uri"), after=since, limit=MOST_EVENTS
    )
    answer: Any = SUPERVISOR_COMMS.send(request)
    # Early releases ignore `after` and `limit`.
    return [event for event in answer.asset_events if event.timestamp >= since][:MOST_EVENTS]


def _start_3(event: Any) -> datetime | None:
    """A task is told only how long another took, and that not before Airflow 3.2."""
    from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance

    if not hasattr(RuntimeTaskInstance, "get_task_breadcrumbs"):
        return None
    for task in RuntimeTaskInstance.get_task_breadcrumbs(event.source_dag_id, event.source_run_id):
        is_sender = (task["task_id"], task["map_index"]) == (event.source_task_id, event.source_map_index)
        if is_sender and task["duration"]:
            started_at: datetime = event.timestamp - timedelta(seconds=task["duration"])
            return started_at
    return None


def _events_2(asset: dict[str, str], since: datetime) -> Iterable[Any]:
    events: list[Any] = []
    if not TYPE_CHECKING and "uri" in asset:
        from airflow.models.dataset import DatasetEvent, DatasetModel
        from airflow.utils.session import create_session
        from sqlalchemy import select

        query = select(DatasetEvent).join(DatasetEvent.dataset)
        query = query.where(DatasetModel.uri == asset["uri"], DatasetEvent.timestamp >= since)
        with create_session() as session:
            events = list(session.scalars(query.order_by(DatasetEvent.timestamp).limit(MOST_EVENTS)))
    return events


def _start_2(event: Any) -> datetime | None:
    if not TYPE_CHECKING:
        from airflow.models.taskinstance import TaskInstance

        ids = (event.source_dag_id, event.source_run_id, event.source_task_id, event.source_map_index)
        task = TaskInstance.get_task_instance(*ids)
        # A task that was cleared since has the start of its later try.
        if task and task.start_date and task.start_date <= event.timestamp:
            return task.start_date
    return None
