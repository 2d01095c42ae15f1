"""What Prefect knows of the calling flow run, and of a rebuild's."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path
from typing import TypeAlias

import httpx
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.filters import (
    FlowFilter,
    FlowFilterName,
    FlowRunFilter,
    FlowRunFilterIdempotencyKey,
)
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext, TaskRunContext
from prefect.exceptions import ObjectNotFound
from prefect.utilities.urls import url_for

import dw_core
from dw_core import extension

ORCHESTRATOR = "prefect"
GAVE_WAY = "gave_way"
"""The kind of remark that says that a hold, and not a fault, ended a rebuild's run."""

ConfigPath: TypeAlias = str | os.PathLike[str] | None


@contextmanager
def prefect_client() -> Iterator[SyncPrefectClient]:
    """Ask Prefect's server. If it is down, raise what a gate waits through and a task retries."""
    try:
        with get_client(sync_client=True) as client:
            yield client
    except httpx.HTTPError as error:
        if isinstance(error, httpx.HTTPStatusError) and not error.response.is_server_error:
            raise
        raise dw_core.Unreachable(
            f"Prefect's server does not answer ({type(error).__name__}). Try again when it is up."
        ) from error


def key_of(rebuild: dw_core.Rebuild) -> str:
    """Return the idempotency key of a rebuild's run, which Prefect keeps unique within a flow.

    It has the time of the claim, since another store counts its incidents from one too.
    """
    return f"{rebuild.run_id} {rebuild.claimed_at.timestamp():.6f} {rebuild.target.name}"


def run_of(rebuild: dw_core.Rebuild) -> FlowRun | None:
    """Return the one run that carries out a rebuild, if it exists. A copy of a run has no key."""
    flow_name = rebuild.target.name.partition("/")[0]
    with prefect_client() as client:
        runs = client.read_flow_runs(
            flow_filter=FlowFilter(name=FlowFilterName(any_=[flow_name])),
            flow_run_filter=FlowRunFilter(
                idempotency_key=FlowRunFilterIdempotencyKey(any_=[key_of(rebuild)])
            ),
        )
    # Deleting a run frees its key, so the run must also be the one on the record.
    return next((run for run in runs if not rebuild.url or str(run.id) in rebuild.url), None)


def url_of(run: FlowRun) -> str | None:
    """Return the run's page."""
    return url_for("flow-run", obj_id=run.id)


def calling_runs() -> list[FlowRun]:
    """Return the flow run that the caller is in, then each that it is a subflow of."""
    in_flow, in_task = FlowRunContext.get(), TaskRunContext.get()
    runs = [in_flow.flow_run] if in_flow and in_flow.flow_run else []
    if not runs and in_task and in_task.task_run.flow_run_id:
        with prefect_client() as client:
            runs.append(client.read_flow_run(in_task.task_run.flow_run_id))
    while runs and (parent := _parent_of(runs[-1])):
        runs.append(parent)
    return runs


def _parent_of(run: FlowRun) -> FlowRun | None:
    if run.parent_task_run_id is None:
        return None
    with prefect_client() as client:
        try:
            parent_id = client.read_task_run(run.parent_task_run_id).flow_run_id
            return client.read_flow_run(parent_id) if parent_id else None
        except ObjectNotFound:
            return None


class Caller:
    """The flow run that calls one of our tasks, and the rebuild that it is part of, if any."""

    def __init__(self, project: dw_core.Project) -> None:
        self.project = project
        self.runs = calling_runs()
        self._require_shared_store()
        self.rebuild = self._find_rebuild()

    @property
    def run_id(self) -> str | None:
        """The id by which the core knows the run."""
        if self.rebuild:
            return self.rebuild.run_id
        return str(self.runs[0].id) if self.runs else None

    def period(
        self, at: datetime | None, window: dw_core.Window | None
    ) -> tuple[datetime | None, dw_core.Window | None]:
        """Fill in the logical time and the window, so that a retry or a rebuild replaces its own point."""
        if at:
            return at, window
        rebuild = self.rebuild
        if window:
            failed_at = dict(zip(rebuild.windows, rebuild.window_times, strict=False)) if rebuild else {}
            return failed_at.get(window), window
        if rebuild:
            return rebuild.at, max(rebuild.windows, key=lambda each: each.end, default=None)
        times = [datetime.now(timezone.utc)]
        if self.runs:  # A scheduled run can be started early.
            times += filter(None, (self.runs[0].expected_start_time, self.runs[0].start_time))
        return datetime.fromtimestamp(min(times).timestamp(), timezone.utc), None

    def give_way(self, reason: str) -> None:
        """In a rebuild, record that a hold is about to end the run, so that the checks judge its work."""
        if self.rebuild:
            text = f"The rebuild {self.rebuild.run_id} was stopped. {reason}"
            dw_core.add_remark(self.project, self.rebuild.incident, GAVE_WAY, text, run_id=self.run_id)

    def _find_rebuild(self) -> dw_core.Rebuild | None:
        keys = {run.idempotency_key for run in self.runs if (run.idempotency_key or "").startswith("dw__")}
        for incident in dw_core.list_incidents(self.project) if keys else ():
            rebuild = incident.active_rebuild
            if rebuild and not rebuild.finished_at and key_of(rebuild) in keys:
                approved = run_of(rebuild)
                if approved and approved.id in [run.id for run in self.runs]:
                    if not rebuild.launched:  # Or deleting the run would buy a second one.
                        dw_core.rebuild_launched(self.project, rebuild, url=url_of(approved))
                    return rebuild
        return None

    def _require_shared_store(self) -> None:
        """A worker gives each run a folder or a machine of its own, where a new store would hold nothing."""
        pool = next((run.work_pool_name for run in self.runs if run.work_pool_name), None)
        if pool is None or not extension.store_is_local(self.project):
            return
        with prefect_client() as client:
            is_one_machine = client.read_work_pool(pool).type == "process"
        path = extension.get_setting(self.project, "store").partition(":///")[2]
        if not (is_one_machine and Path(path).is_absolute()):
            raise dw_core.DwError(
                f"The store is a SQLite file, of which each run in the work pool {pool} may get its own, so "
                "every gate would open. Set `store: postgresql://...` in dw.yml. "
                "For a process pool on one machine, `sqlite:////an/absolute/path.db` will do."
            )
