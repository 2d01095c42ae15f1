"""Look for the signs that an owner's step is done. This is polled, so slow or billed lookups back off."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

from dw_core.config.domains import Autonomy
from dw_core.errors import DwError, Refused, log_handled
from dw_core.incidents.incident import Incident, State
from dw_core.incidents.plan import Signal, Step
from dw_core.repairs.edits.text import FILL_IN, checksum
from dw_core.runtime.catalog import dbt_folder
from dw_core.runtime.project import Project

SLOW_SECONDS = 1.0
PAUSE_PER_SECOND = timedelta(seconds=20)
"""How long a slow lookup is left alone, for each second that it took."""
LONGEST_PAUSE = timedelta(minutes=5)

_paused_until: dict[tuple[Path, str], datetime] = {}
"""For the whole process, since a poller may load its project anew each time."""

log = logging.getLogger("dw_core")


def is_done(project: Project, incident: Incident, step: Step) -> bool:
    """Whether a step can be seen to be done.

    Checks that pass again count too: the fault was then mended in some way that no signal foresaw.
    """
    if _file_with_placeholder(project, step):
        return False
    # A pull request may have been merged and built elsewhere with its placeholders, which pass the checks.
    if incident.passing and not (step.link and FILL_IN in step.body):
        return True
    faults = {signal.fault for signal in step.signals}
    mended = {signal.fault for signal in step.signals if _shows(project, incident, step, signal)}
    if faults and mended == faults:
        return True
    return bool(step.link) and _shows(project, incident, step, Signal("merged", step.link))


def require_filled_in(project: Project, incident: Incident) -> None:
    """Refuse while a file still has a placeholder. That is not NULL, so it would pass the check."""
    for step in incident.plan.steps:
        if path := _file_with_placeholder(project, step):
            raise Refused(
                f"{path} still has {FILL_IN} in it. Replace each with the right value, and rebuild."
            )


def _file_with_placeholder(project: Project, step: Step) -> str | None:
    if FILL_IN not in step.body:
        return None
    for signal in step.signals:
        if signal.kind == "file_changed" and FILL_IN.encode() in (_read(project, signal.subject) or b""):
            return signal.subject
    return None


def _shows(project: Project, incident: Incident, step: Step, signal: Signal) -> bool:
    if signal.kind == "file_changed":
        content = _read(project, signal.subject)
        return content is not None and checksum(content) != signal.before
    if signal.kind == "merged":
        return _look_with_backoff(project, signal, lambda: _is_merged(project, step, signal.subject))
    # A query wakes the warehouse, so it waits until its answer could start a rebuild.
    if incident.state is not State.APPROVED and incident.policy.autonomy < Autonomy.L3:
        return False
    return _look_with_backoff(project, signal, lambda: _is_zero(project, signal.subject))


def _look_with_backoff(project: Project, signal: Signal, look: Callable[[], bool]) -> bool:
    """Call `look`, unless an earlier call was slow, billed or rate-limited and its pause is not over."""
    key, now = (project.root, signal.subject), project.now()
    if now < _paused_until.get(key, now):
        return False
    _paused_until.pop(key, None)

    started, pause = time.monotonic(), timedelta(0)
    try:
        if look():
            _paused_until.pop(key, None)
            return True
    except DwError as error:  # What cannot be seen is not done.
        log.debug("A step's signal could not be looked at: %s", error)
        pause = timedelta(seconds=getattr(error, "seconds", 0))

    seconds = time.monotonic() - started
    if seconds > SLOW_SECONDS:
        pause = max(pause, min(seconds * PAUSE_PER_SECOND, LONGEST_PAUSE))
    if pause:
        _paused_until[key] = max(now + pause, _paused_until.get(key, now))
    return False


def _is_zero(project: Project, query: str) -> bool:
    """Only an open connection tells whether it is billed: one that a caller passes has no URL."""
    with project.warehouse() as warehouse:
        if warehouse.engine.billed:
            _paused_until[project.root, query] = project.now() + LONGEST_PAUSE
        return warehouse.run(query, max_rows=1) == [(0,)]


def _is_merged(project: Project, step: Step, url: str) -> bool:
    settings = project.config.github
    if settings is None or settings.wait_for != "merge":
        return False
    from dw_core.github.pulls import merged_into, patched_files, pull_number

    number = pull_number(settings, url)
    base = merged_into(settings, number) if number else None
    if base and FILL_IN in step.body and step.kind == "diff":
        return not any(FILL_IN in text for text in patched_files(settings, step.body, base))
    return base is not None


def _read(project: Project, path: str) -> bytes | None:
    try:
        folder = dbt_folder(project)
        return (folder / path).read_bytes() if folder else None
    except OSError:
        log_handled()
        return None
