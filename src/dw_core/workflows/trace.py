"""What lies upstream and downstream of a name."""

from __future__ import annotations

from dataclasses import dataclass

from dw_core.lineage.graph import Node
from dw_core.workflows.catalog import catalog_of, resolve
from dw_core.workflows.project import Project


@dataclass(frozen=True)
class Trace:
    node: Node
    upstream: tuple[Node, ...]
    """Nearest first, as is `downstream`."""
    downstream: tuple[Node, ...]


def trace(project: Project, name: str) -> Trace:
    """Look up a table or consumer by any of its names. The warehouse is asked only about an unknown name."""
    node = catalog_of(project).graph.get(name) or resolve(project, name)
    graph = catalog_of(project).graph
    up, down = (tuple(graph.nodes[n] for n in walk(node.id)) for walk in (graph.upstream, graph.downstream))
    return Trace(node, up, down)
