"""What `dw import-consumers` adds to the graph. It fills in what dw.yml and dbt leave out."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from dw_core.config.consumer_sources import UUID
from dw_core.config.model import Config
from dw_core.lineage.graph import ALL_COLUMNS, CHART, Graph, Node, ReadElsewhere
from dw_core.names import DEFAULT_WAREHOUSE, split_prefix

LEFT_OVER = "It was known at the last import of consumers, and is not now."
"""The note of a table that is in the graph for that reason alone."""
_PLACE = ("import_consumers",)
Columns = Mapping[str, tuple[str, ...]]
"""By table, the columns that are used. `ALL_COLUMNS` stands for the whole table."""


class ImportedConsumer(NamedTuple):
    """A consumer as its tool describes it."""

    id: str
    """The tool's own, which outlasts a change of title."""
    name: str
    """Ours, as `tool/words`. No table has a slash in its name."""
    kind: str
    reads: dict[str, tuple[str, ...]]
    """`Columns`, under the tool's names for the tables."""
    owners: tuple[str, ...] = ()
    url: str | None = None
    note: str | None = None


@dataclass(frozen=True)
class Imported:
    """All that is known from one tool."""

    consumers: tuple[ImportedConsumer, ...] = ()
    matches: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By the tool's name for a table, its ids at the import. Another member's have its prefix."""
    former_names: dict[str, str] = field(default_factory=dict)
    """By id, the names of those that were removed. No other consumer gets one."""


def numbered(name: str, consumer_id: str) -> str:
    """The name for a consumer whose plain one is taken."""
    return f"{name}_{hashlib.sha256(consumer_id.encode()).hexdigest()[:6]}"


class ImportedReaders:
    """The imported consumers that read a known table. A gate on any other could never close."""

    def __init__(self, graph: Graph, config: Config, by_tool: Mapping[str, Imported]) -> None:
        self._graph, self._entries = graph, config.warehouses
        self._readers: dict[str, tuple[ImportedConsumer, dict[str, tuple[str, ...]]]] = {}
        self._elsewhere: dict[str, list[str]] = defaultdict(list)
        """What each declared consumer reads in other members."""
        self._unmatched_elsewhere: dict[str, tuple[str, str]] = {}
        """By the tool and its name for a table, the member that may come to know it, and the name there."""
        sources = config.import_consumers.by_tool if config.import_consumers else {}
        for tool, imported in by_tool.items():
            queried = (sources[tool].warehouse or "").lower()
            is_elsewhere = queried in self._entries
            ids = {
                name: self._ids_for(name, before, is_elsewhere=is_elsewhere)
                for name, before in imported.matches.items()
            }
            for name in ids:
                entry, rest = split_prefix(name)
                if not ids[name] and (entry or queried) in self._entries:
                    self._unmatched_elsewhere[f"{tool} {name}"] = entry or queried, rest
            for consumer in imported.consumers:
                reads: dict[str, tuple[str, ...]] = {}
                for name, columns in consumer.reads.items():
                    for table in ids[name]:
                        reads[table] = reads.get(table, ()) + columns
                if reads:
                    self._readers[consumer.name] = consumer, reads

    @property
    def names(self) -> Collection[str]:
        return self._readers.keys()

    def add(self) -> None:
        """Add them to the graph, which has all that is declared by now."""
        graph = self._graph
        identified, namesakes = self._declared_as()
        for read in graph.reads_elsewhere:
            self._elsewhere[read.reader].append(f"{read.member}:{read.name}")
        for name, (consumer, reads) in self._readers.items():
            aliases: tuple[str, ...] = () if graph.has_name(name) else (name,)
            if known := identified.get(name) or namesakes.get(name):
                node = self._filled_in(known, consumer, reads, is_certain=name in identified)
                graph.nodes[node.id] = node
                graph.add(Node(node.id, aliases=aliases))
            else:
                node_id = name if aliases else numbered(name, consumer.id)
                node = Node(
                    node_id,
                    consumer.kind,
                    aliases=(node_id,),
                    consumer=True,
                    owners=consumer.owners,
                    url=consumer.url,
                    note=consumer.note,
                    features=_features(reads),
                )
                graph.add(node)
            for table in reads:
                self._link(table, node.id)
            if self._unmatched_elsewhere:
                self._link_once_known(consumer, node.id)

    def _link_once_known(self, consumer: ImportedConsumer, reader: str) -> None:
        """Another member may check a table, and hold it, before the next import."""
        tool = consumer.name.partition("/")[0]
        for name in consumer.reads:
            if found := self._unmatched_elsewhere.get(f"{tool} {name}"):
                self._graph.reads_elsewhere.append(ReadElsewhere(*found, reader, _PLACE, only_if_known=True))

    def _ids_for(self, name: str, before: tuple[str, ...], *, is_elsewhere: bool) -> Iterable[str]:
        """A table that has left dbt since the import is still read, and may still be held."""
        entry, rest = split_prefix(name)
        is_here = entry == DEFAULT_WAREHOUSE or not is_elsewhere
        if is_here and (known := self._graph.tables_called(rest if entry == DEFAULT_WAREHOUSE else name)):
            return known
        return [table for table in before if split_prefix(table)[0] in (None, *self._entries)]

    def _link(self, table: str, reader: str) -> None:
        if table not in self._graph.nodes:
            entry, rest = split_prefix(table)
            if entry:
                self._graph.reads_elsewhere.append(ReadElsewhere(entry, rest, reader, _PLACE))
                return
            self._graph.add(Node(table, relation=table, confirmed=False, note=LEFT_OVER))
        self._graph.link(table, reader)

    def _declared_as(self) -> tuple[dict[str, Node], dict[str, Node]]:
        """By imported name: the declared consumers that are the same, and those only named alike."""
        by_mark = {}
        by_words: dict[str, list[ImportedConsumer]] = defaultdict(list)
        for name, (consumer, _) in reversed(self._readers.items()):
            by_mark[consumer.id] = by_mark[consumer.url or name] = name
            by_words[name.partition("/")[2]].append(consumer)
        declared = [node for node in self._graph.nodes.values() if node.consumer]
        # An entry under `lineage` counts too, as does an asset of Dagster's with that key.
        named = (self._graph.nodes.get(name) for name in self._readers)
        identified = {node.id: node for node in named if node and not node.relation}
        namesakes = {}
        for node in declared:
            if node.id in identified:
                continue
            # An address's last uuid is the most specific. Lightdash's exposures have one in the name.
            uuids = UUID.findall(f"{node.id.replace('_', '-')} {node.url}".lower())
            marks = [mark for mark in ((node.url or "").rstrip("/"), *reversed(uuids)) if mark in by_mark]
            if marks:
                identified.setdefault(by_mark[marks[0]], node)
            else:
                namesakes.update({each.name: node for each in by_words[node.id] if _may_be(node, each)})
        return identified, namesakes

    def _filled_in(
        self, known: Node, consumer: ImportedConsumer, reads: Columns, *, is_certain: bool
    ) -> Node:
        """A likeness of names is too little to narrow a declared table to the imported columns."""
        own = dict.fromkeys([*self._graph.parents(known.id), *self._elsewhere[known.id]], (ALL_COLUMNS,))
        if known.features:
            added = {table: columns for table, columns in reads.items() if table not in own}
            features = known.features + _spelt_out(added) if own else known.features
        else:
            features = _features({**own, **reads} if is_certain else {**reads, **own})
        notes = [note for note in (known.note, consumer.note) if note]
        return replace(
            known,
            kind=consumer.kind if known.kind in ("consumer", "asset") else known.kind,
            consumer=True,
            owners=known.owners or consumer.owners,
            url=known.url or consumer.url,
            note=" ".join(notes) or None,
            features=features,
        )


def _may_be(declared: Node, namesake: ImportedConsumer) -> bool:
    """Anyone can give a chart the title "Churn". That must not add tables to the gate of a model."""
    if declared.kind == "consumer":
        return namesake.kind != CHART
    return namesake.kind == ("ml_model" if declared.kind == "ml" else declared.kind)


def _features(reads: Columns) -> tuple[str, ...]:
    """None, if every table is read whole."""
    if all(ALL_COLUMNS in columns for columns in reads.values()):
        return ()
    return _spelt_out(reads)


def _spelt_out(reads: Columns) -> tuple[str, ...]:
    return tuple([f"{table}.{column}" for table, columns in reads.items() for column in columns])
