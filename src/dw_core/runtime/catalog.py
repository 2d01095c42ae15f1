"""All that is known by name: dbt's nodes, tables seen before, and what `dw.yml` declares."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dw_core.config.tables import TableSettings
from dw_core.dbt.key_rules import KeyRule
from dw_core.dbt.outline import Outline
from dw_core.dbt.outline_cache import Stamp, cached_outline, last_outline, stamp_of
from dw_core.errors import (
    ConfigError,
    DwError,
    StoreUnreachable,
    UnknownName,
    did_you_mean,
    logged_and_ignored,
)
from dw_core.incidents.policy import Policy
from dw_core.lineage.declared import declare
from dw_core.lineage.graph import Graph, Node
from dw_core.lineage.published import NONE_PUBLISHED, PublishedTables, published_tables
from dw_core.lineage.selectable import SelectableProject
from dw_core.lineage.table_settings import SettingsByTable, TableEntries
from dw_core.names import DEFAULT_WAREHOUSE, table_id
from dw_core.runtime.project import Project
from dw_core.runtime.renames.succession import Succession
from dw_core.runtime.target import Target, require_own_target
from dw_core.store import tables
from dw_core.store.scope import UNKNOWN, claimed_by, scope_of
from dw_core.warehouse.connect import home_database

if TYPE_CHECKING:
    from sqlalchemy.engine import Connection

    from dw_core.lineage.crossing import Joined
    from dw_core.lineage.dbt_project import DbtProject
    from dw_core.lineage.imported import Imported

log = logging.getLogger("dw_core")

_CACHE = Path(".dw", "cache")


@dataclass(frozen=True)
class Catalog:
    """The lineage graph, and the settings of the tables in it."""

    graph: Graph
    settings: SettingsByTable
    stamp: Stamp
    """Tells whether the manifest has changed since."""
    newest: int
    """The number of the last table that the store had seen."""
    outline: Outline | None = None
    warehouse: int = UNKNOWN
    """The store's number for the warehouse whose tables it has."""
    succession: Succession | None = None
    """How the manifest differed from the one that the store knew, when this was built."""
    published: PublishedTables = NONE_PUBLISHED
    passages: dict[tuple[str, str], Any] = field(default_factory=dict, compare=False)
    """What `passage_between` has worked out so far."""
    joined: Joined | None = None
    """Set if lineage can lead to other members of the project."""
    imports: dict[str, int] = field(default_factory=dict)
    """By tool, the version of its imported consumers."""

    @property
    def lineage(self) -> Graph:
        """`graph`, with what other members add. Holds follow this; diagnosis and plans do not."""
        return self.joined.graph if self.joined else self.graph

    @property
    def selectable(self) -> SelectableProject:
        """dbt's nodes as `lineage.selectors.select` needs them, without parsing the manifest."""
        return self.outline.selectable if self.outline else SelectableProject()

    @property
    def lightdash(self) -> Mapping[str, str]:
        """By table id, what `lightdash.model.Model` unpacks. Empty in a project without Lightdash."""
        return self.outline.lightdash if self.outline else {}

    def versions_of(self, table: str) -> dict[str, str]:
        """The checksums of all the code and seeds that go into a table."""
        if self.outline is None:
            return {}
        return self.outline.versions_of(self._dbt_ancestry(table).values())

    def key_rules(self, table: str) -> list[KeyRule]:
        """The keys that dbt declares for a table with an allowance."""
        return self.outline.key_rules.get(table, []) if self.outline else []

    def edited_since(self, versions: Mapping[str, str], table: str) -> frozenset[str]:
        """Those of a table and its ancestors whose code or macros differ from `versions`."""
        if self.outline is None:
            return frozenset()
        edited = set()
        for node_id, unique_id in self._dbt_ancestry(table).items():
            if not self.outline.versions_of([unique_id]).items() <= versions.items():
                edited.add(node_id)
        return frozenset(edited)

    def _dbt_ancestry(self, table: str) -> dict[str, str]:
        """The dbt unique ids of a table and its ancestors, by node id."""
        unique_ids = {}
        for node_id in (table, *self.graph.upstream(table)):
            if unique_id := self.graph.nodes[node_id].unique_id:
                unique_ids[node_id] = unique_id
        return unique_ids


