"""Checks and gates for the tasks that Cosmos makes of a dbt project. Cosmos itself is never imported."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any, TypeVar

import dw_core
from dw_airflow.check import DwCheckOperator
from dw_airflow.compat.tasks import empty_task, run_before
from dw_airflow.gate import DwGateSensor
from dw_airflow.guards import Guard, can_guard

T = TypeVar("T")

_STORED_KINDS = ("model", "seed", "snapshot")


@dataclass(frozen=True)
class _Build:
    """The tasks that Cosmos made for one model, seed or snapshot."""

    unique_id: str
    task: Any
    """The one that writes the table."""
    readers: list[Any]
    """Those outside that wait for it, or for its tests."""


def protect_models(
    models: T,
    *,
    config: str | os.PathLike[str] | None = None,
    store_conn_id: str | None = None,
    warehouse_conn_id: str | None = None,
) -> T:
    """Check each table that Cosmos builds, and make each build wait while its inputs are held.

    :param models: A ``DbtTaskGroup`` or a ``DbtDag``, which is returned.
    :param config: The path of dw.yml, from the DAG's file.
    :param store_conn_id: A Postgres connection, in place of ``store`` in that file.
    :param warehouse_conn_id: A connection, in place of ``warehouse`` in that file.
    :raises DwError: If ``models`` is anything else, or builds its tables where no gate could stop it.
    """
    project: dict[str, Any] = {
        "config": config,
        "store_conn_id": store_conn_id,
        "warehouse_conn_id": warehouse_conn_id,
    }
    builds = _builds_of(models)
    for build in builds:
        _add_check(build, project)
    # After all the checks, so that each gate waits for those of its inputs.
    for build in builds:
        if not build.unique_id.startswith("seed."):
            _add_gate(build, project)
    return models


def _builds_of(models: Any) -> list[_Build]:
    if not hasattr(models, "tasks_map") or not hasattr(models, "dbt_graph"):
        raise dw_core.DwError(
            f"protect_models() takes Cosmos's DbtTaskGroup or DbtDag, not a {type(models).__name__}. "
            "After any other task, add a DwCheckOperator."
        )
    if any("ProducerWatcher" in type(task).__name__ for task in models.tasks_map.values()):
        raise dw_core.DwError(
            "In Cosmos's watcher mode one task builds every model, so no gate could stop one of them. "
            "Choose another execution_mode, or put a DwGateSensor before the group and checks after it."
        )
    builds = []
    for unique_id, node in models.dbt_graph.filtered_nodes.items():
        is_stored = (
            node.resource_type.value in _STORED_KINDS and node.config.get("materialized") != "ephemeral"
        )
        if is_stored and unique_id in models.tasks_map:
            build = _build_of(unique_id, models.tasks_map[unique_id])
            if can_guard(build.task):  # Otherwise it is a placeholder, and builds nothing.
                builds.append(build)
    return builds


def _build_of(unique_id: str, task_or_group: Any) -> _Build:
    """Cosmos makes a group of a node that has its tests after it."""
    tasks = list(task_or_group) if hasattr(task_or_group, "children") else [task_or_group]
    writers = [task for task in tasks if _dbt_command(task) in ("run", "build", "seed", "snapshot")] or tasks
    if len(writers) != 1:
        raise dw_core.DwError(
            f"Of the {len(tasks)} tasks for {unique_id}, it is not clear which builds it. Have its node "
            "converter use one of Cosmos's operators for that, or add the checks and gates yourself."
        )
    readers = []
    for task in tasks:
        readers += [child for child in task.downstream_list if child not in tasks]
    return _Build(unique_id, writers[0], readers)


def _add_check(build: _Build, project: dict[str, Any]) -> None:
    """The check runs beside dbt's tests, so that a table which fails them still gets its incident."""
    arguments = {"table": build.unique_id, **_beside(build.task, "check"), **project}
    if _dbt_command(build.task) == "build":
        # A test that fails has failed this task too, with the table written. `done` keeps that failure
        # in the run's result, which a check that passes would otherwise hide.
        check = DwCheckOperator(trigger_rule="one_done", **arguments)
        done = empty_task(**_beside(build.task, "done"))
        done.set_upstream([build.task, check])
    else:
        check = DwCheckOperator(**arguments)
    check.set_upstream(build.task)
    check.set_downstream(build.readers)


def _add_gate(build: _Build, project: dict[str, Any]) -> None:
    gate = DwGateSensor(
        name=build.unique_id,
        to_build=True,
        trigger_rule=build.task.trigger_rule,
        execution_timeout=None,  # A DAG's usual limit on a task's time is not meant for a wait of hours.
        **_beside(build.task, "gate"),
        **project,
    )
    gate.set_upstream(list(build.task.upstream_list))
    gate.set_downstream(build.task)
    run_before(build.task, Guard(build.unique_id, to_build=True, **project))


def _dbt_command(task: Any) -> str:
    return " ".join(getattr(task, "base_cmd", None) or ())


def _beside(task: Any, suffix: str) -> dict[str, Any]:
    """The arguments that put a new task into this one's group, and name it after it."""
    group = task.task_group
    name = task.task_id.removeprefix(group.child_id(""))
    return {
        "task_id": f"{name}_{suffix}",
        "dag": task.dag,
        "task_group": group,
        "start_date": task.start_date,
    }
