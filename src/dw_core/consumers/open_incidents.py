"""Add the consumers that an import has brought to the incidents that reach them."""

from __future__ import annotations

from dataclasses import replace

from dw_core.incidents.drafting import impacted_node, merge_impacts
from dw_core.incidents.incident import Incident, with_event
from dw_core.lineage.graph import Graph
from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.ledger import list_incidents, may_act_on, update_incident
from dw_core.runtime.project import Project
from dw_core.words import some


def widen_open_incidents(member: Project) -> None:
    """Their gates are closed already, by lineage. This lists them, and has their owners told."""
    for incident in list_incidents(member):
        if not may_act_on(member, incident):
            continue
        graph = catalog_of(member).lineage
        if _widened(member, incident, graph) is not incident:
            _widen(member, incident.id, graph)


def _widen(member: Project, incident_id: str, graph: Graph) -> None:
    update_incident(member, incident_id, lambda _, stored: _widened(member, stored, graph))


def _widened(member: Project, incident: Incident, graph: Graph) -> Incident:
    known = {node.id for node in incident.impact}
    held = graph.downstream(*(node.id for node in incident.impact if node.held))
    new = [node_id for node_id in held if node_id not in known and graph.nodes[node_id].consumer]
    if incident.closed or not new:
        return incident
    impact = merge_impacts(incident.impact, (impacted_node(graph, node_id) for node_id in new))
    text = f"An import shows that it also reaches {some(new)}."
    return with_event(replace(incident, impact=impact), "joined", member.now(), text, reached=new)
