"""Inspect and hook into DAGs and tasks that were written without dw-gate."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dw_airflow.compat import AIRFLOW_3, AIRFLOW_VERSION, Context


def hooks_before(task: Any) -> tuple[Callable[[Context], Any], ...]:
    """Return what is called before the task executes, in order."""
    hook = _pre_execute_of(task)
    if not hook:
        return ()
    return getattr(hook, "dw_hooks", (hook,))


def _pre_execute_of(task: Any) -> Any:
    if _is_mapped(task):
        return task.partial_kwargs.get("pre_execute")
    return task._pre_execute_hook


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
    """Tell whether the task instance is coming back from a deferral."""
    stored = ti._ti_context_from_server if AIRFLOW_3 else ti
    return bool(getattr(stored, "next_method", None))


def can_skip_children(task: Any) -> bool:
    """Tell whether the task is a branch. On Airflow 2 every sensor has the mixin too, and never uses it."""
    bases = {base.__name__ for base in task.operator_class.__mro__}
    return "SkipMixin" in bases and "BaseSensorOperator" not in bases


def values_given(task: Any, argument: str) -> list[Any]:
    """Return an argument's value, or each value that it is mapped over. One not yet known stays as given."""
    if not _is_mapped(task):
        return [getattr(task, argument)]
    if argument in task.partial_kwargs:
        return [task.partial_kwargs[argument]]
    values = _unwrap(task.expand_input.value, argument)
    if not isinstance(values, list):
        return [values]
    return [_unwrap(value, argument) for value in values]


def _unwrap(value: Any, argument: str) -> Any:
    """Take the argument out of a dict of arguments, as `expand` and `expand_kwargs` are given."""
    if isinstance(value, dict):
        return value.get(argument)
    return value


def _is_mapped(task: Any) -> bool:
    return hasattr(task, "partial_kwargs")


def parse_dags(folder: Path) -> tuple[dict[str, Any], list[str]]:
    """Return the DAGs in a folder, after cluster policies, and the files that failed to load."""
    if TYPE_CHECKING or AIRFLOW_VERSION >= (3, 2):
        from airflow.dag_processing.dagbag import BundleDagBag

        bag = BundleDagBag(folder, bundle_path=folder)
    else:
        from airflow.models.dagbag import DagBag

        bag = DagBag(folder, include_examples=False)
    return dict(bag.dags), list(bag.import_errors)


def empty_task(**arguments: Any) -> Any:
    """Return an EmptyOperator, which the scheduler completes by itself."""
    if TYPE_CHECKING or AIRFLOW_3:
        from airflow.providers.standard.operators.empty import EmptyOperator
    else:
        from airflow.operators.empty import EmptyOperator
    return EmptyOperator(**arguments)


def python_task_parts() -> tuple[Any, Any]:
    """Return the operator behind ``@task``, and the factory of such decorators."""
    if TYPE_CHECKING or AIRFLOW_3:
        from airflow.providers.standard.decorators.python import _PythonDecoratedOperator
        from airflow.sdk.bases.decorator import task_decorator_factory
    else:
        from airflow.decorators.base import task_decorator_factory
        from airflow.decorators.python import _PythonDecoratedOperator
    return _PythonDecoratedOperator, task_decorator_factory
