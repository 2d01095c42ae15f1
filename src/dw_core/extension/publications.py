"""For an orchestrator that publishes in a task of its own, and not in its watcher's `tick`."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime

from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.members.incidents import in_every_member, user_names
from dw_core.runtime.members.names import locate
from dw_core.runtime.project import Project
from dw_core.runtime.publishing.pending import every_pending
from dw_core.runtime.publishing.resume import due_publications
from dw_core.store.named_values import PUBLISHING


def tables_to_publish(project: Project) -> list[str]:
    """The tables that `publish_kept_back` would publish now. Only the store is asked.

    Args:
        project: From `Project.load`.
    """
    tables = []
    for member, due in in_every_member(project, due_publications):
        tables += [user_names(member)(table) for pending in due for table in pending.tables]
    return tables


def published_since(project: Project, tables: Sequence[str], since: datetime) -> bool:
    """Whether each table has been published since then, and has no build left that waits to be.

    Args:
        project: From `Project.load`.
        tables: Their ids, as a `Publication` has them.
        since: A time with its zone.
    """
    with project.store.read() as connection:
        waiting = {table for pending in every_pending(connection) for table in pending.tables}
        if not waiting.isdisjoint(tables):
            return False
        records = [PUBLISHING.get(connection, table) for table in tables]
    return all(record and record.last and record.last.published_at >= since for record in records)


def is_published(project: Project, name: str) -> bool:
    """Whether a table has a candidate, so that its checks read that and `publish` takes it.

    Args:
        project: From `Project.load`.
        name: Its own name or its candidate's.
    """
    project, name = locate(project, name)
    catalog = catalog_of(project)
    node = catalog.graph.get(name)
    return node is not None and node.id in catalog.published.by_id
