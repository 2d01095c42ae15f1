"""A deadline for each wait on a Postgres store.

A server's own time limits do not help when the network, a pooler or the server itself has frozen, and
neither driver has one for reading. So a thread shuts the socket, which ends the wait with an error.
"""

from __future__ import annotations

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any


class Watchdog:
    """Cuts one transaction's connection once it has waited `seconds` for one answer."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.expired = False
        self._socket: socket.socket | None = None
        self._waiting_since: float | None = None
        self._lock = threading.Lock()
        self._ended = threading.Event()

    def __enter__(self) -> Watchdog:
        threading.Thread(target=self._watch, name="dw-store-watchdog", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._keep(None)

    def attach(self, driver_connection: Any) -> None:
        """Name the connection to cut."""
        # A duplicate, because the driver may close its own and the number then be reused.
        self._keep(socket.socket(fileno=socket.dup(driver_connection.fileno())))

    def start_wait(self) -> None:
        self._waiting_since = time.monotonic()

    def end_wait(self) -> None:
        self._waiting_since = None

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Take the whole block for one wait."""
        self.start_wait()
        try:
            yield
        finally:
            self.end_wait()

    def _keep(self, duplicate: socket.socket | None) -> None:
        with self._lock:
            if self._socket:
                self._socket.close()
            self._socket = duplicate

    def _watch(self) -> None:
        pause = self.seconds
        while not self._ended.wait(pause):
            since = self._waiting_since
            pause = self.seconds if since is None else since + self.seconds - time.monotonic()
            if pause <= 0:
                self._cut()
                pause = 0.1  # A connection that is still being made is cut once it is attached.

    def _cut(self) -> None:
        self.expired = True
        with self._lock, suppress(OSError):  # The server may have hung up first.
            if self._socket:
                self._socket.shutdown(socket.SHUT_RDWR)
