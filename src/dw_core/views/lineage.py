"""What lies upstream and downstream of a table or a column."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from dw_core.lineage.graph import Graph, Node
from dw_core.views.json_values import Json, without_empty

if TYPE_CHECKING:
    from dw_core.lineage.columns import ColumnRef

Direction = Literal["upstream", "downstream"]


@dataclass(frozen=True)
class Trace:
    """A table or consumer, with all that it is built from and all that reads it."""

    node: Node
    upstream: tuple[Node, ...]
    """Nearest first, as is `downstream`."""
    downstream: tuple[Node, ...]


@dataclass(frozen=True)
class ColumnTrace:
    """The columns that one column is built from, or that are built from it."""

    start: ColumnRef
    links: Mapping[ColumnRef, tuple[ColumnRef, ...]]
    """Each column reached, with its neighbours in the direction that was asked for."""
    gaps: tuple[str, ...]
    """Why some models could not be followed."""


@dataclass(frozen=True)
class Lineage:
    """What `dw lineage` and `dw impact` show: one direction from a node, or from one of its columns."""

    graph: Graph
    start: Node
    direction: Direction
    reached: tuple[Node, ...]
    """Nearest first."""
    columns: ColumnTrace | None
    """None unless a column was asked for."""

    @property
    def owners(self) -> list[str]:
        """The owners of the start and of all that it reaches."""
        return owners_of((self.start, *self.reached))


def lineage_of(graph: Graph, trace: Trace, direction: Direction, columns: ColumnTrace | None) -> Lineage:
    """Take one direction of a trace. With `columns`, only the nodes that those columns touch remain."""
    reached = trace.upstream if direction == "upstream" else trace.downstream
    if columns:
        touched = _touched_by(graph, columns)
        reached = tuple(node for node in reached if node.id in touched)
    return Lineage(graph, trace.node, direction, reached, columns)


def owners_of(nodes: Iterable[Node]) -> list[str]:
    """Everyone who owns one of the nodes, sorted."""
    owners: set[str] = set()
    for node in nodes:
        owners.update(node.owners)
    return sorted(owners)


def lineage_json(lineage: Lineage) -> Json:
    """What `dw lineage --json` and `dw impact --json` print."""
    document = _node_json(lineage, lineage.start)
    document[lineage.direction] = [_node_json(lineage, node) for node in lineage.reached]
    document["all_owners"] = lineage.owners
    if lineage.columns:
        document["not_followed"] = list(lineage.columns.gaps)
    return document


def _touched_by(graph: Graph, columns: ColumnTrace) -> set[str]:
    """The tables that have one of the columns, and the consumers that may use one."""
    from dw_core.lineage.columns import consumers_using

    tables = {column.table for column in columns.links}
    return tables | consumers_using(graph, columns.links)


def _node_json(lineage: Lineage, node: Node) -> Json:
    graph = lineage.graph
    optional: Json = {"url": node.url, "note": node.note, "features": list(node.features)}
    if lineage.columns:
        optional["columns"] = [link.column for link in lineage.columns.links if link.table == node.id]
    return {
        "id": _public_id(node),
        "name": node.id,
        "kind": node.kind,
        "consumer": node.consumer,
        "owners": list(node.owners),
        "reads": [_public_id(graph.nodes[parent]) for parent in graph.parents(node.id)],
        **without_empty(optional),
    }


def _public_id(node: Node) -> str:
    """dbt's unique id, where the node has one."""
    return node.unique_id or node.id
