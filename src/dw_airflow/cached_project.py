"""A project that stays open between polls, since reading dw.yml and the lineage costs more than a poll."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import dw_core
from dw_airflow.compat.bundles import download, path_in_downloads
from dw_airflow.connections import store_url
from dw_airflow.hook import DwHook, find_connection

log = logging.getLogger(__name__)

MAX_AGE = 300
"""Seconds after which Airflow's connections are looked up again, and a DAG bundle is refreshed."""


class CachedProject:
    """Opens a hook's project anew after an error, an edit to dw.yml, or ``MAX_AGE``. For one thread."""

    def __init__(self, hook_arguments: Mapping[str, Any]) -> None:
        self._hook_arguments = hook_arguments
        self._stack = ExitStack()
        self._project: dw_core.Project | None = None
        self._file: str | None = None
        self._file_version: tuple[int, ...] | None = None
        self._expires = 0.0
        self.has_files = True
        """False if dw.yml is out of this process's reach, so that the project is its store alone."""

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
        arguments = dict(self._hook_arguments)
        if in_bundle := arguments.pop("config_in_bundle", None):
            arguments["config"] = _from_bundle(in_bundle) or arguments["config"]
        hook = DwHook(**arguments)
        self._file, self._file_version = hook.config, _version_of(hook.config)
        self._expires = time.monotonic() + MAX_AGE
        self.has_files = hook.config is None or self._file_version is not None
        if hook.store_conn_id and not self.has_files:
            store = store_url(find_connection(hook, hook.store_conn_id))
            store_alone = dw_core.Project.load(store=store, environment=hook.environment)
            self._project = self._stack.enter_context(store_alone)
        else:
            self._project = self._stack.enter_context(hook.project())
        return self._project


def project_arguments(hook: DwHook) -> dict[str, str | None]:
    """Return what a triggerer needs to open the hook's project, on whichever machine it runs."""
    in_bundle = path_in_downloads(Path(hook.config)) if hook.config else None
    if in_bundle is None:
        return hook.arguments
    return {**hook.arguments, "config_in_bundle": str(in_bundle)}


def _from_bundle(path: str) -> str | None:
    try:
        return str(download(Path(path)))
    except Exception as error:  # A bundle's class may raise anything. Its text may have a URL with a token.
        log.warning("The triggerer could not fetch the DAG bundle of %s: %s", path, type(error).__name__)
        return None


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
