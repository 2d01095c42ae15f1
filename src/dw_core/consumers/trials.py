"""What `dw doctor` says of imports. It asks only the store, as most machines have no token."""

from __future__ import annotations

from collections.abc import Iterator

from dw_core.config.consumer_sources import ConsumerSources
from dw_core.names import DEFAULT_WAREHOUSE
from dw_core.runtime.project import Project
from dw_core.store import imported_consumers
from dw_core.views.doctor import Trial
from dw_core.words import moment


def import_trials(project: Project, sources: ConsumerSources) -> Iterator[Trial]:
    """One for each tool."""
    with project.members.get(DEFAULT_WAREHOUSE, project).store.read() as connection:
        states = imported_consumers.states(connection, sources)
    for tool, state in states.items():
        subject, at = f"import {tool}", state.completed_at
        detail = f"The last complete import was at {moment(at)}." if at else "No import has been complete."
        if state.problem:
            detail += f" The latest: {state.problem}"
        if at is None or project.now() - at > sources.max_age:
            advice = "Holds may miss its consumers. Run `dw import-consumers` on a schedule."
            yield Trial(subject, "problem", f"{detail} {advice}")
        else:
            yield Trial(subject, "note" if state.problem else "ok", detail)
