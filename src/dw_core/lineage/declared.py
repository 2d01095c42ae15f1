"""What `dw.yml` adds to the graph: its tables, edges outside dbt, and consumers."""

from __future__ import annotations

from dataclasses import replace

from dw_core.config.document import Document, Place
from dw_core.config.lineage import Asset
from dw_core.config.model import Config
from dw_core.config.tables import TableSettings
from dw_core.errors import AmbiguousName, UnknownName
from dw_core.lineage.graph import Graph, Node
from dw_core.names import table_id


def declare(graph: Graph, config: Config, document: Document) -> dict[str, TableSettings]:
    """Add the declared nodes to `graph`, and return the tables' settings by id."""
    names = _Names(graph, document)
    assets = config.lineage
    # Qualified names go first, so that a bare name finds the table that they declare.
    for name in config.tables:
        if "." in name and name not in assets:
            names.table(name, ("tables", name))
    ids = {
        name: names.asset(name, assets[name])
        for name in sorted(assets, key=lambda name: -(_table_of(name, assets[name]) or "").count("."))
    }
    for name, asset in assets.items():
        names.describe(ids[name], name, asset)

    settings: dict[str, TableSettings] = {}
    for name, table in config.tables.items():
        node = graph.add(Node(names.table(name, ("tables", name))))
        if node.id in settings:
            raise document.error(("tables", name), f"{node.id} is listed twice, by two names. Keep one.")
        settings[node.id] = table

    # Tables are looked up before any consumer is added, as a consumer may be named after what it reads.
    consumers = set(map(str.lower, config.consumers))
    readers = [("lineage", name, ids[name], asset.reads) for name, asset in assets.items()]
    readers += [("consumers", name, name.lower(), c.reads) for name, c in config.consumers.items()]
    edges = []
    for section, name, reader, reads in readers:
        if not reads and section == "consumers" and reader not in graph.nodes:
            raise document.error((section, name), f"consumers.{name} reads nothing. List its tables.")
        for index, read in enumerate(reads):
            is_consumer = read.lower() in consumers - {reader} and read.lower() not in names.declared
            parent = read.lower() if is_consumer else names.table(read, (section, name, "reads", index))
            edges.append((parent, reader))
    _add_consumers(graph, config, document)
    for edge in edges:
        graph.link(*edge)
    return settings


def _add_consumers(graph: Graph, config: Config, document: Document) -> None:
    for name, consumer in config.consumers.items():
        known = graph.nodes.get(name.lower())
        if known and known.relation:
            raise document.error(("consumers", name), f"{name} is a table. Give the consumer another name.")
        node = graph.add(
            Node(
                name.lower(),
                aliases=(name, f"consumer.{name}"),
                owners=consumer.owner,
                url=consumer.url,
                note=consumer.note,
                features=consumer.features,
            )
        )
        kind = consumer.kind or (known.kind if known else "consumer")
        graph.nodes[node.id] = replace(node, kind=kind, consumer=True)


def _table_of(name: str, asset: Asset) -> str | None:
    if isinstance(asset.table, str):
        return asset.table
    return name if asset.table or (asset.table is None and "/" not in name) else None


class _Names:
    """Finds the node for a name in dw.yml, adding one if the name is new."""

    def __init__(self, graph: Graph, document: Document) -> None:
        self.graph = graph
        self.document = document
        self.declared: dict[str, str] = {}
        """Within dw.yml, a name under `lineage` outranks dbt's names."""

    def table(self, name: str, place: Place) -> str:
        if found := self.declared.get(name.lower()):
            return found
        try:
            if node := self.graph.get(name):
                return node.id
            return self.graph.add(Node(table_id(name, self.graph.home), relation=name, confirmed=False)).id
        except (AmbiguousName, UnknownName) as error:
            raise self.document.error(place, str(error)) from None

    def asset(self, name: str, asset: Asset) -> str:
        if table := _table_of(name, asset):
            return self.table(table, ("lineage", name))
        return self.graph.add(Node(name.lower(), "asset", aliases=(name,))).id

    def describe(self, node_id: str, name: str, asset: Asset) -> None:
        self.declared[name.lower()] = node_id
        aliases = asset.aliases if _table_of(name, asset) == name else (name, *asset.aliases)
        more = Node(
            node_id, aliases=aliases, owners=asset.owner, url=asset.url, note=asset.note, confirmed=False
        )
        node = self.graph.add(more)
        if asset.kind and not node.unique_id:
            self.graph.nodes[node_id] = replace(node, kind=asset.kind)
