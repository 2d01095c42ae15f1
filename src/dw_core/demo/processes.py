"""Child processes that log to files and do not outlive their owner."""

from __future__ import annotations

import contextlib
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import psutil  # type: ignore[import-untyped, unused-ignore]

from dw_core.errors import DwError

T = TypeVar("T")


class Processes:
    """Named commands that share an environment and are stopped together."""

    def __init__(self, owner: str, folder: Path, env: Mapping[str, str]) -> None:
        self._owner = owner
        self._folder = folder
        self._env = dict(env)
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def log(self, name: str) -> Path:
        """Return the file that the named command writes to."""
        return self._folder / "logs" / f"{name}.log"

    def start(self, name: str, command: Sequence[str]) -> None:
        """Start a command in the background."""
        self.log(name).parent.mkdir(parents=True, exist_ok=True)
        with self.log(name).open("wb") as log:
            # A session of its own keeps Ctrl-C from reaching the child before we have listed its children.
            self._running[name] = subprocess.Popen(
                command,
                cwd=self._folder,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    def finish(self, name: str, timeout: float) -> str:
        """Wait for a command that should end by itself, and return its output."""
        try:
            status = self._running[name].wait(timeout)
        except subprocess.TimeoutExpired:
            raise self._failure(name, f"did not finish in {timeout:.0f} s") from None
        del self._running[name]
        if status:
            raise self._failure(name, f"ended with status {status}")
        return self.log(name).read_text(errors="replace")

    def wait_for(self, condition: Callable[[], T | None], what: str, timeout: float) -> T:
        """Return the condition's first true value. Fails at once if one of the commands has stopped."""
        deadline = time.monotonic() + timeout
        while not (value := condition()):
            for name, process in self._running.items():
                if process.poll() is not None:
                    raise self._failure(name, f"stopped with status {process.returncode}")
            if time.monotonic() > deadline:
                logs = self._folder / "logs"
                raise DwError(f"Waited {timeout:.0f} s for {what}. {self._owner}'s logs are in {logs}.")
            time.sleep(0.5)
        return value

    def stop(self, *names: str) -> None:
        """End the named commands, or all of them, with everything that they started."""
        roots = [self._running.pop(name) for name in names or list(self._running)]
        family: list[psutil.Process] = []
        # An orchestrator may move a task to a new session, so a process group would miss a running dbt.
        pending = [psutil.Process(root.pid) for root in roots if root.poll() is None]
        while pending:
            process = pending.pop()
            with contextlib.suppress(psutil.NoSuchProcess):
                process.suspend()  # so that it starts nothing between the listing and the kill
                family.append(process)
                pending.extend(process.children())
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        for root in roots:
            root.wait()

    def _failure(self, name: str, what: str) -> DwError:
        tail = "\n".join(self.log(name).read_text(errors="replace").splitlines()[-15:])
        return DwError(f"{self._owner}'s {name} {what}. The end of {self.log(name)}:", *tail.splitlines())


@contextlib.contextmanager
def signals_unwind() -> Iterator[None]:
    """Turn the first signal to stop into an exception, and let no second one cut the clean-up short."""
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

    def unwind(number: int, _frame: object) -> None:
        for each in numbers:
            signal.signal(each, signal.SIG_IGN)
        raise SystemExit(128 + number)

    previous = {number: signal.signal(number, unwind) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def free_port() -> int:
    """Return a loopback port that nothing listens on now."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
