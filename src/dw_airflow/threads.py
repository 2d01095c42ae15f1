"""Runs a trigger's blocking work off the triggerer's event loop."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import TypeVar

from asgiref.sync import sync_to_async

T = TypeVar("T")

_triggerer_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("dw_triggerer_loop", default=None)


async def on_thread(work: Callable[[], T], threads: ThreadPoolExecutor | None = None) -> T:
    """Call ``work`` on a thread from which it may ask Airflow for connections, runs and answers.

    From 3.0 to 3.2, all of a triggerer's questions share one stream, and the triggerer dies if an answer is
    read out of turn. That happens to a question from a thread that asgiref did not start, and to one that is
    cancelled halfway. So ``work`` runs to its end even if its trigger is cancelled.
    """
    _triggerer_loop.set(asyncio.get_running_loop())
    # Not asgiref's one default thread, where a slow store would stall other people's triggers.
    call = sync_to_async(work, thread_sensitive=False, executor=threads)
    return await asyncio.shield(call())


def asking_airflow(work: Callable[[], T]) -> T:
    """Call ``work`` from a thread that the core started. In a triggerer, it moves to one that may ask."""
    loop = _triggerer_loop.get()
    if loop is None:
        return work()
    with ThreadPoolExecutor(1) as thread:  # The loop's own may all be waiting for this.
        return asyncio.run_coroutine_threadsafe(on_thread(work, thread), loop).result()
