"""What `dw.yml` adds to the graph: its tables, and the consumers that read them."""

from __future__ import annotations

from dw_core.config.document import Document, Place
from dw_core.config.model import Config
from dw_core.config.tables import TableSettings
from dw_core.errors import AmbiguousName, UnknownName
from dw_core.lineage.graph import Graph, Node
from dw_core.names import table_id


def declare(graph: Graph, config: Config, document: Document) -> dict[str, TableSettings]:
    """Add the declared nodes to `graph`, and return the tables' settings by id."""

    def node_for(name: str, place: Place) -> Node:
        try:
            return graph.get(name) or graph.add(
                Node(table_id(name, graph.home), relation=name, confirmed=False)
            )
        except (AmbiguousName, UnknownName) as error:
            raise document.error(place, str(error)) from None

    settings: dict[str, TableSettings] = {}
    # Qualified names go first, so that a bare name finds the table that they declare.
    for name in sorted(config.tables, key=lambda name: -name.count(".")):
        node = graph.add(Node(node_for(name, ("tables", name)).id))
        if node.id in settings:
            raise document.error(("tables", name), f"{node.id} is listed twice, by two names. Keep one.")
        settings[node.id] = config.tables[name]

    # Tables are looked up before any consumer is added, as a consumer may be named after what it reads.
    consumers = set(map(str.lower, config.consumers))
    edges = []
    for name, consumer in config.consumers.items():
        for index, read in enumerate(consumer.reads):
            is_consumer = read.lower() in consumers and read.lower() != name.lower()
            parent = read.lower() if is_consumer else node_for(read, ("consumers", name, "reads", index)).id
            edges.append((parent, name.lower()))
    for name, consumer in config.consumers.items():
        aliases = (name, f"consumer.{name}")
        graph.add(Node(name.lower(), consumer.kind, aliases=aliases, consumer=True, owners=consumer.owner))
    for edge in edges:
        graph.link(*edge)
    return settings
