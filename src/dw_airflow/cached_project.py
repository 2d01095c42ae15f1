"""A project that stays open between polls, since reading dw.yml and the lineage costs more than a poll."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import dw_core
from dw_airflow.hook import DwHook

MAX_AGE = 300
"""Seconds after which Airflow's connections are looked up again."""


class CachedProject:
    """Opens a hook's project anew after an error, an edit to dw.yml, or ``MAX_AGE``. For one thread."""

    def __init__(self, hook_arguments: Mapping[str, Any]) -> None:
        self._hook_arguments = hook_arguments
        self._stack = ExitStack()
        self._project: dw_core.Project | None = None
        self._file: str | None = None
        self._file_version: tuple[int, ...] | None = None
        self._expires = 0.0

    @contextmanager
    def use(self) -> Iterator[dw_core.Project]:
        """The project, for a ``with`` block."""
        if time.monotonic() > self._expires or _version_of(self._file) != self._file_version:
            self.close()
        try:
            yield self._project or self._open()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._project = None
        self._stack.close()

    def _open(self) -> dw_core.Project:
        hook = DwHook(**self._hook_arguments)
        self._file, self._file_version = hook.config, _version_of(hook.config)
        self._expires = time.monotonic() + MAX_AGE
        self._project = self._stack.enter_context(hook.project())
        return self._project


def _version_of(config: str | None) -> tuple[int, ...] | None:
    """A value that changes with the file, also when a link is turned to another. None if there is no file."""
    if config is None:
        return None
    file = Path(config)
    try:
        status = (file / "dw.yml" if file.is_dir() else file).stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size
