"""What lineage alone can say about a failure: whom it reaches, and a first plan."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from dw_core.incidents.incident import Incident
from dw_core.incidents.plan import Plan
from dw_core.incidents.records import ImpactedNode
from dw_core.lineage.graph import Graph

# Snapshots are not among these: running one records history.
_SAFE_TO_REBUILD = ("model", "seed", "ephemeral")


def impact_of(graph: Graph, table: str) -> tuple[ImpactedNode, ...]:
    """The table itself, then everything downstream."""
    return tuple(impacted_node(graph, node_id) for node_id in (table, *graph.downstream(table)))


def impacted_node(graph: Graph, node_id: str, *, held: bool = True) -> ImpactedNode:
    """A node of the graph as an incident records it."""
    node = graph.nodes[node_id]
    parents = graph.parents(node_id)
    return ImpactedNode(node.id, node.kind, node.consumer, node.owners, parents, held, node.url, node.note)


def merge_impacts(earlier: Iterable[ImpactedNode], later: Iterable[ImpactedNode]) -> tuple[ImpactedNode, ...]:
    """Each node once, in its earlier place and with its later details."""
    by_id = {node.id: node for node in (*earlier, *later)}
    return tuple(by_id.values())


def draft_plan(incident: Incident, graph: Graph) -> Plan:
    """The incident's plan, widened to all that has failed.

    While the cause is unknown the fix may land in any ancestor, so those are rebuilt too.
    """
    known = [table for table in incident.tables if table in graph.nodes]
    wanted = {*incident.plan.tables, *incident.tables, *graph.downstream(*known)}
    for ancestor in graph.upstream(*known):
        if graph.nodes[ancestor].kind in _SAFE_TO_REBUILD:
            wanted.add(ancestor)
    to_build = graph.buildable(wanted)
    return replace(
        incident.plan,
        checks=incident.failing_checks,
        tables=tuple(node.id for node in to_build),
        select=tuple(node.selector for node in to_build if node.selector),
        target=incident.policy.target,
    )
