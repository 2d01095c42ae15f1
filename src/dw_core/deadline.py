"""A limit on the whole of a wait. A socket's timeout starts again with every byte, and misses a lookup."""

from __future__ import annotations

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")


def within(seconds: float, work: Callable[[], T]) -> T:
    """What `work` returns or raises. Raises TimeoutError if it takes longer than `seconds`.

    Work that is late cannot be stopped. It goes on unheeded, on a thread that does not delay the exit,
    so it must be safe to repeat, and must not touch the store.
    """
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="dw-gate wait", daemon=True).start()
    if not wait([outcome], seconds).done:
        raise TimeoutError(f"no whole answer within {seconds:g} s")
    return outcome.result()
