"""The graph of tables and consumers, and the lookup from any of a node's names to the node."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

from dw_core.errors import AmbiguousName, UnknownName, did_you_mean
from dw_core.names import fold, table_id

T = TypeVar("T")
_MOST_CACHED = 100
ALL_COLUMNS = "*"
"""As the column of a feature: the whole of that table."""
CHART = "chart"
"""The kind of consumer that an import brings by the thousand. Lists name these last."""


@dataclass(frozen=True)
class Node:
    """A table, an ephemeral model or a consumer."""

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


class ReadElsewhere(NamedTuple):
    """A name under `reads` that is for another entry of `warehouses`."""

    member: str
    name: str
    reader: str
    place: tuple[str | int, ...]
    only_if_known: bool = False
    """For a name from another tool, which may mean no table of ours, or several."""


class Graph:
    """Nodes by id, and the edges from each to those that read it. It may have cycles."""

    def __init__(self, home: Collection[str] = ()) -> None:
        self.home = frozenset(home)
        """The names of the default database, which ids leave out."""
        self.nodes: dict[str, Node] = {}
        self.reads_elsewhere: list[ReadElsewhere] = []
        """The edges that come from other graphs. `crossing.join` draws them."""
        # The inner dicts are sets that keep their order.
        self._parents: dict[str, dict[str, None]] = defaultdict(dict)
        self._children: dict[str, dict[str, None]] = defaultdict(dict)
        self._by_alias: dict[str, set[str]] = defaultdict(set)
        self._by_ending: dict[str, set[str]] = defaultdict(set)
        self._unindexed: list[Node] = []
        self._upstream: dict[tuple[str, ...], list[str]] = {}

    def add(self, node: Node) -> Node:
        """Add a node, or merge it into the one that has its id already. Returns what the graph then has."""
        known = self.nodes.get(node.id)
        if known:
            node = _merge(known, node)
        elif node.relation:
            self._unindexed.append(node)
        self.nodes[node.id] = node
        for alias in node.aliases:
            self._by_alias[alias.lower()].add(node.id)
        return node

    def link(self, parent: str, child: str) -> None:
        """Record that `child` reads `parent`. An edge from a node to itself is ignored."""
        if parent != child:
            self._parents[child][parent] = None
            self._children[parent][child] = None
            self._upstream.clear()

    def with_ids(self, new_id: Callable[[str], str], into: Graph | None = None) -> Graph:
        """The same nodes and edges under other ids, in a new graph or added to one."""
        graph = into or Graph()
        ids = {node_id: new_id(node_id) for node_id in self.nodes}
        for node in self.nodes.values():
            graph.add(node if ids[node.id] == node.id else replace(node, id=ids[node.id]))
        for node_id in self.nodes:
            for parent in self.parents(node_id):
                graph.link(ids[parent], ids[node_id])
        return graph

    def get(self, name: str) -> Node | None:
        """The node that a relation, dbt name, unique id or alias stands for. Raises AmbiguousName."""
        key = name.strip().lower()
        if "." in key and key in self.nodes:
            return self.nodes[key]
        matches = self._by_alias.get(key) or self._tables_named(name)
        if not matches:
            return None
        if len(matches) > 1:
            choices = sorted(map(self._unambiguous_name, matches))
            raise AmbiguousName(f'"{name}" could be {" or ".join(choices)}. Use one of those names.')
        (node_id,) = matches
        return self.nodes[node_id]

    def has_name(self, name: str) -> bool:
        """Whether `name` is a node's id or alias. Unlike `get`, this does not read it as a relation."""
        key = name.strip().lower()
        return key in self.nodes or key in self._by_alias

    def tables_called(self, name: str) -> list[str]:
        """The ids of all the stored tables that someone else's name may mean. It need not be a valid one."""
        try:
            matches = self._tables_named(name) if "." in name else set()
            matches = matches or self._by_alias.get(name.strip().lower(), set()) | self._tables_named(name)
        except UnknownName:
            return []
        return sorted(node_id for node_id in matches if self.nodes[node_id].relation)

    def find(self, name: str) -> Node:
        """As `get`, but raises UnknownName if no node has the name."""
        if node := self.get(name):
            return node
        hint = did_you_mean(name, self.nodes) or " Check the name, or list it in dw.yml."
        raise UnknownName(f'No table or consumer "{name}".{hint}')

    def parents(self, node_id: str) -> tuple[str, ...]:
        """What a node reads."""
        return tuple(self._parents.get(node_id, ()))

    def children(self, node_id: str) -> tuple[str, ...]:
        """What reads a node."""
        return tuple(self._children.get(node_id, ()))

    def upstream(self, *node_ids: str) -> list[str]:
        """Every ancestor, nearest first. The latest answers are cached, as a waiting gate asks again."""
        found = self._upstream.get(node_ids)
        if found is None:
            if len(self._upstream) >= _MOST_CACHED:
                self._upstream.clear()
            found = self._upstream[node_ids] = _walk(node_ids, self._parents)
        return found.copy()

    def downstream(self, *node_ids: str) -> list[str]:
        """Every descendant, nearest first."""
        return _walk(node_ids, self._children)

    def nearest_tables(self, *node_ids: str) -> list[str]:
        """Each node that is a stored table, and for any other the nearest stored tables above it."""
        tables, seen = [], set(node_ids)
        queue = deque(dict.fromkeys(node_ids))
        while queue:
            node_id = queue.popleft()
            if self.nodes[node_id].relation:
                tables.append(node_id)
                continue
            parents = [parent for parent in self.parents(node_id) if parent not in seen]
            seen.update(parents)
            queue.extend(parents)
        return tables

    def buildable(self, node_ids: Iterable[str]) -> list[Node]:
        """Those that a rebuild can write, in order: no sources, consumers, ephemerals or unknown names."""
        nodes = []
        for node_id in self.in_build_order(node_ids):
            node = self.nodes.get(node_id)
            if node and node.relation and node.kind != "source":
                nodes.append(node)
        return nodes

    def in_build_order(self, node_ids: Iterable[str]) -> list[str]:
        """Sort nodes so that parents come before children. Members of a cycle come last."""
        wanted = set(node_ids)
        parents_left = {}
        for node_id in sorted(wanted):
            parents_left[node_id] = len(wanted.intersection(self.parents(node_id)))

        ordered = []
        ready = deque(node_id for node_id, left in parents_left.items() if not left)
        while ready:
            node_id = ready.popleft()
            ordered.append(node_id)
            for child in sorted(wanted.intersection(self.children(node_id))):
                parents_left[child] -= 1
                if not parents_left[child]:
                    ready.append(child)
        in_cycles = [node_id for node_id, left in parents_left.items() if left]
        return ordered + in_cycles

    def _tables_named(self, name: str) -> set[str]:
        """The ids of the tables that a whole or partial relation name may mean."""
        parts = fold(name)
        identity = table_id(name, self.home)
        if identity in self.nodes:
            return {identity}
        if matches := self._tables_ending_in(parts):
            return matches
        if len(parts) == 3 and not self.home:
            # Nothing says which database is ours, so a table known without one may be this one.
            node = self.nodes.get(".".join(parts[1:]))
            if node and len(fold(node.relation or node.id)) == 2:
                return {node.id}
        return set()

    def _tables_ending_in(self, parts: tuple[str, ...]) -> set[str] | None:
        # Indexed on first use: most names are ids or aliases, and splitting every relation is slow.
        if self._unindexed:
            for node in self._unindexed:
                node_parts = fold(node.relation or node.id)
                for start in range(len(node_parts)):
                    self._by_ending[".".join(node_parts[start:])].add(node.id)
            self._unindexed = []
        return self._by_ending.get(".".join(parts))

    def _unambiguous_name(self, node_id: str) -> str:
        if self.nodes[node_id].consumer:
            return f"consumer.{node_id}"
        return node_id


def _merge(known: Node, added: Node) -> Node:
    """Combine two descriptions of one node. The earlier leads, unless dbt can build only the later."""
    main, other = known, added
    if added.selector and not known.selector:
        main, other = added, known
    return replace(
        main,
        aliases=_without_repeats(*main.aliases, *other.aliases),
        keys=_without_repeats(*main.keys, *other.keys),
        url=added.url or known.url,
        note=added.note or known.note,
        features=added.features or known.features,
        owners=_without_repeats(*added.owners, *known.owners),
        confirmed=known.confirmed or added.confirmed,
    )


def _without_repeats(*items: T) -> tuple[T, ...]:
    return tuple(dict.fromkeys(items))


def _walk(starts: Collection[str], edges: Mapping[str, Iterable[str]]) -> list[str]:
    """The nodes that can be reached from `starts`, breadth first and without `starts` themselves."""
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