def catalog_of(project: Project) -> Catalog:
    """The project's catalog. It is built again only for a new manifest, import or table outside dbt."""
    if project.is_whole:
        project = project.members[DEFAULT_WAREHOUSE]
    if project.pinned_catalog:
        return project.pinned_catalog
    catalog = _own_catalog(project)
    if project.members and project.linked:
        catalog = project.cached_catalog = _with_other_members(project, catalog)
    return catalog


def _with_other_members(project: Project, catalog: Catalog) -> Catalog:
    """A member whose lineage cannot be read stops only the gates that lie below it."""
    from dw_core.lineage.crossing import join

    parts: dict[str, Graph | DwError] = {project.member_name: catalog.graph}
    settings_nearby = []
    for member in project.linked:
        name = member.member_name
        try:
            theirs = member.pinned_catalog or _own_catalog(member)
        except StoreUnreachable:
            raise
        except DwError as error:
            log.debug("The lineage of %s is left out: %s", name, error)
            parts[name] = error
            continue
        parts[name] = theirs.graph
        if member in project.same_warehouse:
            settings_nearby.append(theirs.settings)
    if catalog.joined and catalog.joined.parts == parts:
        return catalog
    catalog.settings.adopt(settings_nearby)
    documents = {name: member.document for name, member in project.members.items()}
    return replace(catalog, joined=join(parts, project.viewpoint, documents))


def _own_catalog(project: Project) -> Catalog:
    manifest = manifest_path(project)
    stamp = stamp_of(manifest) if manifest else None
    cached = project.cached_catalog
    if cached and cached.stamp != stamp:
        project.cached_dbt = None
    with project.store.read() as connection:
        newest = tables.newest_number(connection)
        warehouse = scope_of(connection).number
        imports = _import_versions(project, connection)
        if cached and (cached.stamp, cached.warehouse, cached.imports) == (stamp, warehouse, imports):
            if cached.newest == newest:
                return cached
            new_tables = tables.relations(connection, after=cached.newest)
            if new_tables and _all_from_dbt(new_tables, cached.graph):
                project.cached_catalog = replace(cached, newest=newest)
                return project.cached_catalog
        seen = tables.relations(connection)
        if (
            project.members and not scope_of(connection).is_identified
        ):  # It would take the others' for its own.
            theirs = claimed_by(connection, [other.number_in(connection) for other in project.store.others])
            seen = {table: relation for table, relation in seen.items() if table not in theirs}
        imported = imported_by_tool(project, connection)

    home = _home_databases(project)
    succession = None
    outline = cached_outline(manifest, home, project.root / _CACHE) if manifest else None
    outline, published = _with_published(project, outline, seen)
    if outline:
        if outline.warning and not cached:
            log.warning(outline.warning)
        if not project.takes_any_manifest:
            with project.store.read() as connection:
                target = Target.of(outline)
                succession = Succession.of(
                    connection, target, require_own_target(project, connection, target)
                )
    graph = _graph_of(outline, home, seen, published)
    settings = _declare(project, graph, outline, imported)
    project.cached_catalog = Catalog(
        graph, settings, stamp, newest, outline, warehouse, succession, published, imports=imports
    )
    return project.cached_catalog


def imported_by_tool(project: Project, connection: Connection) -> dict[str, Imported]:
    """What `dw import-consumers` has stored. A project that imports nothing asks and loads nothing."""
    sources = project.config.import_consumers
    if sources is None:
        return {}
    from dw_core.store import imported_consumers

    return {tool: imported_consumers.of_tool(connection, sources, tool) for tool in sources.by_tool}


def _import_versions(project: Project, connection: Connection) -> dict[str, int]:
    sources = project.config.import_consumers
    if sources is None:
        return {}
    from dw_core.store import imported_consumers

    return {tool: state.version for tool, state in imported_consumers.states(connection, sources).items()}


def resolved_catalog(project: Project) -> Catalog:
    """The catalog as `resolve` or `catalog_of` has just left it, which spares a look at the store."""
    if project.members:  # Another member may have renewed it, without the joined lineage.
        return catalog_of(project)
    return project.pinned_catalog or project.cached_catalog or catalog_of(project)


