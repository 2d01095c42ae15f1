"""Hex's projects, and the tables that they have queried. Hex does not tell the columns."""

from __future__ import annotations

from operator import attrgetter

from dw_core import progress
from dw_core.config.consumer_sources import Hex
from dw_core.consumers.api import PAGE_SIZE, Api, Page, Shape, Unreadable, in_path
from dw_core.consumers.found import Found, Reads


class _Cursors(Shape):
    after: str | None = None


class _Owner(Shape):
    email: str | None = None


class _Project(Shape):
    id: str
    title: str = ""
    owner: _Owner | None = None
    archived_at: str | None = None
    trashed_at: str | None = None


class _Projects(Shape):
    values: list[_Project]
    pagination: _Cursors | None = None


class _Table(Shape):
    table_name: str
    data_connection_id: str | None = None
    data_connection_name: str | None = None


class _Tables(Shape):
    values: list[_Table]
    pagination: _Cursors | None = None


def read_hex(api: Api, settings: Hex) -> list[Found]:
    """The projects that are neither archived nor in the trash."""
    projects: list[_Project] = api.every(
        "projects", lambda after: _page(api, _Projects, after, "/api/v1/projects"), attrgetter("id")
    )
    projects = [project for project in projects if not (project.archived_at or project.trashed_at)]
    found = []
    with progress.step("Reading", len(projects)) as step:
        for project in step.each(projects, attrgetter("title")):
            try:
                found.append(_found(api, settings, project))
            except Unreadable as error:
                plan = " Hex tells a project's tables only on its Enterprise plan." * (error.status == 403)
                api.problems.append(f'"{project.title}" was not read. {error}{plan}')
    return found


def _found(api: Api, settings: Hex, project: _Project) -> Found:
    tables: list[_Table] = api.every(
        f'the tables of "{project.title}"',
        lambda after: _page(api, _Tables, after, "/api/v1/projects/{}/queriedTables", project.id),
        attrgetter("data_connection_id", "table_name"),
    )
    reads, wanted = Reads(), {name.lower() for name in settings.connections}
    for table in tables:
        connection = {(name or "").lower() for name in (table.data_connection_id, table.data_connection_name)}
        if not wanted or wanted & connection:
            reads.add(table.table_name)
    url = settings.workspace and f"{settings.url}/{in_path(settings.workspace)}/hex/{in_path(project.id)}"
    owner = project.owner.email if project.owner else None
    return Found(project.id, project.title, "notebook", reads, owner, url, f'"{project.title}" in Hex.')


def _page(api: Api, shape: type[_Projects | _Tables], after: str | None, path: str, *ids: str) -> Page:
    page = api.get(shape, path, *ids, limit=PAGE_SIZE, after=after)
    return Page(page.values, (page.pagination and page.pagination.after) or None)
