"""Check candidates, and replace the published rows with those that have passed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from dw_core import progress
from dw_core.checks.publications import Build
from dw_core.checks.results import Window
from dw_core.errors import ConfigError
from dw_core.runtime.catalog import catalog_of, resolve
from dw_core.runtime.checking import tables_asked_for
from dw_core.runtime.examine import settings_of
from dw_core.runtime.members.incidents import in_every_member
from dw_core.runtime.members.names import divide, locate
from dw_core.runtime.members.results import shown_publication
from dw_core.runtime.outbox import alerts_grouped
from dw_core.runtime.project import Project
from dw_core.runtime.publishing.publisher import Publisher
from dw_core.runtime.publishing.resume import publish_due
from dw_core.runtime.renames.follow import follow_renames
from dw_core.runtime.selection import names_one_table
from dw_core.runtime.submit import time_and_window
from dw_core.runtime.unchecked import Asked
from dw_core.views.publication import Publication
from dw_core.words import listed, some


def publish(
    project: Project,
    *tables: str,
    exclude: str | None = None,
    at: datetime | None = None,
    window: Window | None = None,
    declared: Mapping[str, Any] | None = None,
    run_id: str | None = None,
) -> Publication:
    """Check the tables' candidates, and publish them all in one step, or none.

    What is kept back is published by `tick` once its hold has ended.

    Args:
        project: From `Project.load`.
        tables: Names, dbt selectors or patterns. Of a selection, those that have `publish` count.
        exclude: The same, for tables to leave out.
        at: The logical time, as for `check`.
        window: The rows to check and to publish, for a table that has a `window` column.
        declared: The keys of a `tables` entry in dw.yml, laid over each table's own entry.
        run_id: The caller's run. An incident's own rebuild publishes once the checks pass again.

    Returns:
        What became of them. A warehouse that fails gives the status `error`, and does not raise.

    Raises:
        DwError: A name is unknown, a table has no `publish`, or the store does not answer.
    """
    asked = Asked(tables, [exclude] if exclude else (), at, window, declared)
    return publish_selected(project, asked, run_id, together=True)[0]


def publish_selected(
    project: Project, asked: Asked, run_id: str | None, *, together: bool
) -> list[Publication]:
    """As `publish`. Unless they go `together`, each table has a publication of its own, parents first."""
    if project.is_whole and asked.wanted:
        return _publish_in_members(project, asked, run_id, together=together)
    follow_renames(project)
    is_repeat = asked.at is None
    at = project.now() if asked.at is None and asked.window is None else asked.at
    builds = []
    for table in _published_among(project, asked):
        settings = settings_of(project, catalog_of(project).graph.nodes[table], asked.declared)
        builds.append(Build(table, *time_and_window(project, settings, at, asked.window)))
    groups = [builds] if together else [[build] for build in builds]
    publications = []
    with alerts_grouped(project), progress.step("Publishing", len(groups)) as publishing:
        for group in groups:
            publishing.advance(some([build.table for build in group], 1))
            publications.append(Publisher(project, group, asked.declared, run_id, is_repeat=is_repeat).run())
    return publications


def publish_kept_back(project: Project) -> list[Publication]:
    """Publish the builds that were kept back, and that nothing holds any more. `tick` does this too.

    Args:
        project: From `Project.load`.

    Returns:
        What became of each. A candidate that has changed since its check is checked again.
    """
    with alerts_grouped(project):
        by_member = in_every_member(project, publish_due)
    return [shown_publication(member, each) for member, publications in by_member for each in publications]


def _publish_in_members(
    project: Project, asked: Asked, run_id: str | None, *, together: bool
) -> list[Publication]:
    named = {locate(project, name) for name in asked.wanted if names_one_table(project, [name])}
    parts = {}
    for share in divide(project, asked.wanted, asked.excluded):
        member = share.member
        wanted = [text for text in share.wanted if (member, text) in named or _picks_published(member, text)]
        if wanted:
            parts[member] = replace(asked, wanted=wanted, excluded=share.excluded)
    if not parts:
        raise _not_published(asked.wanted)
    if together and len(parts) > 1:
        kind = "warehouses" if len({member.viewpoint.name for member in parts}) > 1 else "dbt projects"
        names = listed([member.member_name for member in parts])
        raise ConfigError(
            f"Tables of different {kind} ({names}) cannot be published in one transaction, "
            "so nothing was published. Publish them apart, or with --each."
        )
    publications = []
    with alerts_grouped(project):
        for member, part in parts.items():
            made = publish_selected(member, part, run_id, together=together)
            publications += [shown_publication(member, each) for each in made]
    return publications


def _picks_published(member: Project, text: str) -> bool:
    """Whether a part of a selection has a table with `publish`."""
    tables = [resolve(member, name).id for name in tables_asked_for(member, Asked([text]))]
    catalog = catalog_of(member)
    ids = {catalog.published.id_for(table) for table in tables}
    return not ids.isdisjoint([*catalog.published.by_id, *catalog.published.mistakes])


def _published_among(project: Project, asked: Asked) -> list[str]:
    if not asked.wanted:
        raise ConfigError("Name a table to publish.")
    selected = [resolve(project, name).id for name in tables_asked_for(project, asked)]
    named = [resolve(project, name).id for name in asked.wanted if names_one_table(project, [name])]
    catalog = catalog_of(project)
    # A table that only the warehouse knew has just been found, and so got its published name.
    selected = [catalog.graph.find(table).id for table in selected]
    for table in selected:
        if mistake := catalog.published.mistakes.get(table):
            raise ConfigError(mistake)
        if table in named and table not in catalog.published.by_id:
            raise _not_published([table])
    tables = [table for table in selected if table in catalog.published.by_id]
    if not tables:
        raise _not_published(asked.wanted)
    return _parents_first(project, tables)


def _parents_first(project: Project, tables: Sequence[str]) -> list[str]:
    graph = catalog_of(project).graph
    return [table for table in graph.in_build_order({*tables, *graph.upstream(*tables)}) if table in tables]


def _not_published(names: Sequence[str]) -> ConfigError:
    return ConfigError(
        f"{' '.join(names)} has no candidate to publish. Under `tables` in dw.yml, give it "
        "`publish: {from: SCHEMA.TABLE}`."
    )
