"""The graph of tables and consumers, and the lookup from any of a node's names to the node."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from dw_core.errors import AmbiguousName, UnknownName, did_you_mean
from dw_core.names import fold, table_id


@dataclass(frozen=True)
class Node:
    id: str
    """`schema.table` for a relation, otherwise a consumer's name or an ephemeral model's unique id."""
    kind: str = "table"
    relation: str | None = None
    """The name to look up in the warehouse. Consumers and ephemeral models have none."""
    unique_id: str | None = None
    aliases: tuple[str, ...] = ()
    consumer: bool = False
    owners: tuple[str, ...] = ()
    keys: tuple[tuple[str, ...], ...] = ()
    selector: str | None = None
    """How dbt's `--select` names it, if dbt can build it."""
    confirmed: bool = True
    """False for a name that was only ever seen as something that another node reads."""
    url: str | None = None
    note: str | None = None
    features: tuple[str, ...] = ()
    """The columns that a consumer uses, if it says."""


class Graph:
    def __init__(self, home: Collection[str] = ()) -> None:
        self.home = frozenset(home)
        self.nodes: dict[str, Node] = {}
        self._parents: dict[str, dict[str, None]] = defaultdict(dict)
        self._children: dict[str, dict[str, None]] = defaultdict(dict)
        self._by_alias: dict[str, set[str]] = defaultdict(set)
        self._by_ending: dict[str, set[str]] = defaultdict(set)
        self._unindexed: list[Node] = []

    def add(self, node: Node) -> Node:
        """Add a node, or fold it into the one that has its id already."""
        if known := self.nodes.get(node.id):
            first, second = (node, known) if node.selector and not known.selector else (known, node)
            node = replace(
                first,
                aliases=tuple(dict.fromkeys((*first.aliases, *second.aliases))),
                keys=tuple(dict.fromkeys((*first.keys, *second.keys))),
                url=node.url or known.url,
                note=node.note or known.note,
                features=node.features or known.features,
                owners=tuple(dict.fromkeys((*node.owners, *known.owners))),
                confirmed=known.confirmed or node.confirmed,
            )
        self.nodes[node.id] = node
        for alias in node.aliases:
            self._by_alias[alias.lower()].add(node.id)
        if node.relation and not known:
            self._unindexed.append(node)
        return node

    def _ending_in(self, parts: tuple[str, ...]) -> set[str] | None:
        # Indexed on first use: most names are ids or aliases, and splitting every relation is slow.
        for node in (waiting := self._unindexed):
            own = fold(node.relation or node.id)
            for start in range(len(own)):
                self._by_ending[".".join(own[start:])].add(node.id)
        if waiting:
            self._unindexed = []
        return self._by_ending.get(".".join(parts))

    def link(self, parent: str, child: str) -> None:
        if parent != child:
            self._parents[child][parent] = self._children[parent][child] = None

    def get(self, name: str) -> Node | None:
        """The node that a relation, dbt name, unique id or alias stands for."""
        key = name.strip().lower()
        if "." in key and key in self.nodes:
            return self.nodes[key]
        matches = self._by_alias.get(key)
        if not matches:
            parts = fold(name)
            identity = table_id(name, self.home)
            matches = {identity} if identity in self.nodes else self._ending_in(parts)
            if not matches and len(parts) == 3 and not self.home:
                # Nothing says which database is ours, so a table known without one may be this one.
                short = self.nodes.get(".".join(parts[1:]))
                matches = {short.id} if short and len(fold(short.relation or short.id)) == 2 else None
        if not matches:
            return None
        if len(matches) > 1:
            spelt = sorted(f"consumer.{m}" if self.nodes[m].consumer else m for m in matches)
            raise AmbiguousName(f'"{name}" could be {" or ".join(spelt)}. Use one of those names.')
        return self.nodes[next(iter(matches))]

    def find(self, name: str) -> Node:
        if node := self.get(name):
            return node
        hint = did_you_mean(name, self.nodes) or " Check the name, or list it in dw.yml."
        raise UnknownName(f'No table or consumer "{name}".{hint}')

    def parents(self, node_id: str) -> tuple[str, ...]:
        return tuple(self._parents.get(node_id, ()))

    def children(self, node_id: str) -> tuple[str, ...]:
        return tuple(self._children.get(node_id, ()))

    def upstream(self, *node_ids: str) -> list[str]:
        """Every ancestor, nearest first."""
        return _walk(node_ids, self._parents)

    def downstream(self, *node_ids: str) -> list[str]:
        """Every descendant, nearest first."""
        return _walk(node_ids, self._children)

    def buildable(self, node_ids: Iterable[str]) -> list[Node]:
        """Those that a rebuild can write, in order: no sources, consumers, ephemerals or unknown names."""
        ordered = (self.nodes[n] for n in self.in_build_order(node_ids) if n in self.nodes)
        return [node for node in ordered if node.relation and node.kind != "source"]

    def in_build_order(self, node_ids: Iterable[str]) -> list[str]:
        """Parents before children. Members of a cycle come last."""
        wanted = set(node_ids)
        waiting = {n: sum(parent in wanted for parent in self.parents(n)) for n in sorted(wanted)}
        ordered = [n for n, count in waiting.items() if not count]
        for node_id in ordered:
            for child in sorted(wanted.intersection(self.children(node_id))):
                waiting[child] -= 1
                if not waiting[child]:
                    ordered.append(child)
        return ordered + [n for n, count in waiting.items() if count]


def _walk(starts: Collection[str], edges: Mapping[str, Iterable[str]]) -> list[str]:
    seen = set(starts)
    found = []
    queue = deque(starts)
    while queue:
        for neighbour in edges.get(queue.popleft(), ()):
            if neighbour not in seen:
                seen.add(neighbour)
                found.append(neighbour)
                queue.append(neighbour)
    return found
