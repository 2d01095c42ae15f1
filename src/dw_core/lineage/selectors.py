"""dbt's selection syntax, over every known table: `+orders`, `tag:finance,path:models/marts`, `fct_*`."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Callable, Iterable, Mapping

from dw_core.errors import AmbiguousName, UnknownName, did_you_mean, logged_and_ignored
from dw_core.lineage.graph import Graph, Node
from dw_core.lineage.selectable import AnyDbtNode, AnyDbtProject

_TERM = re.compile(
    r"(?P<at>@)?(?:(?P<up>\d*)\+)?(?:(?P<method>[\w.]+):)?(?P<value>[^+]+)(?:\+(?P<down>\d*))?"
)


def is_selector(text: str) -> bool:
    """Whether `text` is a selector, and not one table's name. A quoted name never is, whatever it holds."""
    if re.search('["`]', text):
        return False
    return bool(re.search(r"[+@:,*?/]|\S\s+\S|\.(sql|py|csv)$", text))


def select(graph: Graph, dbt: AnyDbtProject, selector: str) -> set[str]:
    """The ids of the nodes that a selector picks. A space joins terms, and a comma intersects them.

    Raises UnknownName for a term that matches nothing, since it may be misspelt.
    """
    parsed = Selector(graph, dbt, selector)
    parsed.require_matches()
    return parsed.selected()


class Selector:
    """A selector over one graph. Making one only reads its text, and raises UnknownName for bad syntax.

    A `+` or an `@` follows the edges of `lineage`, if that is given.
    """

    def __init__(self, graph: Graph, dbt: AnyDbtProject, text: str, lineage: Graph | None = None) -> None:
        self.text = text
        self._graph = graph
        self._groups: list[list[_Term]] = []
        for group in text.split():
            self._groups.append([_Term(graph, dbt, term, lineage or graph) for term in group.split(",")])

    def selected(self) -> set[str]:
        """The ids of the nodes that it picks, which may be none."""
        found: set[str] = set()
        for first, *others in self._groups:
            found |= first.selected().intersection(*(term.selected() for term in others))
        return found

    def picks(self, node: Node) -> bool:
        """Whether it picks this node. Only a `+` or an `@` makes it look at the others."""
        return any(all(term.picks(node) for term in group) for group in self._groups)

    def part_without_tables(self) -> str | None:
        """The first of the parts that spaces join which picks no table."""
        tables = [node for node in self._graph.nodes.values() if node.relation]
        for group in self._groups:
            if not any(all(term.picks(node) for term in group) for node in tables):
                return ",".join(term.text for term in group)
        return None

    def require_matches(self) -> None:
        """Raise UnknownName for the first term that matches nothing, and AmbiguousName for a doubtful one."""
        for group in self._groups:
            for term in group:
                if not term.named_node() and not term.selected():
                    hint = did_you_mean(term.value, self._graph.nodes)
                    advice = hint or " Check it against `dbt ls --select`."
                    raise UnknownName(f'"{term.text}" matches nothing.{advice}')


class _Term:
    """`method:value`, with the ancestors and descendants that its `+` or `@` asks for."""

    def __init__(self, graph: Graph, dbt: AnyDbtProject, text: str, lineage: Graph) -> None:
        parts = _TERM.fullmatch(text)
        if not parts:
            raise UnknownName(
                f'"{text}" is not a selector. Write it as in dbt, such as +orders or tag:finance.'
            )
        _require_known_method(parts["method"])
        self.text, self.value = text, parts["value"]
        self._graph, self._dbt, self._lineage = graph, dbt, lineage
        self._method, self._at, self._up, self._down = parts.group("method", "at", "up", "down")
        pattern = self.value.lower().removeprefix("./").rstrip("/")
        self._pattern = re.compile(fnmatch.translate(pattern))
        has_relatives = self._at or self._up is not None or self._down is not None
        self._needs_graph = bool(has_relatives) or self._is_plain_name()
        self._selected: set[str] | None = None

    def selected(self) -> set[str]:
        if self._selected is None:
            self._selected = self._with_relatives(self._matching())
        return self._selected

    def picks(self, node: Node) -> bool:
        if self._needs_graph:
            return node.id in self.selected()
        return self._matches(node)

    def named_node(self) -> Node | None:
        """The node of which the value is a name, if any. Raises AmbiguousName."""
        is_path = "/" in self.value and not self._graph.has_name(self.value)
        if is_path or not self._is_plain_name():
            return None
        with logged_and_ignored(UnknownName):  # It need not be written as a table's name.
            return self._graph.get(self.value)
        return None

    def _is_plain_name(self) -> bool:
        return self._method is None and not re.search(r"[*?]", self.value)

    def _matching(self) -> set[str]:
        """A plain name that the graph knows means that node alone."""
        with logged_and_ignored(AmbiguousName):  # Then it means them all, as in dbt.
            if named := self.named_node():
                return {named.id}
        return {node.id for node in self._graph.nodes.values() if self._matches(node)}

    def _matches(self, node: Node) -> bool:
        names = _names(node, self._dbt.nodes.get(node.id), self._method)
        if self._method is None and node.relation and self.value.count(".") == 2:
            names = [*names, *(f"{database}.{node.id}" for database in self._graph.home)]
        return any(self._pattern.match(name.lower()) for name in names)

    def _with_relatives(self, matched: set[str]) -> set[str]:
        graph = self._lineage
        if self._at:
            matched.update(graph.downstream(*matched))
            return matched.union(graph.upstream(*matched))
        return _expand(matched, graph.parents, self._up) | _expand(matched, graph.children, self._down)


