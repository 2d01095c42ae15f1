"""What lineage alone can say about a failure: whom it reaches, and a first plan."""

from __future__ import annotations

from dataclasses import replace

from dw_core.incidents.incident import Incident
from dw_core.incidents.plan import Plan
from dw_core.incidents.records import ImpactedNode
from dw_core.lineage.graph import Graph


def impact_of(graph: Graph, table: str) -> tuple[ImpactedNode, ...]:
    """The table itself, then everything downstream."""
    return tuple(reached(graph, node_id) for node_id in (table, *graph.downstream(table)))


def reached(graph: Graph, node_id: str, *, held: bool = True) -> ImpactedNode:
    node = graph.nodes[node_id]
    parents = graph.parents(node_id)
    return ImpactedNode(node.id, node.kind, node.consumer, node.owners, parents, held, node.url, node.note)


def draft_plan(incident: Incident, graph: Graph) -> Plan:
    """The incident's plan, widened to cover all that has failed.

    While the cause is unknown the fix may land in any ancestor, so those are rebuilt too. Snapshots are not:
    running one records history.
    """
    known = [table for table in incident.tables if table in graph.nodes]
    ancestors = (n for n in graph.upstream(*known) if graph.nodes[n].kind in ("model", "seed", "ephemeral"))
    wanted = {*incident.plan.tables, *ancestors, *incident.tables, *graph.downstream(*known)}
    built = graph.buildable(wanted)
    return replace(
        incident.plan,
        checks=incident.failing_checks,
        tables=tuple(node.id for node in built),
        select=tuple(node.selector for node in built if node.selector),
        target=incident.policy.target,
    )
