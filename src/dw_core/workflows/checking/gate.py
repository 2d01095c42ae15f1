"""May this table or consumer be read?"""

from __future__ import annotations

from datetime import datetime, timedelta

from sqlalchemy.engine import Connection

from dw_core.checks.results import OWN_CHECKS
from dw_core.errors import UnknownName
from dw_core.incidents.incident import Incident
from dw_core.lineage.graph import Graph, Node
from dw_core.runtime.catalog import catalog_of, resolve
from dw_core.runtime.project import Project
from dw_core.store import holds, incidents, runs
from dw_core.store.holds import Hold
from dw_core.views.clearance import Clearance


def gate(
    project: Project,
    name: str,
    *,
    run_id: str | None = None,
    to_build: bool = False,
    checked_within: timedelta | None = None,
    checked_since: datetime | None = None,
) -> Clearance:
    """Whether anything holds `name` or lies upstream of it. An unknown name or a lost store raises.

    `run_id` is the caller's run: a hold lets its own rebuild through to tables, and on to consumers once the
    checks have passed again. `checked_within` and `checked_since` also ask for a recent check of the table,
    or of the tables that a consumer reads. `to_build` asks whether the table may be built, which its own
    failure does not forbid.
    """
    node = _confirmed(project, name)
    graph = catalog_of(project).graph
    limits = [limit for limit in (checked_since, checked_within and project.now() - checked_within) if limit]
    with project.store.read() as connection:
        upstream = graph.upstream(node.id)
        found = holds.on(connection, [node.id, *upstream])
        if to_build and found:
            above = holds.on(connection, upstream)
            found = tuple(hold for hold in found if hold in above or _from_above(connection, hold, node))
        if run_id:
            suspects = {hold.incident for hold in found if hold.incident and f"__{hold.incident}__" in run_id}
            own = {i for i in suspects if _lets_through(incidents.get(connection, i), run_id, node)}
            found = tuple(hold for hold in found if hold.incident not in own)
        if limits:
            since, tables = max(limits), _tables_read(graph, node)
            checked = runs.last_checked(connection, tables, OWN_CHECKS)
            detail = f"no check since {since:%Y-%m-%d %H:%M %Z}"
            found += tuple(Hold(t, None, detail) for t in tables if t not in checked or checked[t] < since)
    return Clearance(node.id, found)


def list_holds(project: Project) -> tuple[Hold, ...]:
    with project.store.read() as connection:
        return holds.on(connection, None)


def _confirmed(project: Project, name: str) -> Node:
    """A consumer that reads a misspelt table would never be held, so what it reads must exist."""
    node = resolve(project, name)
    if project.has_warehouse:
        graph = catalog_of(project).graph
        for table in _tables_read(graph, node):
            if not graph.nodes[table].confirmed:
                try:
                    resolve(project, graph.nodes[table].relation or table)
                except UnknownName as error:
                    raise UnknownName(f"{node.id} reads a table that is not known. {error}") from None
    return node


def _tables_read(graph: Graph, node: Node) -> list[str]:
    seen = [node.id]
    for node_id in seen:
        if graph.nodes[node_id].relation is None:
            seen += [parent for parent in graph.parents(node_id) if parent not in seen]
    return [node_id for node_id in seen if graph.nodes[node_id].relation]


def _from_above(connection: Connection, hold: Hold, node: Node) -> bool:
    """By the lineage of whoever placed the hold, which may be more than we know."""
    if hold.incident is None:
        return hold.table != node.id
    held = {
        reached.id: reached for reached in incidents.get(connection, hold.incident).impact if reached.held
    }
    return any(parent in held for parent in held[node.id].parents)


def _lets_through(incident: Incident, run_id: str, node: Node) -> bool:
    rebuild = incident.active_rebuild
    return rebuild is not None and rebuild.run_id == run_id and (not node.consumer or incident.passing)