def _expand(start: set[str], neighbours: Callable[[str], Iterable[str]], depth: str | None) -> set[str]:
    """`start` and what lies within `depth` edges. `depth` is None with no `+`, and empty for a bare one."""
    reached = set(start)
    if depth is None:
        return reached
    frontier = start
    distance = 0
    while frontier and (not depth or distance < int(depth)):
        adjacent: set[str] = set()
        for node_id in frontier:
            adjacent.update(neighbours(node_id))
        frontier = adjacent - reached
        reached |= frontier
        distance += 1
    return reached


def _require_known_method(method: str | None) -> None:
    methods = [*_DBT_METHODS, "consumer", "exposure", "owner"]
    if method is not None and method not in methods and not method.startswith("config."):
        known = ", ".join(sorted([*methods, "config.KEY"]))
        raise UnknownName(f"dw-gate has no selector method `{method}`. It knows {known}.")


def _names(node: Node, dbt_node: AnyDbtNode | None, method: str | None) -> Iterable[str]:
    """What `method` compares its value with."""
    if method is None:
        return _default_names(node, dbt_node)
    if method in ("exposure", "consumer"):
        return node.aliases if node.consumer else ()
    if method == "owner":
        return node.owners
    if dbt_node is None:
        return ()
    if method in _DBT_METHODS:
        return _DBT_METHODS[method](dbt_node)
    return _config_values(dbt_node, method.split(".")[1:])


def _default_names(node: Node, dbt_node: AnyDbtNode | None) -> list[str]:
    """What a term with no method is compared with: a table's names, and dbt's fqn, path and file."""
    names = []
    if node.relation:
        names += [node.id, node.id.rpartition(".")[2], *node.aliases]
    if dbt_node:
        names += [*_fqns(dbt_node), *_paths(dbt_node), *_files(dbt_node)]
    return names


def _config_values(dbt_node: AnyDbtNode, keys: list[str]) -> list[str]:
    """The value or values under nested keys of a node's config."""
    value: object = dbt_node.config
    for key in keys:
        if not isinstance(value, Mapping):
            return []
        value = value.get(key)
    values = value if isinstance(value, list) else [value]
    return [str(item) for item in values if item is not None]


def _fqns(dbt_node: AnyDbtNode) -> list[str]:
    """Each folder that the node is in, with and without its package, and then its bare name."""
    if dbt_node.source_name:
        return []
    names = []
    for parts in (dbt_node.fqn, dbt_node.fqn[1:]):
        for length in range(1, len(parts) + 1):
            names.append(".".join(parts[:length]))
    return [*names, *dbt_node.fqn[-1:]]


def _paths(dbt_node: AnyDbtNode) -> list[str]:
    """The node's file, each folder above it, and its YAML file. A node of an installed package has none."""
    if not dbt_node.own or not dbt_node.path:
        return []
    paths, path = ["."], dbt_node.path
    while path:
        paths.append(path)
        path = path.rpartition("/")[0]
    return [*paths, dbt_node.yaml_path] if dbt_node.yaml_path else paths


def _files(dbt_node: AnyDbtNode) -> list[str]:
    if not dbt_node.path:
        return []
    return [dbt_node.path.rpartition("/")[2]]


def _files_and_stems(dbt_node: AnyDbtNode) -> list[str]:
    files = _files(dbt_node)
    return [*files, *(file.rpartition(".")[0] for file in files)]


def _sources(dbt_node: AnyDbtNode) -> list[str]:
    source = dbt_node.source_name
    if not source:
        return []
    return [source, f"{source}.{dbt_node.name}", f"{dbt_node.package}.{source}.{dbt_node.name}"]


def _groups(dbt_node: AnyDbtNode) -> list[str]:
    return [dbt_node.group] if dbt_node.group else []


def _packages(dbt_node: AnyDbtNode) -> list[str]:
    return [dbt_node.package, "this"] if dbt_node.own else [dbt_node.package]


_DBT_METHODS: dict[str, Callable[[AnyDbtNode], Iterable[str]]] = {
    "file": _files_and_stems,
    "fqn": _fqns,
    "group": _groups,
    "package": _packages,
    "path": _paths,
    "resource_type": lambda dbt_node: [dbt_node.resource_type],
    "source": _sources,
    "tag": lambda dbt_node: dbt_node.tags,
}
