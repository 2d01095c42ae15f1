"""How much of a table a plan measures and cleans, where reading is billed. This takes only the catalogue."""

from __future__ import annotations

from dw_core.diagnosis.search.bounds import window_bounds
from dw_core.diagnosis.search.probe import OverBudget, Probe
from dw_core.diagnosis.search.scope import check_scope
from dw_core.errors import logged_and_ignored
from dw_core.incidents.incident import Incident
from dw_core.runtime.catalog import catalog_of, dbt_of
from dw_core.runtime.examine import settings_of
from dw_core.runtime.project import Project
from dw_core.sql.bounds import either
from dw_core.sql.expressions import Conditions
from dw_core.sql.query_node import Untraceable
from dw_core.warehouse.base import Warehouse


def bound_for_plan(project: Project, warehouse: Warehouse, incident: Incident, table: str) -> Conditions:
    """What covers the rows of `table` that each of the incident's failed checks drew on. Empty for all."""
    graph = catalog_of(project).graph
    probe = Probe(warehouse, graph, dbt_of(project), project.config.diagnosis)
    ways = []
    with logged_and_ignored(Untraceable, OverBudget):
        for failure in incident.failures:
            node = graph.nodes.get(failure.table)
            if node and node.relation and table in (node.id, *graph.upstream(node.id)):
                settings = settings_of(project, node, failure.settings)
                scope = check_scope(probe, failure, settings, failure.window, project.config.timezone)
                ways.append(window_bounds(probe, node.id, scope, settings).get(table, ()))
        probe.reading.bounds = {table: either(ways)}
        if probe.relation(table).required_filter and table in graph.nodes:
            on_the_way = {*incident.tables, *graph.upstream(*incident.tables)}
            for reader in on_the_way.intersection(graph.children(table)):  # For their own partition filters.
                probe.query_graph.definition(reader)
    return probe.reading.bound_of(table)
