"""One graph over the warehouses and dbt projects of a dw.yml, each of which has a graph of its own."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

from dw_core.config.document import Document
from dw_core.errors import AmbiguousName, DwError, UnknownName
from dw_core.lineage.graph import Graph, Node, ReadElsewhere
from dw_core.names import Viewpoint, table_id


@dataclass(frozen=True)
class Joined:
    """The graph, as one member names its nodes. Look them up by id alone: aliases have no prefix."""

    graph: Graph
    parts: Mapping[str, Graph | DwError]
    """Each member's own graph, or why it has none."""
    in_doubt: dict[str, DwError] = field(default_factory=dict)
    """The nodes that are read in a member which has no graph, so that their names may mean other tables."""


def join(
    parts: Mapping[str, Graph | DwError], viewpoint: Viewpoint, documents: Mapping[str, Document]
) -> Joined:
    """Two members of one warehouse meet at the tables that both have. Others meet where dw.yml says."""
    graphs = {name: part for name, part in parts.items() if isinstance(part, Graph)}
    joined = Joined(Graph(), parts)
    for name, graph in graphs.items():
        graph.with_ids(partial(viewpoint.id_for, name), into=joined.graph)

    for name, graph in graphs.items():
        for read in graph.reads_elsewhere:
            try:
                parents = _parents_for(joined, viewpoint, read)
            except (AmbiguousName, UnknownName) as error:
                raise documents[name].error(read.place, str(error)) from None
            for parent in parents:
                joined.graph.link(parent, viewpoint.id_for(name, read.reader))
    return joined


def _parents_for(joined: Joined, viewpoint: Viewpoint, read: ReadElsewhere) -> list[str]:
    if not read.only_if_known:
        return [_find_or_add(joined, viewpoint, read.member, read.name)]
    part = joined.parts[read.member]
    known = part.tables_called(read.name) if isinstance(part, Graph) else []
    return [viewpoint.id_for(read.member, table) for table in known]


def _find_or_add(joined: Joined, viewpoint: Viewpoint, member: str, name: str) -> str:
    """The id for a name in a member. A new name is added as an unconfirmed table."""
    part = joined.parts[member]
    graph = part if isinstance(part, Graph) else Graph()
    if node := graph.get(name):
        return viewpoint.id_for(member, node.id)
    node_id = viewpoint.id_for(member, table_id(name, graph.home))
    joined.graph.add(Node(node_id, relation=name, confirmed=False))
    if isinstance(part, DwError):
        joined.in_doubt[node_id] = part
    return node_id
