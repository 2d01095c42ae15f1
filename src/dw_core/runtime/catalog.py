"""All that is known by name: dbt's nodes, tables seen before, and what `dw.yml` declares."""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from dw_core.config.tables import TableSettings
from dw_core.dbt.manifest import Outline, read_project
from dw_core.dbt.outline_cache import Stamp, cached_outline, stamp_of
from dw_core.errors import UnknownName, did_you_mean
from dw_core.incidents.policy import Policy
from dw_core.lineage.dbt_project import DbtProject
from dw_core.lineage.declared import declare
from dw_core.lineage.graph import Graph, Node
from dw_core.names import table_id
from dw_core.runtime.project import Project
from dw_core.store import tables
from dw_core.warehouse.connect import home_database


@dataclass(frozen=True)
class Catalog:
    graph: Graph
    settings: dict[str, TableSettings]
    stamp: Stamp
    newest: int
    """The number of the last table that the store had seen."""
    outline: Outline | None = None

    def versions_of(self, table: str) -> dict[str, str]:
        """The checksums of all the code and seeds that go into a table."""
        nodes = (self.graph.nodes[node_id] for node_id in (table, *self.graph.upstream(table)))
        return self.outline.versions_of(filter(None, (n.unique_id for n in nodes))) if self.outline else {}

    def edited_since(self, versions: Mapping[str, str], table: str) -> frozenset[str]:
        """Those of a table and its ancestors whose code or macros differ from `versions`."""
        nodes = (self.graph.nodes[node_id] for node_id in (table, *self.graph.upstream(table)))
        return frozenset(
            node.id
            for node in nodes
            if self.outline
            and node.unique_id
            and not self.outline.versions_of([node.unique_id]).items() <= versions.items()
        )


def catalog_of(project: Project) -> Catalog:
    """Built again only when the manifest has changed or a table that it lacks has been seen."""
    manifest = manifest_path(project)
    stamp = stamp_of(manifest) if manifest else None
    cached: Catalog | None = project.cache.get("catalog")
    with project.store.read() as connection:
        newest = tables.newest_number(connection)
        if cached and cached.stamp == stamp:
            if cached.newest == newest:
                return cached
            nodes, new = cached.graph.nodes, tables.relations(connection, cached.newest)
            if new and all(table in nodes and nodes[table].unique_id for table in new):
                cached = project.cache["catalog"] = replace(cached, newest=newest)
                return cached
        seen = tables.relations(connection)
    database = home_database(project.config.warehouse) if project.config.warehouse else None
    home = [database] if database else []
    outline = cached_outline(manifest, home, project.root / ".dw" / "cache") if manifest else None
    if outline and outline.warning and not cached:
        logging.getLogger("dw_core").warning(outline.warning)
    graph = outline.graph() if outline else Graph(home)
    for table, relation in seen.items():
        if table not in graph.nodes:
            graph.add(Node(table, relation=relation))
    settings = declare(graph, project.config, project.document)
    catalog = project.cache["catalog"] = Catalog(graph, settings, stamp, newest, outline)
    return catalog


def dbt_of(project: Project) -> DbtProject:
    """Files, SQL and tests of dbt's nodes; empty without dbt. This parses the manifest, so gates avoid it."""
    manifest = manifest_path(project)
    if manifest is None:
        return DbtProject()
    catalog = catalog_of(project)
    if "dbt" not in project.cache or project.cache["dbt"][0] != catalog.stamp:
        project.cache["dbt"] = catalog.stamp, read_project(manifest, catalog.graph.home, dbt_folder(project))
    facts: DbtProject = project.cache["dbt"][1]
    return facts


def manifest_path(project: Project) -> Path | None:
    return project.root / project.config.dbt.manifest.expanduser() if project.config.dbt else None


def dbt_folder(project: Project) -> Path | None:
    """Where dbt_project.yml is. This does not read the manifest."""
    if (dbt := project.config.dbt) and dbt.project:
        return project.root / dbt.project
    above = manifest.parents if (manifest := manifest_path(project)) else ()
    return next((folder for folder in above if (folder / "dbt_project.yml").is_file()), None)


def resolve(project: Project, name: str) -> Node:
    """The node that `name` stands for. The warehouse is asked only if nothing else vouches for it."""
    graph = catalog_of(project).graph
    node = graph.get(name)
    if not project.has_warehouse or (node and (not node.relation or (node.confirmed and "." in node.id))):
        return node or graph.find(name)
    with project.warehouse() as warehouse:
        try:
            relation = str(warehouse.describe(node.relation if node and node.relation else name))
        except UnknownName as error:
            if node and node.confirmed:
                return node
            hint = did_you_mean(name, (n.id for n in graph.nodes.values() if n.confirmed))
            raise UnknownName(f'No table or consumer "{name}".{hint}') if hint else error from None
        home = graph.home or [warehouse.database.lower()]
    found = graph.get(relation)
    table = found.id if found else table_id(relation, home)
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
