"""A whole deadline for each wait on a warehouse.

A server's own time limit does not help once the server, a pooler or the network has frozen, and no driver
bounds all that it does. So a driver works on a thread of its own, which can be left behind.
"""

from __future__ import annotations

import contextvars
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from dw_core.warehouse.failures import NoAnswer

T = TypeVar("T")

GRACE = 10.0
"""Seconds past a query's time limit in which the warehouse must answer, if only that it stopped it."""
OPENING = 40.0
"""Seconds to connect, sign in and answer a first question."""
CLOSING = 3.0
SECOND_CHANCE = 5.0
"""`OPENING`, for a warehouse that has just failed to answer."""
REMEMBERED = 60.0
"""For how many seconds a failure to answer counts."""

_left_behind: set[Future[Any]] = set()


def start(work: Callable[[], T]) -> Future[T]:
    """Begin `work` on a thread that sees the caller's context variables, and keeps no process alive."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    context = contextvars.copy_context()
    threading.Thread(target=context.run, args=(run,), name="dw-warehouse", daemon=True).start()
    return outcome


def ends_within(outcome: Future[Any], seconds: float) -> bool:
    """Wait for work to end, well or badly. If it does not, it is left behind."""
    if wait([outcome], seconds).done:
        return True
    _left_behind.add(outcome)
    outcome.add_done_callback(_left_behind.discard)
    return False


def wait_for_left_behind(seconds: float) -> None:
    """Give work that missed its deadline this much longer to end."""
    wait(list(_left_behind), seconds)


class Outage:
    """Remembers that a warehouse did not answer, so that many tables do not each wait for it in turn.

    After one such failure it gets a short second chance, as only one connection may have frozen. After two
    it is left alone for a while.
    """

    def __init__(self) -> None:
        self._reason = ""
        self._forgotten_at = 0.0
        self._is_repeated = False

    def is_suspected(self) -> bool:
        """Whether it has just failed once. Raises NoAnswer if it is being left alone."""
        if time.monotonic() >= self._forgotten_at:
            return False
        if self._is_repeated:
            raise NoAnswer(f"The warehouse was not asked, as it has just failed twice. {self._reason}")
        return True

    def note(self, error: Exception, *, repeated: bool) -> None:
        """Remember a wait that ended without an answer."""
        if not repeated:
            self._reason = str(error)
        self._forgotten_at = time.monotonic() + REMEMBERED
        self._is_repeated = repeated