@contextmanager
def last_known_catalog(project: Project) -> Iterator[Catalog]:
    """Inside the block, `catalog_of` gives a copy that does without the manifest if that cannot be read."""
    manifest, home = manifest_path(project), _home_databases(project)
    outline = None
    if manifest:
        try:
            catalog_of(project)
            outline = cached_outline(manifest, home, project.root / _CACHE)
        except ConfigError as error:
            log.debug("The lineage is taken from the last manifest that could be read: %s", error)
            outline = last_outline(manifest, home, project.root / _CACHE)
    with project.store.read() as connection:
        seen = tables.relations(connection)
        imported = imported_by_tool(project, connection)
    published = NONE_PUBLISHED
    with logged_and_ignored(DwError):
        outline, published = _with_published(project, outline, seen)
    graph = _graph_of(outline, home, seen, published)
    try:
        settings = _declare(project, graph, outline, imported)
    except DwError as error:
        log.debug("The settings of tables are left out: %s", error)
        settings, outline = SettingsByTable(graph, TableEntries(), {}, ()), None
    project.pinned_catalog = Catalog(graph, settings, None, 0, outline, published=published)
    try:
        yield project.pinned_catalog
    finally:
        project.pinned_catalog = None


def dbt_of(project: Project) -> DbtProject:
    """Files, SQL and tests of dbt's nodes; empty without dbt. This parses the manifest, so gates avoid it."""
    from dw_core.dbt.manifest import read_project
    from dw_core.lineage.dbt_project import DbtProject

    if project.is_whole:
        project = project.members[DEFAULT_WAREHOUSE]
    manifest = manifest_path(project)
    if manifest is None:
        return DbtProject()
    catalog = catalog_of(project)  # This also drops the cached project if the manifest has changed.
    if project.cached_dbt is None:
        dbt = read_project(manifest, catalog.graph.home, dbt_folder(project))
        project.cached_dbt = replace(dbt, nodes=catalog.published.by_published_id(dbt.nodes))
    return project.cached_dbt


def manifest_path(project: Project) -> Path | None:
    """Where dbt's manifest.json is, if the project has dbt."""
    if project.config.dbt is None:
        return None
    return project.config.dbt.manifest_from(project.root)


def manifest_outline(project: Project) -> Outline | None:
    """The manifest's outline, whichever target it is for."""
    manifest = manifest_path(project)
    if manifest is None:
        return None
    outline = cached_outline(manifest, _home_databases(project), project.root / _CACHE)
    return _with_published(project, outline, {})[0]


def dbt_folder(project: Project) -> Path | None:
    """Where dbt_project.yml is. This does not read the manifest."""
    return project.config.dbt.folder_from(project.root) if project.config.dbt else None


def resolve(project: Project, name: str, catalog: Catalog | None = None) -> Node:
    """The table or consumer that `name` stands for. The warehouse is asked only if that is in doubt.

    A caller that has just read the `catalog` passes it, which spares a look at the store.
    """
    graph = (catalog or catalog_of(project)).graph
    node = graph.get(name)
    if node and _needs_no_lookup(node):
        return node
    if not project.has_warehouse:
        return node or graph.find(name)

    with project.warehouse() as warehouse:
        try:
            relation = str(warehouse.describe(node.relation if node and node.relation else name))
        except UnknownName as error:
            if node and node.confirmed:
                return node
            raise _with_suggestion(error, name, graph) from None
        home = graph.home or [warehouse.database.lower()]

    known = graph.get(relation)
    table = known.id if known else table_id(relation, home)
    with project.store.write() as connection:
        tables.register(connection, table, relation)
    catalog = catalog_of(project)
    return catalog.graph.nodes[catalog.published.id_for(table)]


def require_known_lineage(catalog: Catalog, node_ids: Sequence[str]) -> None:
    """Raise if any of these nodes lies below a member or an imported consumer whose lineage is not known."""
    if catalog.imports:
        for node_id in (*node_ids, *catalog.lineage.upstream(*node_ids)):
            if not catalog.lineage.nodes[node_id].confirmed:  # dw.yml has it only under `reads`.
                refuse_as_not_imported(catalog, node_id)
    if catalog.joined and catalog.joined.in_doubt:
        for node_id in catalog.lineage.upstream(*node_ids):
            if error := catalog.joined.in_doubt.get(node_id):
                raise error


