"""What lies upstream and downstream of a name."""

from __future__ import annotations

from dw_core.lineage.graph import Graph, Node
from dw_core.workflows.catalog import catalog_of, resolve
from dw_core.workflows.project import Project


def trace(project: Project, name: str) -> tuple[Graph, Node]:
    node = resolve(project, name)
    return catalog_of(project).graph, node
