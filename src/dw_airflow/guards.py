"""A last look at the hold from inside the protected task, since anyone can mark a gate as successful."""

from __future__ import annotations

import os
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import dw_core
from dw_airflow.compat import AirflowFailException, Context
from dw_airflow.compat.tasks import is_resuming, run_before
from dw_airflow.gate import require_reader
from dw_airflow.hook import hook_for, task_errors
from dw_airflow.links import incidents_behind, why_waiting
from dw_airflow.run_conf import run_id_for_holds, window_read

T = TypeVar("T")


@dataclass(frozen=True)
class Guard:
    """The hook that runs before a guarded task, and fails it while `name` is held."""

    name: str
    config: str | os.PathLike[str] | None = None
    store_conn_id: str | None = None
    warehouse_conn_id: str | None = None
    to_build: bool = False
    exclude: str | None = None
    window: bool = False
    last_good: bool | timedelta = False

    def __call__(self, context: Context) -> None:
        # A task that comes back from a deferral has done its reading, and stopping it now protects nothing.
        if is_resuming(context["ti"]):
            return
        task: Any = context["task"]
        run_id = context["dag_run"].run_id
        config = self.config and os.fspath(self.config)
        given = [self.name, self.exclude, config, self.store_conn_id, self.warehouse_conn_id]
        name, exclude, *arguments = task.render_template(given, context)
        with task_errors(), hook_for(task.dag, *arguments).project() as project:
            clearance = dw_core.gate(
                project,
                name,
                exclude=exclude,
                run_id=run_id_for_holds(run_id),
                to_build=self.to_build,
                window=window_read(context["dag_run"]) if self.window else None,
                last_good=self.last_good,
            )
            if clearance.status == "clear":
                return
            place = {"dag_id": task.dag_id, "task_id": task.task_id, "run_id": run_id}
            text = (
                f"The task {task.task_id} of {task.dag_id} (run {run_id}) was started while {clearance.name} "
                "was held, and its guard stopped it."
            )
            for incident in incidents_behind(clearance):
                dw_core.add_remark(project, incident, "guard_stopped", text, **place)
            why = why_waiting(project, clearance)
        raise AirflowFailException(
            f"{why}\nMarking a gate as successful does not end a hold. Have the incident "
            "approved, accepted or released, then clear this task."
        )


def guard(
    task: T,
    name: str,
    *,
    exclude: str | None = None,
    window: bool = False,
    last_good: bool | timedelta = False,
    config: str | os.PathLike[str] | None = None,
    store_conn_id: str | None = None,
    warehouse_conn_id: str | None = None,
) -> T:
    """Make ``task`` fail before it does anything if ``name`` is held, and record that. Returns the task.

    :param task: An operator, a mapped operator, or the result of calling a TaskFlow function.
    :param name: A table, a consumer, a dbt selector or a pattern.
    :param exclude: The same, for tables to leave out.
    :param window: As for ``DwGateSensor``: the run reads only its data interval.
    :param last_good: As for ``DwGateSensor``: go on with what was last published.
    :param config: The path of dw.yml, from the DAG's file.
    :param store_conn_id: A Postgres connection, in place of ``store`` in that file.
    :param warehouse_conn_id: A connection, in place of ``warehouse`` in that file.
    :raises DwError: If ``task`` is not one task, or is one that does not start on a worker.
    """
    require_reader(window, last_good)
    operator: Any = getattr(task, "operator", task)
    if not hasattr(operator, "inherits_from_empty_operator"):
        raise dw_core.DwError(
            f"guard() takes one task, not a {type(task).__name__}. "
            "Call a @task function first: guard(send(), ...)."
        )
    if not can_guard(operator):
        raise dw_core.DwError(
            f"The task {operator.task_id} does not start on a worker, so a guard would never run. "
            "Guard the task that reads the data, or turn start_from_trigger off."
        )
    run_before(
        operator,
        Guard(
            name,
            config,
            store_conn_id,
            warehouse_conn_id,
            exclude=exclude,
            window=window,
            last_good=last_good,
        ),
    )
    return task


def can_guard(task: Any) -> bool:
    """Tell whether the task starts on a worker, which is where a guard runs."""
    return not task.inherits_from_empty_operator and not getattr(task, "start_from_trigger", False)
