"""What reads dbt's tables from outside: exposures, the consumers and assets of dw.yml, and imports."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from dw_core.config.document import Document
from dw_core.config.model import Config
from dw_core.config.tables import TableSettings
from dw_core.dbt.outline import Outline
from dw_core.lineage.declared import declare
from dw_core.lineage.graph import ALL_COLUMNS, Graph, Node
from dw_core.lineage.imported import Imported
from dw_core.lineage.published import published_tables
from dw_core.lineage.table_settings import SettingsByTable
from dw_core.review.declared_reads import words_in
from dw_core.review.findings import Reached
from dw_core.review.side import Side, model_named_like

CHECKS = "dw.yml"
"""Stands for a table's configured checks, which read columns as a consumer does."""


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
    base: Side, head: Side, config: Config, document: Document, imported: Mapping[str, Imported]
) -> dict[str, list[Consumer]]:
    """By unique id. Exposures are the branch's, and dw.yml may name a table as either side does."""
    found: dict[str, dict[str, Consumer]] = defaultdict(dict)
    for side, outline in ((base, _with_exposures_of(head.outline, base.outline)), (head, head.outline)):
        graph, settings = _with_declared(outline, config, document, imported)
        for table in graph.nodes.values():
            checked = settings.get(table.id)
            uid = _unique_id(table, graph) if checked or graph.children(table.id) else None
            if uid is None or uid not in side.tables:
                continue
            for reader in map(graph.nodes.__getitem__, graph.children(table.id)):
                if reader.unique_id not in side.tables:
                    consumer = _consumer(reader, table, graph, side)
                    found[uid][consumer.reader.id] = consumer
            # The base's `meta` may have checks that the branch takes away with their column.
            if checked and (side is head or table.id not in outline.meta):
                found[uid][CHECKS] = Consumer(Reached(CHECKS, "checks"), _named_by(checked), (), False)
    return {uid: list(readers.values()) for uid, readers in found.items()}


def _with_exposures_of(head: Outline, base: Outline) -> Outline:
    """The base's tables, and the branch's exposures without their edges, so that dw.yml can add to those."""
    tables = {node.id: node for node in base.nodes if not node.consumer}
    exposures = [node for node in head.nodes if node.consumer and node.id not in tables]
    edges = tuple(edge for edge in base.edges if edge[1] in tables)
    return replace(base, nodes=(*tables.values(), *exposures), edges=edges)


def _with_declared(
    outline: Outline, config: Config, document: Document, imported: Mapping[str, Imported]
) -> tuple[Graph, SettingsByTable]:
    def declared(outline: Outline) -> tuple[Graph, SettingsByTable]:
        graph = outline.graph()
        entries = declare(graph, config, document, outline.selectable, imported)
        return graph, SettingsByTable(graph, entries, outline.meta, config.domains)

    graph, settings = declared(outline)
    published = published_tables(graph, settings)
    return declared(outline.with_published(published)) if published.by_id else (graph, settings)


def _named_by(settings: TableSettings) -> frozenset[str]:
    """The names without which a table's checks cannot run."""
    times = [each.column for each in (settings.freshness, settings.window) if each]
    queries = [(each.expr, each.by) for each in (*settings.metrics.values(), *settings.reconcile.values())]
    return frozenset(words_in([settings.key, settings.filter, list(settings.columns), times, queries]))


def _unique_id(table: Node, graph: Graph) -> str | None:
    if table.unique_id or not table.relation:
        return table.unique_id
    return model_named_like(table.relation, graph.nodes.values())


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
        frozenset(columns) if reader.features and ALL_COLUMNS not in columns else None,
        tuple(_reached(node) for node in below if node.unique_id not in side.tables),
        names_relation=reader.unique_id is None,
    )


def _reached(node: Node) -> Reached:
    return Reached(node.unique_id or node.id, node.kind, node.owners)
