"""For an orchestrator that publishes in a task of its own, and not in its watcher's `tick`."""

from __future__ import annotations

from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.project import Project
from dw_core.runtime.publishing.resume import due_publications


def tables_to_publish(project: Project) -> list[str]:
    """The tables that `publish_kept_back` would publish now. Only the store is asked.

    Args:
        project: From `Project.load`.
    """
    return [table for pending in due_publications(project) for table in pending.tables]


def is_published(project: Project, name: str) -> bool:
    """Whether a table has a candidate, so that its checks read that and `publish` takes it.

    Args:
        project: From `Project.load`.
        name: Its own name or its candidate's.
    """
    catalog = catalog_of(project)
    node = catalog.graph.get(name)
    return node is not None and node.id in catalog.published.by_id
