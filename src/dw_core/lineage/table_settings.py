"""Which entries apply to which table: its dbt `meta`, the selectors under `tables`, and its own entry."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from dw_core.config.dbt_meta import Meta, read_meta
from dw_core.config.layers import Layer, combine
from dw_core.config.tables import TableSettings
from dw_core.lineage.graph import Graph
from dw_core.lineage.selectors import Selector


@dataclass(frozen=True)
class TableEntries:
    """The `tables` section, with its keys read."""

    by_table: dict[str, Layer] = field(default_factory=dict)
    """By table id."""
    by_selector: list[tuple[Selector, Layer]] = field(default_factory=list)
    """In the order of the file."""


class SettingsByTable(Mapping[str, TableSettings]):
    """The settings of each table that has an entry, by id.

    They are worked out when asked for: a gate needs none, and a check those of few tables.
    """

    def __init__(
        self,
        graph: Graph,
        entries: TableEntries,
        meta: Mapping[str, Sequence[Meta]],
        domains: Collection[str],
    ) -> None:
        self._graph, self._entries, self._meta, self._domains = graph, entries, meta, domains
        self._combined: dict[str, TableSettings] = {}
        self._layers: dict[str, list[Layer]] = {}
        self._adopted: dict[str, Layer] = {}

    def __getitem__(self, table: str) -> TableSettings:
        if table not in self._combined:
            layers = [read_meta(meta, self._domains)[0] for meta in self._meta.get(table, ())]
            layers += self._layers_in_file(table)
            if not layers:
                raise KeyError(table)
            self._combined[table] = combine(layers)
        return self._combined[table]

    def __contains__(self, table: object) -> bool:
        return isinstance(table, str) and (table in self._meta or bool(self._layers_in_file(table)))

    def __iter__(self) -> Iterator[str]:
        return (table for table in list(self._graph.nodes) if table in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def those_setting(self, key: str) -> list[str]:
        """The tables for which some entry has this key. No other table's settings are worked out."""
        found = {
            table for table, layer in self._entries.by_table.items() if key in layer.settings.model_fields_set
        }
        found.update(table for table, metas in self._meta.items() if any(meta.sets(key) for meta in metas))
        for selector, layer in self._entries.by_selector:
            if key in layer.settings.model_fields_set:
                found.update(node.id for node in self._graph.nodes.values() if selector.picks(node))
        return [table for table in self._graph.nodes if table in found and table in self]

    def adopt(self, others: Iterable[SettingsByTable]) -> None:
        """Take the entries that other dbt projects of the warehouse have for the tables that ours builds."""
        adopted = {}
        for other in others:
            for table, layer in other._entries.by_table.items():
                if table in self._graph.nodes and self._graph.nodes[table].selector:
                    adopted[table] = layer
        if adopted != self._adopted:
            self._adopted, self._combined, self._layers = adopted, {}, {}

    def mistakes(self, table: str) -> list[str]:
        """What is wrong with a table's `meta`. Its settings leave those keys out, so it cannot be checked."""
        found: list[str] = []
        for meta in self._meta.get(table, ()):
            found += read_meta(meta, self._domains)[1]
        return found

    def idle_selectors(self) -> dict[str, str]:
        """The keys under `tables` of which all or a part matches no known table, each with that part."""
        idle = {}
        for selector, _ in self._entries.by_selector:
            if part := selector.part_without_tables():
                idle[selector.text] = part
        return idle

    def _layers_in_file(self, table: str) -> list[Layer]:
        if table in self._layers:
            return self._layers[table]
        layers = []
        node = self._graph.nodes.get(table)
        if node and node.relation:
            layers += [layer for selector, layer in self._entries.by_selector if selector.picks(node)]
        if table in self._adopted:
            layers.append(self._adopted[table])
        if table in self._entries.by_table:
            layers.append(self._entries.by_table[table])
        self._layers[table] = layers
        return layers
