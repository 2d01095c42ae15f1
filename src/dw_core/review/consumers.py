"""What reads dbt's tables from outside: exposures, and the consumers and assets of dw.yml."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace

from dw_core.config.document import Document
from dw_core.config.model import Config
from dw_core.dbt.outline import Outline
from dw_core.lineage.declared import declare
from dw_core.lineage.graph import Graph, Node
from dw_core.lineage.published import published_tables
from dw_core.lineage.table_settings import SettingsByTable
from dw_core.names import fold
from dw_core.review.findings import Reached
from dw_core.review.side import Side


@dataclass(frozen=True)
class Consumer:
    """One reader of one table."""

    reader: Reached
    columns: frozenset[str] | None
    """Those that it lists as its features. None if it may use any."""
    below: tuple[Reached, ...]
    """What reads it in turn."""
    names_relation: bool
    """False for an exposure, which follows its model to a new name."""

    def uses(self, column: str) -> bool:
        return self.columns is None or column in self.columns


def consumers_by_table(
    base: Side, head: Side, config: Config, document: Document
) -> dict[str, list[Consumer]]:
    """By unique id. Exposures are the branch's, and dw.yml may name a table as either side does."""
    found: dict[str, dict[str, Consumer]] = defaultdict(dict)
    without_exposures = [edge for edge in base.outline.edges if edge[1] not in _exposure_ids(base.outline)]
    kept = {node.id for node in head.outline.nodes if node.consumer} | config.consumers.keys()
    for side, outline in (
        (base, replace(base.outline, edges=tuple(without_exposures))),
        (head, head.outline),
    ):
        graph = _with_declared(outline, config, document, kept)
        for table in graph.nodes.values():
            uid = _unique_id(table, graph)
            if uid not in side.tables:
                continue
            for reader in map(graph.nodes.__getitem__, graph.children(table.id)):
                if reader.unique_id not in side.tables:
                    consumer = _consumer(reader, table, graph, side)
                    found[str(uid)][consumer.reader.id] = consumer
    return {uid: list(readers.values()) for uid, readers in found.items()}


def _exposure_ids(outline: Outline) -> set[str]:
    return {node.id for node in outline.nodes if node.consumer}


def _with_declared(outline: Outline, config: Config, document: Document, exposures: set[str]) -> Graph:
    def declared(outline: Outline) -> tuple[Graph, SettingsByTable]:
        graph = outline.graph()
        for name in exposures - graph.nodes.keys():  # dw.yml may add to one that only the other side has.
            graph.add(Node(name.lower(), consumer=True))
        entries = declare(graph, config, document, outline.selectable)
        return graph, SettingsByTable(graph, entries, outline.meta, config.domains)

    graph, settings = declared(outline)
    published = published_tables(graph, settings)
    return declared(outline.with_published(published))[0] if published.by_id else graph


def _unique_id(table: Node, graph: Graph) -> str | None:
    """Neither manifest need be production's, so a table that dw.yml names may be known only by its end."""
    if table.unique_id or not table.relation or not graph.children(table.id):
        return table.unique_id
    name = fold(table.relation)[-1]
    built = [
        node for node in graph.nodes.values() if node.selector and fold(node.relation or node.id)[-1] == name
    ]
    return built[0].unique_id if len(built) == 1 else None


def _consumer(reader: Node, table: Node, graph: Graph, side: Side) -> Consumer:
    names = {table.id.rpartition(".")[2], *(alias.lower() for alias in table.aliases), ""}
    columns = set()
    for feature in reader.features:
        table_name, _, column = feature.lower().rpartition(".")
        if table_name.rpartition(".")[2] in names:
            columns.add(column)
    below = [graph.nodes[node_id] for node_id in graph.downstream(reader.id)]
    return Consumer(
        _reached(reader),
        frozenset(columns) if reader.features else None,
        tuple(_reached(node) for node in below if node.unique_id not in side.tables),
        names_relation=reader.unique_id is None,
    )


def _reached(node: Node) -> Reached:
    return Reached(node.unique_id or node.id, node.kind, node.owners)
