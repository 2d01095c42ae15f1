"""All that is known by name: dbt's nodes, tables seen before, and what `dw.yml` declares."""

from __future__ import annotations

from dataclasses import dataclass

from dw_core.config.tables import TableSettings
from dw_core.dbt.manifest import read_manifest
from dw_core.errors import UnknownName, did_you_mean
from dw_core.incidents.policy import Policy
from dw_core.lineage.declared import declare
from dw_core.lineage.graph import Graph, Node
from dw_core.names import table_id
from dw_core.store import tables
from dw_core.warehouse.address import home_database
from dw_core.workflows.project import Project


@dataclass(frozen=True)
class Catalog:
    graph: Graph
    settings: dict[str, TableSettings]
    stamp: object


def catalog_of(project: Project) -> Catalog:
    """Built again only when the manifest has changed or a new table has been seen."""
    manifest = project.root / project.config.dbt.manifest if project.config.dbt else None
    status = manifest.stat() if manifest and manifest.exists() else None
    with project.store.read() as connection:
        stamp = (status and (status.st_mtime_ns, status.st_size), tables.newest_number(connection))
        cached: Catalog | None = project.cache.get("catalog")
        if cached and cached.stamp == stamp:
            return cached
        seen = tables.relations(connection)
    database = home_database(project.config.warehouse) if project.config.warehouse else None
    home = [database] if database else []
    graph = read_manifest(manifest, home) if manifest else Graph(home)
    for table, relation in seen.items():
        graph.add(Node(table, relation=relation))
    catalog = project.cache["catalog"] = Catalog(
        graph, declare(graph, project.config, project.document), stamp
    )
    return catalog


def resolve(project: Project, name: str) -> Node:
    """The node that `name` stands for. The warehouse is asked only if nothing else vouches for it."""
    graph = catalog_of(project).graph
    node = graph.get(name)
    if not project.has_warehouse or (node and node.confirmed and "." in node.id) or (node and node.consumer):
        return node or graph.find(name)
    with project.warehouse() as warehouse:
        try:
            relation = str(warehouse.describe(name))
        except UnknownName as error:
            if node and node.confirmed:
                return node
            hint = did_you_mean(name, (n.id for n in graph.nodes.values() if n.confirmed))
            raise UnknownName(f'No table or consumer "{name}".{hint}') if hint else error from None
    found = graph.get(relation)
    table = (
        found.id if found else table_id(relation, graph.home or [relation.split(".")[0].strip('"').lower()])
    )
    with project.store.write() as connection:
        tables.register(connection, table, relation)
    return catalog_of(project).graph.nodes[table]


def policy_for(project: Project, table: str, settings: TableSettings | None = None) -> Policy:
    """The table's own domain, else that of the nearest table along its lineage that has one."""
    catalog = catalog_of(project)
    domain = settings.domain if settings else None
    if domain is None and len(project.policies) > 1:
        nearby = (table, *catalog.graph.downstream(table), *catalog.graph.upstream(table))
        domain = next(
            filter(None, (catalog.settings[t].domain for t in nearby if t in catalog.settings)), None
        )
    if domain is None:
        return project.fallback_policy
    if domain.lower() not in project.policies:
        hint = did_you_mean(domain, project.policies) or " Add it under `domains` in dw.yml."
        raise UnknownName(f'No domain "{domain}".{hint}')
    return project.policies[domain.lower()]
