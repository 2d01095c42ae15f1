"""dbt's selection syntax, over every known table: `+orders`, `tag:finance,path:models/marts`, `fct_*`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from dw_core.errors import UnknownName, did_you_mean
from dw_core.lineage.graph import Graph, Node

if TYPE_CHECKING:
    from dw_core.lineage.dbt_project import DbtNode, DbtProject

_TERM = re.compile(
    r"(?P<at>@)?(?:(?P<up>\d*)\+)?(?:(?P<method>[\w.]+):)?(?P<value>[^+]+)(?:\+(?P<down>\d*))?"
)


def is_selector(text: str) -> bool:
    """Whether `text` is a selector, and not one table's name. A quoted name never is, whatever it holds."""
    if re.search('["`]', text):
        return False
    return bool(re.search(r"[+@:,*?/]|\S\s+\S|\.(sql|py|csv)$", text))


def select(graph: Graph, dbt: DbtProject, selector: str) -> set[str]:
    """The ids of the nodes that a selector picks. A space joins terms, and a comma intersects them.

    Raises UnknownName for a term that matches nothing, since it may be misspelt.
    """
    selected: set[str] = set()
    for group in selector.split():
        first, *others = [_select_term(graph, dbt, term) for term in group.split(",")]
        selected |= first.intersection(*others)
    return selected


def _select_term(graph: Graph, dbt: DbtProject, text: str) -> set[str]:
    """What one term matches, with the ancestors and descendants that its `+` or `@` asks for."""
    term = _TERM.fullmatch(text)
    if not term:
        raise UnknownName(f'"{text}" is not a selector. Write it as in dbt, such as +orders or tag:finance.')
    matched = _matching(graph, dbt, term["method"], term["value"])
    if not matched:
        hint = did_you_mean(term["value"], graph.nodes) or " Check it against `dbt ls --select`."
        raise UnknownName(f'"{text}" matches nothing.{hint}')
    if term["at"]:
        matched.update(graph.downstream(*matched))
        return matched.union(graph.upstream(*matched))
    return _expand(matched, graph.parents, term["up"]) | _expand(matched, graph.children, term["down"])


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


def _matching(graph: Graph, dbt: DbtProject, method: str | None, value: str) -> set[str]:
    """The nodes that `method:value` matches. A plain name that the graph knows means that node alone."""
    if method is None and not re.search(r"[*?]", value):
        named = graph.get(value)
        if named:
            return {named.id}
    pattern = value.lower().removeprefix("./").rstrip("/")
    matched = set()
    for node in graph.nodes.values():
        names = _names(node, dbt.nodes.get(node.id), method)
        if any(fnmatchcase(name.lower(), pattern) for name in names):
            matched.add(node.id)
    return matched


def _names(node: Node, dbt_node: DbtNode | None, method: str | None) -> Iterable[str]:
    """What `method` compares its value with. Raises UnknownName if there is no such method."""
    if method is None:
        return _default_names(node, dbt_node)
    if method in ("exposure", "consumer"):
        return node.aliases if node.consumer else ()
    if method == "owner":
        return node.owners
    if method not in _DBT_METHODS and not method.startswith("config."):
        known = ", ".join(sorted([*_DBT_METHODS, "config.KEY", "consumer", "exposure", "owner"]))
        raise UnknownName(f"dw-gate has no selector method `{method}`. It knows {known}.")
    if dbt_node is None:
        return ()
    if method in _DBT_METHODS:
        return _DBT_METHODS[method](dbt_node)
    return _config_values(dbt_node, method.split(".")[1:])


def _default_names(node: Node, dbt_node: DbtNode | None) -> list[str]:
    """What a term with no method is compared with: a table's names, and dbt's fqn, path and file."""
    names = []
    if node.relation:
        names += [node.id, node.id.rpartition(".")[2], *node.aliases]
    if dbt_node:
        names += [*_fqns(dbt_node), *_paths(dbt_node), *_files(dbt_node)]
    return names


def _config_values(dbt_node: DbtNode, keys: list[str]) -> list[str]:
    """The value or values under nested keys of a node's config."""
    value: object = dict(dbt_node.config)
    for key in keys:
        if not isinstance(value, dict):
            return []
        value = value.get(key)
    values = value if isinstance(value, list) else [value]
    return [str(item) for item in values if item is not None]


def _fqns(dbt_node: DbtNode) -> list[str]:
    """Each folder that the node is in, with and without its package, and then its bare name."""
    if dbt_node.source_name:
        return []
    names = []
    for parts in (dbt_node.fqn, dbt_node.fqn[1:]):
        for length in range(1, len(parts) + 1):
            names.append(".".join(parts[:length]))
    return [*names, *dbt_node.fqn[-1:]]


def _paths(dbt_node: DbtNode) -> list[str]:
    """The node's file and each folder above it. A node from an installed package has none."""
    if not dbt_node.own or not dbt_node.path:
        return []
    file = PurePosixPath(dbt_node.path)
    return [str(path) for path in (file, *file.parents)]


def _files(dbt_node: DbtNode) -> list[str]:
    if not dbt_node.path:
        return []
    return [PurePosixPath(dbt_node.path).name]


def _sources(dbt_node: DbtNode) -> list[str]:
    source = dbt_node.source_name
    if not source:
        return []
    return [source, f"{source}.{dbt_node.name}", f"{dbt_node.package}.{source}.{dbt_node.name}"]


def _groups(dbt_node: DbtNode) -> list[str]:
    return [dbt_node.group] if dbt_node.group else []


def _packages(dbt_node: DbtNode) -> list[str]:
    return [dbt_node.package, "this"] if dbt_node.own else [dbt_node.package]


_DBT_METHODS: dict[str, Callable[[DbtNode], Iterable[str]]] = {
    "file": _files,
    "fqn": _fqns,
    "group": _groups,
    "package": _packages,
    "path": _paths,
    "resource_type": lambda dbt_node: [dbt_node.resource_type],
    "source": _sources,
    "tag": lambda dbt_node: dbt_node.tags,
}
