"""Progress on standard error: one live line on a terminal, else a plain line now and then."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO, cast

from dw_core.progress import Display

_ERASE = "\r\x1b[K"
_MARGIN = 3
"""Room for the ^C that a terminal echoes. A line that wrapped could not be erased."""


def display_for_stderr() -> Display:
    """The display that suits where standard error leads."""
    if sys.stderr is None or sys.stdout is None:
        return Display()
    if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        return LiveLine()
    return PlainLines()


class PlainLines(Display):
    """For a log, such as that of CI."""

    def show(self, line: str) -> None:
        with suppress(OSError):  # A log that has closed must not disturb the work.
            sys.stderr.write(f"{line}\n")


class LiveLine(Display):
    """One line that is drawn over itself, makes way for other output, and is erased at the end.

    Rich's live display would send standard output through its own stream, and leave the cursor hidden if the
    process were killed.
    """

    after = 1
    every = 0.2

    @contextmanager
    def opened(self) -> Iterator[None]:
        self._terminal, self._lock = sys.stderr, threading.RLock()
        self._is_drawn = self._is_mid_line = False
        out, err = (cast(TextIO, _Stream(stream, self)) for stream in (sys.stdout, sys.stderr))
        try:
            with redirect_stdout(out), redirect_stderr(err):
                yield
        finally:
            self._erase()

    def show(self, line: str) -> None:
        from rich.text import Text

        with self._lock, suppress(OSError):
            if self._is_mid_line:  # Such as a driver's prompt for a code.
                return
            columns = os.get_terminal_size(self._terminal.fileno()).columns or 80
            text = Text(line)
            text.truncate(max(columns - _MARGIN, 1), overflow="ellipsis")
            self._is_drawn = True
            self._terminal.write(_ERASE + text.plain)
            self._terminal.flush()

    def write_in_its_place(self, stream: TextIO, text: str) -> int:
        """Write other output. The line comes back below it."""
        with self._lock:
            self._erase()
            written = stream.write(text)
            if text and stream.isatty():
                self._is_mid_line = not text.endswith("\n")
            return written

    def _erase(self) -> None:
        with self._lock, suppress(OSError):
            if self._is_drawn:
                self._is_drawn = False
                self._terminal.write(_ERASE)
                self._terminal.flush()


class _Stream:
    """Standard output or error, for as long as a live line may be in its way."""

    def __init__(self, stream: TextIO, line: LiveLine) -> None:
        self._stream, self._line = stream, line

    def write(self, text: str) -> int:
        return self._line.write_in_its_place(self._stream, text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
