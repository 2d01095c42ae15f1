"""A kind of task that always runs. An earlier pass says nothing of now, and no answer is not a pass."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from prefect import State, Task
from prefect.cache_policies import NO_CACHE

import dw_core

P = ParamSpec("P")
R = TypeVar("R")

_CACHING = frozenset({"cache_policy", "cache_key_fn", "persist_result", "result_storage_key"})


class FreshTask(Task[P, R]):
    """Its function must never return None."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        result = super().__call__(*args, **kwargs)
        if result is None:  # After a failure in `wait_for`, Prefect skips the task and lets the flow go on.
            raise dw_core.DwError(
                f"{self.name} did not run, as a task that it waits for failed. See its log."
            )
        return result

    def with_options(self, **options: Any) -> Task[P, R]:
        if refused := sorted(_CACHING.intersection(options)):
            raise dw_core.DwError(f"{self.name} must look afresh each time. Leave out {', '.join(refused)}.")
        changed = super().with_options(**options)
        changed.__class__ = type(self)
        return changed


def fresh_task(function: Callable[P, R]) -> Task[P, R]:
    """Make a task that is never cached, and is retried only for what may pass by itself."""
    return FreshTask(function, cache_policy=NO_CACHE, persist_result=False, retry_condition_fn=_may_pass)


def _may_pass(task: object, run: object, state: State[Any]) -> bool:
    return isinstance(state.data, dw_core.Unreachable) or not isinstance(state.data, dw_core.DwError)
