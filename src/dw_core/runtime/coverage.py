"""Which tables no check looks at."""

from __future__ import annotations

from dw_core.checks.results import OWN_CHECKS
from dw_core.lineage.graph import Graph
from dw_core.runtime.catalog import catalog_of
from dw_core.runtime.project import Project
from dw_core.store import runs
from dw_core.views.status import NotCovered


def not_covered(project: Project) -> NotCovered:
    """The gaps, from dw.yml, the lineage and the store. Tables that consumers read come first."""
    catalog = catalog_of(project)
    with project.store.read() as connection:
        checked = {table for table, source in runs.sources_with_results(connection) if source == OWN_CHECKS}
    listed = set(catalog.settings)
    read = _read_by_consumers(catalog.graph)
    built = {node.id for node in catalog.graph.nodes.values() if node.kind in ("model", "snapshot")}

    def unchecked(node_ids: set[str]) -> tuple[str, ...]:
        tables = [node_id for node_id in node_ids - checked if catalog.graph.nodes[node_id].relation]
        return tuple(sorted(tables, key=lambda table: (table not in read, table)))

    return NotCovered(
        unlisted=unchecked((built | read) - listed),
        never_checked=unchecked(listed),
        selectors=tuple(catalog.settings.idle_selectors().values()),
    )


def _read_by_consumers(graph: Graph) -> set[str]:
    read: set[str] = set()
    for node in graph.nodes.values():
        if node.consumer:
            read.update(graph.parents(node.id))
    return read
