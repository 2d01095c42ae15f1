"""dbt's selection syntax, over every known table: `+orders`, `tag:finance,path:models/marts`, `fct_*`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from functools import reduce
from pathlib import PurePosixPath

from dw_core.errors import UnknownName, did_you_mean
from dw_core.lineage.dbt_project import DbtNode, DbtProject
from dw_core.lineage.graph import Graph, Node

_TERM = re.compile(
    r"(?P<at>@)?(?:(?P<up>\d*)\+)?(?:(?P<method>[\w.]+):)?(?P<value>[^+]+)(?:\+(?P<down>\d*))?"
)


def is_selector(text: str) -> bool:
    """A quoted name is never one, whatever it holds."""
    return not re.search('["`]', text) and bool(re.search(r"[+@:,*?/]|\S\s+\S|\.(sql|py|csv)$", text))


def select(graph: Graph, dbt: DbtProject, selector: str) -> set[str]:
    """A space joins and a comma intersects. A part that matches nothing is an error: it may be misspelt."""
    groups = ([_term(graph, dbt, term) for term in group.split(",")] for group in selector.split())
    return set().union(*(reduce(set.intersection, terms) for terms in groups))


def _term(graph: Graph, dbt: DbtProject, text: str) -> set[str]:
    term = _TERM.fullmatch(text)
    if not term:
        raise UnknownName(f'"{text}" is not a selector. Write it as in dbt, such as +orders or tag:finance.')
    found = _matching(graph, dbt, term["method"], term["value"])
    if not found:
        hint = did_you_mean(term["value"], graph.nodes) or " Check it against `dbt ls --select`."
        raise UnknownName(f'"{text}" matches nothing.{hint}')
    if term["at"]:
        found.update(graph.downstream(*found))
        return found.union(graph.upstream(*found))
    return _within(found, graph.parents, term["up"]) | _within(found, graph.children, term["down"])


def _within(start: set[str], step: Callable[[str], Iterable[str]], depth: str | None) -> set[str]:
    reached, edge = set(start), start
    left = 0 if depth is None else int(depth or -1)
    while edge and left:
        edge = {other for node in edge for other in step(node)} - reached
        reached, left = reached | edge, left - 1
    return reached


def _matching(graph: Graph, dbt: DbtProject, method: str | None, value: str) -> set[str]:
    if method is None and not re.search(r"[*?]", value) and (node := graph.get(value)):
        return {node.id}
    pattern = value.lower().removeprefix("./").rstrip("/")
    return {
        node.id
        for node in graph.nodes.values()
        if any(fnmatchcase(name.lower(), pattern) for name in _names(node, dbt.nodes.get(node.id), method))
    }


def _names(node: Node, facts: DbtNode | None, method: str | None) -> Iterable[str]:
    """What `method` compares its value with."""
    if method is None:
        own = (node.id, node.id.rpartition(".")[2], *node.aliases) if node.relation else ()
        return (*own, *(name for other in ("fqn", "path", "file") for name in _names(node, facts, other)))
    if method in ("exposure", "consumer"):
        return node.aliases if node.consumer else ()
    if method == "owner":
        return node.owners
    if method not in _METHODS and not method.startswith("config."):
        known = ", ".join(sorted([*_METHODS, "config.KEY", "consumer", "exposure", "owner"]))
        raise UnknownName(f"dw-gate has no selector method `{method}`. It knows {known}.")
    if facts is None:
        return ()
    return _METHODS[method](facts) if method in _METHODS else _configured(facts, method.split(".")[1:])


def _configured(facts: DbtNode, keys: list[str]) -> Iterable[str]:
    value: object = dict(facts.config)
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return [str(item) for item in (value if isinstance(value, list) else [value]) if item is not None]


def _fqns(facts: DbtNode) -> Iterable[str]:
    """Each folder that the node is in, with and without its package."""
    fqn = () if facts.source_name else facts.fqn
    prefixes = (".".join(fqn[start:end]) for start in (0, 1) for end in range(start + 1, len(fqn) + 1))
    return (*prefixes, *fqn[-1:])


def _paths(facts: DbtNode) -> Iterable[str]:
    path = PurePosixPath(facts.path or ".")
    return [str(place) for place in (path, *path.parents)] if facts.own and facts.path else ()


def _files(facts: DbtNode) -> Iterable[str]:
    return (PurePosixPath(facts.path).name,) if facts.path else ()


def _sources(facts: DbtNode) -> Iterable[str]:
    source = facts.source_name
    return (source, f"{source}.{facts.name}", f"{facts.package}.{source}.{facts.name}") if source else ()


_METHODS: dict[str, Callable[[DbtNode], Iterable[str]]] = {
    "file": _files,
    "fqn": _fqns,
    "group": lambda facts: (facts.group,) if facts.group else (),
    "package": lambda facts: (facts.package, "this") if facts.own else (facts.package,),
    "path": _paths,
    "resource_type": lambda facts: (facts.resource_type,),
    "source": _sources,
    "tag": lambda facts: facts.tags,
}
