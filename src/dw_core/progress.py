"""Say what long work is doing. The work names its steps, and a thread shows them once it has taken a while.

By default the lines go to the log. The command line has displays of its own, in `cli/progress.py`.
"""

from __future__ import annotations

import contextvars
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import TypeVar

from dw_core.inert import inert

T = TypeVar("T")


@dataclass
class Step:
    """Something that is being done, perhaps to each of `total` things in turn."""

    doing: str
    total: int | None = None
    number: int = 0
    name: str = ""

    def advance(self, name: str = "") -> None:
        """Begin on the next thing."""
        self.number, self.name = self.number + 1, name

    def each(self, things: Iterable[T], name: Callable[[T], str] = str) -> Iterator[T]:
        """Pass the things on, and advance to each."""
        for thing in things:
            self.advance(name(thing))
            yield thing

    def __str__(self) -> str:
        text = f"{self.doing} {self.name}" if self.name else self.doing
        if not self.number or not self.total or self.total == 1:
            return text
        return f"{text} ({self.number:,} of {self.total:,})"


class Display:
    """Sends progress to the log, `after` some seconds of work and then `every` so many."""

    after: float = 15
    every: float = 30

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.clock = clock

    def opened(self) -> AbstractContextManager[object]:
        """Entered for as long as the work lasts."""
        return nullcontext()

    def show(self, line: str) -> None:
        logging.getLogger("dw_core").info("%s", line)


class _ThisThread(threading.local):
    def __init__(self) -> None:
        self.display = Display()
        self.steps: list[Step] = []


_this_thread = _ThisThread()


@contextmanager
def step(doing: str, total: int | None = None) -> Iterator[Step]:
    """Name what the block does, as in `step("Checking", len(tables))`. Steps may nest."""
    steps, new = _this_thread.steps, Step(doing, total)
    with nullcontext() if steps else _watched(steps, _this_thread.display):
        steps.append(new)
        try:
            yield new
        finally:
            steps[:] = [other for other in steps if other is not new]


@contextmanager
def shown_on(display: Display) -> Iterator[None]:
    """Send the progress of this thread's work to `display`."""
    before, _this_thread.display = _this_thread.display, display
    try:
        yield
    finally:
        _this_thread.display = before


@contextmanager
def _watched(steps: list[Step], display: Display) -> Iterator[None]:
    """The showing has a thread of its own, so that it goes on during one long query."""
    began, ended = display.clock(), threading.Event()

    def watch() -> None:
        pause = display.after
        while not ended.wait(pause):
            pause = display.every
            if doing := " > ".join(map(str, tuple(steps))):
                minutes, seconds = divmod(int(display.clock() - began), 60)
                display.show(inert(f"[{minutes}:{seconds:02}] {doing}"))

    # An orchestrator may tell from the context which task a line of the log belongs to.
    context = contextvars.copy_context()
    watcher = threading.Thread(target=context.run, args=(watch,), name="dw-gate progress", daemon=True)
    with display.opened():
        try:
            watcher.start()
            yield
        finally:
            ended.set()
            if watcher.is_alive():
                watcher.join()
