"""One poll for all the triggers of one kind and project that wait in a triggerer.

Each poller has a thread of its own and one look under way at a time. So a thousand gates use one connection,
and a store that hangs stalls neither another project nor anyone else's triggers. No answer is kept: a trigger
hears only of a look that began after it subscribed.
"""

from __future__ import annotations

import asyncio
import contextvars
import math
import time
from collections.abc import Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import dw_core
from dw_airflow.cached_project import CachedProject
from dw_airflow.threads import on_thread

if TYPE_CHECKING:
    from dw_airflow.waiting import StoreTrigger

Answer: TypeAlias = bool | dict[str, Any] | Exception
"""Whether the task should look again, what to hand it, or why that could not be told."""

_pollers: dict[Hashable, _Poller] = {}


@contextmanager
def subscribe(trigger: StoreTrigger, delay: float) -> Iterator[asyncio.Queue[Answer]]:
    """Have the trigger polled during a ``with`` block, first in about ``delay`` seconds.

    The queue gets each answer but "nothing new". Any but an outage is the last.
    """
    key = asyncio.get_running_loop(), type(trigger), frozenset(trigger.hook.items())
    if key not in _pollers:
        _pollers[key] = _Poller(key, CachedProject(trigger.hook))
    poller = _pollers[key]
    subscriber = _Subscriber(trigger, due=time.monotonic() + delay)
    poller.add(subscriber)
    try:
        yield subscriber.answers
    finally:
        poller.remove(subscriber)


@dataclass(eq=False)
class _Subscriber:
    trigger: StoreTrigger
    due: float
    """When it would like its next look."""
    answers: asyncio.Queue[Answer] = field(default_factory=asyncio.Queue)


class _Poller:
    """Looks at the shortest interval that a subscriber asks for, and ends with its last subscriber."""

    def __init__(self, key: Hashable, project: CachedProject) -> None:
        self._key = key
        self._project = project
        self._subscribers: set[_Subscriber] = set()
        self._last_look = -math.inf
        self._next_look = math.inf
        self._plans_changed = asyncio.Event()
        # An empty context, or Airflow would take all that is logged here for the first trigger's.
        self._task = contextvars.Context().run(asyncio.create_task, self._run(), name="dw-gate poller")

    def add(self, subscriber: _Subscriber) -> None:
        self._subscribers.add(subscriber)
        # However many arrive, they do not bring the looks closer together than they ask for.
        wanted = max(subscriber.due, self._last_look + subscriber.trigger.interval)
        if wanted < self._next_look:
            self._next_look = wanted
            self._plans_changed.set()

    def remove(self, subscriber: _Subscriber) -> None:
        self._subscribers.discard(subscriber)
        if not self._subscribers:
            self._plans_changed.set()

    async def _run(self) -> None:
        thread = ThreadPoolExecutor(1, thread_name_prefix="dw-gate")
        try:
            while self._subscribers:
                seconds_left = self._next_look - time.monotonic()
                if seconds_left > 0:
                    self._plans_changed.clear()
                    with suppress(asyncio.TimeoutError):
                        await asyncio.wait_for(self._plans_changed.wait(), seconds_left)
                else:
                    await self._poll(thread)
        finally:
            del _pollers[self._key]
            thread.submit(self._project.close)
            thread.shutdown(wait=False)

    async def _poll(self, thread: ThreadPoolExecutor) -> None:
        """Look for those whose turn is nearer to this look than to the next, and pass on any news."""
        horizon = time.monotonic() + self._shortest_interval() / 2
        asking = [subscriber for subscriber in self._subscribers if subscriber.due <= horizon]
        triggers = [subscriber.trigger for subscriber in asking]
        try:
            answers = await on_thread(partial(self._look, triggers), thread) if triggers else []
        except Exception as error:  # Each trigger logs it.
            answers = [error] * len(triggers)

        self._last_look = time.monotonic()
        for subscriber, answer in zip(asking, answers, strict=True):
            subscriber.due = self._last_look + subscriber.trigger.interval
            if answer:
                subscriber.answers.put_nowait(answer)
            if answer and not isinstance(answer, dw_core.Unreachable):
                self.remove(subscriber)
        self._next_look = self._last_look + self._shortest_interval()

    def _look(self, triggers: Sequence[StoreTrigger]) -> list[Answer]:
        with self._project.use() as project:
            if not self._project.has_files:
                return triggers[0].poll_store_alone(project, triggers)
            return triggers[0].poll(project, triggers)

    def _shortest_interval(self) -> float:
        return min((subscriber.trigger.interval for subscriber in self._subscribers), default=0)
