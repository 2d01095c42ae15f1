"""Publish what was kept back, once nothing holds it, and finish what a dead publisher began."""

from __future__ import annotations

from dataclasses import replace

from dw_core.checks.publications import Build, PendingPublication
from dw_core.errors import DwError, logged_and_ignored
from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.project import Project
from dw_core.runtime.publishing.pending import end_pending, every_pending, put_pending
from dw_core.runtime.publishing.verdicts import holds_against
from dw_core.store.holds import Hold
from dw_core.store.named_values import PUBLISHING
from dw_core.views.publication import Publication


def due_publications(project: Project) -> list[PendingPublication]:
    """The pending ones that this project can make now. This asks only the store."""
    with project.store.read() as connection:
        every = every_pending(connection)
    every = [pending for pending in every if pending.retry_at is None or pending.retry_at <= project.now()]
    if not every or not project.has_warehouse:
        return []
    catalog = catalog_of(project)
    # Another project that shares the store may have asked for the rest.
    ours = [pending for pending in every if set(pending.tables) <= catalog.published.by_id.keys()]
    with project.store.read() as connection:
        due = []
        for pending in ours:
            holds = holds_against(project, catalog, connection, pending)
            if all(_ends_with_a_check(hold, pending) for hold in holds):
                due.append(pending)
    return due


def _ends_with_a_check(hold: Hold, pending: PendingPublication) -> bool:
    """Whether it is for a check of these very tables that could not run. Publishing repeats that."""
    return hold.incident is None and hold.table in pending.tables and not hold.awaits_build


def publish_due(project: Project) -> list[Publication]:
    """Make each of them. A candidate that has changed since its last check is checked again."""
    publications = []
    for pending in due_publications(project):
        from dw_core.runtime.publishing.publisher import Publisher

        builds = [_as_last_checked(project, build) for build in _as_configured_now(project, pending)]
        publications.append(Publisher(project, builds, pending.declared, pending.run_id).run())
    return publications


def _as_configured_now(project: Project, pending: PendingPublication) -> tuple[Build, ...]:
    """A table may have got a `window` since, or lost it. The rows asked for then have no check any more."""
    from dw_core.runtime.examine import settings_of
    from dw_core.runtime.submit import time_and_window

    catalog, builds = catalog_of(project), []
    for build in pending.builds:
        with logged_and_ignored(DwError):  # The publisher reports settings that are wrong.
            settings = settings_of(project, catalog.graph.nodes[build.table], pending.declared)
            if bool(settings.window) != bool(build.window):
                build = Build(build.table, *time_and_window(project, settings, build.at, None))
        builds.append(build)
    if tuple(builds) != pending.builds:
        with project.store.write() as connection:
            end_pending(connection, pending.builds)
            put_pending(connection, catalog.lineage, replace(pending, builds=tuple(builds)))
    return tuple(builds)


def _as_last_checked(project: Project, build: Build) -> Build:
    """A later check of the same rows has the logical time that counts now."""
    with project.store.read() as connection:
        record = PUBLISHING.get(connection, build.table)
    candidate = record and record.candidate(build.window)
    return replace(build, at=max(build.at, candidate.at)) if candidate else build
