"""What an incident holds: all below a table that failed, and all that carries the cause of that failure.

This goes by the lineage that the incident has recorded, so it gives the same answer in every project.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from dw_core.incidents.diagnosis import Finding
from dw_core.incidents.incident import Incident
from dw_core.lineage.graph import Graph


def with_cause_held(incident: Incident) -> Incident:
    """The incident, also holding what its diagnosis shows to carry the fault, and the readers of that."""
    carrying = _carrying_the_cause(incident, _lineage(incident))
    impact = tuple(replace(node, held=node.held or node.id in carrying) for node in incident.impact)
    return replace(incident, impact=impact)


def with_only_needed_holds(incident: Incident) -> Incident:
    """The incident, without the holds that none of its failures calls for any longer."""
    graph = _lineage(incident)
    needed = {*incident.tables, *graph.downstream(*incident.tables), *_carrying_the_cause(incident, graph)}
    if incident.diagnosis is None:  # What an earlier diagnosis has held cannot be told apart, so it stays.
        above = [node.id for node in incident.impact if node.held and _leads_to(graph, node.id, incident)]
        needed.update(above, graph.downstream(*above))
    impact = tuple(replace(node, held=node.held and node.id in needed) for node in incident.impact)
    return replace(incident, impact=impact)


def is_on_way_to_proof(incident: Incident, table: str) -> bool:
    """Whether a table must be built again before a failed check can pass, and reads no table that failed.

    Holding its inputs for their cause must not stop that build, or a repair by hand could never be proved.
    """
    graph = _lineage(incident)
    return _leads_to(graph, table, incident) and set(incident.tables).isdisjoint(graph.upstream(table))


def _lineage(incident: Incident) -> Graph:
    graph = Graph()
    for node in incident.impact:
        for parent in node.parents:
            graph.link(parent, node.id)
    return graph


def _leads_to(graph: Graph, table: str, incident: Incident) -> bool:
    """Whether the table has failed, or lies above one that has."""
    return table in incident.tables or table in graph.upstream(*incident.tables)


def _carrying_the_cause(incident: Incident, graph: Graph) -> set[str]:
    if incident.diagnosis is None:
        return set()
    carriers: list[str] = []
    for finding in incident.diagnosis.findings:
        # It began where it was noticed, and a person has since let that table go.
        if finding.table == finding.failed_table and finding.table not in incident.tables:
            continue
        if finding.table in incident.diagnosis.origins and _leads_to(graph, finding.table, incident):
            carriers += _carriers(finding, graph)
    return {*carriers, *graph.downstream(*carriers)}


def _carriers(finding: Finding, graph: Graph) -> Iterable[str]:
    """The first tables that are wrong for this cause."""
    if finding.kind == "stale":  # Late rows are not wrong ones, and each table has its own limit for them.
        return ()
    if finding.kind != "schema":
        return (finding.table,)
    # A changed column harms only the tables that are made from it.
    made_from_it = []
    for table in graph.downstream(finding.table):
        if any(name.startswith(f"{table}.") or name == f"the rows of {table}" for name in finding.dependents):
            made_from_it.append(table)
    return made_from_it
