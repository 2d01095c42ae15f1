"""Look for the signs that an owner's step is done. This is polled, so what is slow or billed is rested."""

from __future__ import annotations

import time
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

from dw_core.config.domains import Autonomy
from dw_core.errors import DwError, Refused
from dw_core.incidents.incident import Incident, State
from dw_core.incidents.plan import Signal, Step
from dw_core.repairs.edits.text import FILL_IN, checksum
from dw_core.runtime.catalog import dbt_folder
from dw_core.runtime.project import Project
from dw_core.warehouse.engines import is_billed

SLOW = 1.0
REST_PER_SECOND = timedelta(seconds=20)
LONGEST_REST = timedelta(minutes=5)
_resting: dict[tuple[Path, str], datetime] = {}
"""By process, since a poller may load its project anew each time."""


def has_arrived(project: Project, incident: Incident, step: Step) -> bool:
    """Checks that pass again count too: the fault was then mended in some way that no signal foresaw."""
    if _unfilled(project, step):
        return False
    # A pull request may have been merged and built elsewhere with its placeholders, which pass the checks.
    if incident.passing and not (step.link and FILL_IN in step.body):
        return True
    faults = {signal.fault for signal in step.signals}
    shown = {signal.fault for signal in step.signals if _shows(project, incident, step, signal)}
    if faults and shown == faults:
        return True
    return bool(step.link) and _shows(project, incident, step, Signal("merged", step.link))


def require_filled_in(project: Project, incident: Incident) -> None:
    """A placeholder is not NULL, so it would pass the very check that it stands in for."""
    for step in incident.plan.steps:
        if path := _unfilled(project, step):
            raise Refused(
                f"{path} still has {FILL_IN} in it. Replace each with the right value, and rebuild."
            )


def _unfilled(project: Project, step: Step) -> str | None:
    files = (s.subject for s in step.signals if s.kind == "file_changed" and FILL_IN in step.body)
    return next((path for path in files if FILL_IN.encode() in (_read(project, path) or b"")), None)


def _shows(project: Project, incident: Incident, step: Step, signal: Signal) -> bool:
    if signal.kind == "file_changed":
        content = _read(project, signal.subject)
        return content is not None and checksum(content) != signal.before
    if signal.kind == "merged":
        return _rested(project, signal, lambda: _is_merged(project, step, signal.subject))
    # A query wakes the warehouse, so it waits until its answer could start a rebuild.
    matters = incident.state is State.APPROVED or incident.policy.autonomy >= Autonomy.L3
    return matters and _rested(project, signal, lambda: _is_zero(project, signal.subject))


def _rested(project: Project, signal: Signal, look: Callable[[], bool]) -> bool:
    key, now = (project.root, signal.subject), project.now()
    if now < _resting.get(key, now):
        return False
    _resting.pop(key, None)
    started, rest = time.monotonic(), timedelta(0)
    try:
        if look():
            return True
    except DwError as error:  # What cannot be seen has not arrived.
        rest = timedelta(seconds=getattr(error, "seconds", 0))
    if (spent := time.monotonic() - started) > SLOW:
        rest = max(rest, min(spent * REST_PER_SECOND, LONGEST_REST))
    if signal.kind == "query_is_zero" and is_billed(project.config.warehouse or ""):
        rest = LONGEST_REST
    if rest:
        _resting[key] = now + rest
    return False


def _is_zero(project: Project, query: str) -> bool:
    with project.warehouse() as warehouse:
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
        return None