def refuse_as_not_imported(catalog: Catalog, name: str) -> None:
    """For a name that no consumer has: raise if it has the form of an imported one's."""
    tool, slash, words = name.lower().partition("/")
    if slash and tool in catalog.imports and re.fullmatch(r"(\w|[^\0-\x7f])+", words):
        hint = did_you_mean(name, [node.id for node in catalog.graph.nodes.values() if node.consumer])
        raise UnknownName(
            f'No consumer "{name}".{hint} It is gone from {tool}, reads no known table, or is not imported '
            "yet. `dw import-consumers --dry-run` tells which."
        )


def policy_for(
    project: Project, table: str, settings: TableSettings | None = None, catalog: Catalog | None = None
) -> Policy:
    """The policy of the table's own domain, else of the nearest table along its lineage that has one."""
    catalog = catalog or catalog_of(project)
    domain = settings.domain if settings else None
    if domain is None and len(project.policies) > 1:
        domain = _nearest_domain(catalog, table)
    if domain is None:
        return project.fallback_policy
    if domain.lower() not in project.policies:
        hint = did_you_mean(domain, project.policies) or " Add it under `domains` in dw.yml."
        raise UnknownName(f'No domain "{domain}".{hint}')
    return project.policies[domain.lower()]


def _declare(
    project: Project, graph: Graph, outline: Outline | None, imported: Mapping[str, Imported] | None = None
) -> SettingsByTable:
    """Add what dw.yml declares to the graph, and return the settings from there and from dbt's `meta`."""
    dbt = outline.selectable if outline else SelectableProject()
    entries = declare(graph, project.config, project.document, dbt, imported)
    return SettingsByTable(graph, entries, outline.meta if outline else {}, project.config.domains)


def _all_from_dbt(table_ids: Iterable[str], graph: Graph) -> bool:
    return all(table in graph.nodes and graph.nodes[table].unique_id for table in table_ids)


def _with_published(
    project: Project, outline: Outline | None, seen: Mapping[str, str]
) -> tuple[Outline | None, PublishedTables]:
    """The tables that are published, and the outline that knows them by their published names."""
    metas = [meta for each in outline.meta.values() for meta in each] if outline else []
    is_in_file = any(table.publish for table in project.config.tables.values())
    if not is_in_file and not any(meta.sets("publish") for meta in metas):
        return outline, NONE_PUBLISHED
    graph = _graph_of(outline, _home_databases(project), seen, NONE_PUBLISHED)
    published = published_tables(graph, _declare(project, graph, outline))
    return outline and outline.with_published(published), published


def _graph_of(
    outline: Outline | None, home: list[str], seen: Mapping[str, str], published: PublishedTables
) -> Graph:
    """dbt's lineage, with the other tables that are published or that the store has seen."""
    graph = outline.graph() if outline else Graph(home)
    for table in published.by_id:
        if table not in graph.nodes:
            graph.add(published.node_for(Node(table)))
    for table, relation in seen.items():
        if published.id_for(table) not in graph.nodes and _is_within(table, relation, graph):
            graph.add(Node(table, relation=relation))
    return graph


def _is_within(table: str, relation: str, graph: Graph) -> bool:
    """False for another warehouse's table, stored before warehouses were told apart, whose id is ours too."""
    return not graph.home or table.count(".") > 1 or table_id(relation, graph.home) == table


def _home_databases(project: Project) -> list[str]:
    """The database that table ids leave out, if the warehouse's URL names one."""
    url = project.config.warehouse
    with project.naming_entry():
        database = home_database(url) if url else None
    return [database] if database else []


def _needs_no_lookup(node: Node) -> bool:
    """Whether the node is no stored table at all, or one that is known to exist in a known schema."""
    return not node.relation or (node.confirmed and "." in node.id)


def _with_suggestion(error: UnknownName, name: str, graph: Graph) -> UnknownName:
    hint = did_you_mean(name, (node.id for node in graph.nodes.values() if node.confirmed))
    if hint:
        return UnknownName(f'No table or consumer "{name}".{hint}')
    return error


def _nearest_domain(catalog: Catalog, table: str) -> str | None:
    for nearby in (table, *catalog.graph.downstream(table), *catalog.graph.upstream(table)):
        settings = catalog.settings.get(nearby)
        if settings and settings.domain:
            return settings.domain
    return None
