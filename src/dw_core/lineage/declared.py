"""What `dw.yml` adds to the graph: its tables, edges outside dbt, and consumers."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from dw_core.config.document import Document, Place
from dw_core.config.layers import Layer
from dw_core.config.lineage import Asset
from dw_core.config.model import Config
from dw_core.errors import AmbiguousName, UnknownName
from dw_core.lineage.graph import Graph, Node, ReadElsewhere
from dw_core.lineage.selectable import SelectableProject
from dw_core.lineage.selectors import Selector
from dw_core.lineage.table_keys import TableKeys
from dw_core.lineage.table_settings import TableEntries
from dw_core.names import DEFAULT_WAREHOUSE, split_prefix, table_id

if TYPE_CHECKING:
    from dw_core.lineage.imported import Imported


def declare(
    graph: Graph,
    config: Config,
    document: Document,
    dbt: SelectableProject,
    imported: Mapping[str, Imported] | None = None,
) -> TableEntries:
    """Add the declared nodes and edges to `graph`, then the `imported`. Returns the entries under `tables`.

    A mistake raises an error that points at its place in `document`.
    """
    declarations = _Declarations(graph, config, document, dbt)
    # Qualified names go first, so that a bare name finds the table that they declare.
    declarations.add_qualified_tables()
    asset_ids = declarations.add_assets()
    entries = TableEntries(declarations.add_checked_tables(), declarations.selectors())
    readers = None
    if config.import_consumers:
        from dw_core.lineage.imported import ImportedReaders

        readers = ImportedReaders(graph, config, imported or {})
        declarations.expect_imported(readers.names, config.import_consumers.by_tool)
    # Tables are looked up before any consumer is added, as a consumer may be named after what it reads.
    edges = declarations.edges(asset_ids)
    declarations.add_consumers()
    for parent, child in edges:
        graph.link(parent, child)
    if readers:
        readers.add()
        for name, child in declarations.reads_of_imported:
            graph.link(graph.find(name).id, child)
    return entries


class _Declarations:
    """Adds the sections of dw.yml to a graph. An asset is an entry under `lineage`."""

    def __init__(self, graph: Graph, config: Config, document: Document, dbt: SelectableProject) -> None:
        self.graph = graph
        self.config = config
        self.document = document
        self._dbt = dbt
        self._selector_keys = list(filter(TableKeys(graph, config, dbt).is_selector, config.tables))
        self._table_names = [key for key in config.tables if key not in self._selector_keys]
        self._consumer_ids = {name.lower() for name in config.consumers}
        self._assets_by_name: dict[str, str] = {}
        """Node ids by lower-case name. Within dw.yml, an asset's name outranks dbt's names."""
        self._consumers = config.consumers
        self._imported: Collection[str] = ()
        self.reads_of_imported: list[tuple[str, str]] = []
        """The name of an imported consumer under `reads`, and the id of its reader."""

    def expect_imported(self, names: Collection[str], tools: Collection[str]) -> None:
        """Let entries read these, or add to them. One that only adds to a consumer goes when that does."""
        self._imported = names
        self._consumers = {}
        for name, consumer in self.config.consumers.items():
            tool, slash, _ = name.lower().partition("/")
            is_known = name.lower() in names or name.lower() in self.graph.nodes
            if consumer.reads or is_known or not (slash and tool in tools):
                self._consumers[name] = consumer
        self._consumer_ids = {name.lower() for name in self._consumers}

    def add_qualified_tables(self) -> None:
        """Add the entries under `tables` that name their schema."""
        for name in self._table_names:
            if "." in name and name not in self.config.lineage:
                self._find_or_add_table(name, ("tables", name))

    def add_assets(self) -> dict[str, str]:
        """Add the assets, the most fully qualified first, and return their ids by name."""
        assets = self.config.lineage

        def qualifiers(name: str) -> int:
            table = _table_of(name, assets[name]) or ""
            return table.count(".")

        ids = {}
        for name in sorted(assets, key=qualifiers, reverse=True):
            if table := _table_of(name, assets[name]):
                ids[name] = self._find_or_add_table(table, ("lineage", name))
            else:
                ids[name] = self.graph.add(Node(name.lower(), "asset", aliases=(name,))).id
        for name, asset in assets.items():
            self._assets_by_name[name.lower()] = ids[name]
            self._add_asset_details(ids[name], name, asset)
        return ids

    def add_checked_tables(self) -> dict[str, Layer]:
        """Add each table that `tables` names as a confirmed node, and return their entries by id."""
        layers: dict[str, Layer] = {}
        for name in self._table_names:
            place = ("tables", name)
            node = self.graph.add(Node(self._find_or_add_table(name, place)))
            if node.id in layers:
                raise self.document.error(place, f"{node.id} is listed twice, by two names. Keep one.")
            layers[node.id] = self._layer(name)
        return layers

    def selectors(self) -> list[tuple[Selector, Layer]]:
        """The other entries under `tables`. Only bad syntax is a mistake: a folder may be empty for now."""
        selectors = []
        for key in self._selector_keys:
            try:
                selectors.append((Selector(self.graph, self._dbt, key), self._layer(key)))
            except UnknownName as error:
                raise self.document.error(("tables", key), str(error)) from None
        return selectors

    def edges(self, asset_ids: dict[str, str]) -> list[tuple[str, str]]:
        """A parent and a child for each `reads` of an asset or a consumer."""
        edges = []
        for name, asset in self.config.lineage.items():
            reader = asset_ids[name]
            for index, read in enumerate(asset.reads):
                edges += self._edge(read, reader, ("lineage", name, "reads", index))
        for name, consumer in self._consumers.items():
            reader = name.lower()
            if not consumer.reads and reader not in self.graph.nodes and reader not in self._imported:
                message = f"consumers.{name} reads nothing. List its tables."
                raise self.document.error(("consumers", name), message)
            for index, read in enumerate(consumer.reads):
                edges += self._edge(read, reader, ("consumers", name, "reads", index))
        return edges

    def add_consumers(self) -> None:
        """Add the entries under `consumers`. One that has the name of a dbt exposure adds to it."""
        for name, consumer in self._consumers.items():
            known = self.graph.nodes.get(name.lower())
            if known and known.relation:
                message = f"{name} is a table. Give the consumer another name."
                raise self.document.error(("consumers", name), message)
            declared = Node(
                name.lower(),
                aliases=(name, f"consumer.{name}"),
                owners=consumer.owner,
                url=consumer.url,
                note=consumer.note,
                features=consumer.features,
            )
            node = self.graph.add(declared)
            default_kind = known.kind if known else "consumer"
            self.graph.nodes[node.id] = replace(node, kind=consumer.kind or default_kind, consumer=True)

    def _layer(self, key: str) -> Layer:
        written = (self.document.data or {}).get("tables") or {}
        return Layer.of(self.config.tables[key], written.get(key))

    def _edge(self, name: str, reader: str, place: Place) -> list[tuple[str, str]]:
        """None for a name in another warehouse or of an imported consumer, which is only noted."""
        if name.lower() in self._imported:
            self.reads_of_imported.append((name, reader))
            return []
        prefix, rest = split_prefix(name)
        if prefix and self.config.warehouses and prefix in (DEFAULT_WAREHOUSE, *self.config.warehouses):
            self.graph.reads_elsewhere.append(ReadElsewhere(prefix, rest, reader, place))
            return []
        return [(self._parent_id(name, reader, place), reader)]

    def _parent_id(self, name: str, reader: str, place: Place) -> str:
        """The id for a name under `reads`: an asset, or else another consumer, or else a table."""
        lower = name.lower()
        if lower in self._consumer_ids and lower != reader and lower not in self._assets_by_name:
            return lower
        return self._find_or_add_table(name, place)

    def _find_or_add_table(self, name: str, place: Place) -> str:
        """The id of the node that has this name. A new name is added as an unconfirmed table."""
        if asset_id := self._assets_by_name.get(name.lower()):
            return asset_id
        try:
            node = self.graph.get(name)
            if node is None:
                node = self.graph.add(Node(table_id(name, self.graph.home), relation=name, confirmed=False))
        except (AmbiguousName, UnknownName) as error:
            raise self.document.error(place, str(error)) from None
        return node.id

    def _add_asset_details(self, node_id: str, name: str, asset: Asset) -> None:
        """Give an asset's node its aliases, owners, link and note, and its kind unless dbt has said."""
        aliases = asset.aliases
        if _table_of(name, asset) != name:
            aliases = (name, *aliases)
        details = Node(
            node_id, aliases=aliases, owners=asset.owner, url=asset.url, note=asset.note, confirmed=False
        )
        node = self.graph.add(details)
        if asset.kind and not node.unique_id:
            self.graph.nodes[node_id] = replace(node, kind=asset.kind)


def _table_of(name: str, asset: Asset) -> str | None:
    """The table that an asset stands for. Unless it says, that is its own name, if that has no slash."""
    if isinstance(asset.table, str):
        return asset.table
    if asset.table or (asset.table is None and "/" not in name):
        return name
    return None
