"""The text of a first dw.yml."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from dw_core.errors import AmbiguousName
from dw_core.lineage.dbt_project import DbtProject
from dw_core.lineage.graph import Graph, Node

MOST_LISTED = 20


@dataclass(frozen=True)
class Listed:
    name: str
    key: tuple[str, ...]
    domain: str | None


def worth_listing(graph: Graph, dbt: DbtProject) -> list[Listed]:
    """The models that consumers read, then those at the end of a chain: where a fault leaves the project."""

    def readers(node: Node) -> int:
        return sum(graph.nodes[child].consumer for child in graph.children(node.id))

    models = [n for n in graph.nodes.values() if n.kind == "model" and dbt.nodes[n.id].own]
    ends = [node for node in models if readers(node) or not graph.children(node.id)] or models
    return [
        Listed(_name(graph, node), node.keys[0] if len(node.keys) == 1 else (), dbt.nodes[node.id].group)
        for node in sorted(ends, key=lambda node: (-readers(node), node.id))[:MOST_LISTED]
    ]


def starter_text(graph: Graph, dbt: DbtProject, manifest: str, warehouse: str | None, origin: str) -> str:
    """`origin` says where `warehouse` came from, or why there is none."""
    tables = worth_listing(graph, dbt)
    domains: dict[str, dict[str, None]] = {"default": {}}
    for table in tables:
        owners = graph.find(table.name).owners
        domains.setdefault(table.domain or "default", {}).update(dict.fromkeys(owners))
    consumers = [node for node in graph.nodes.values() if node.consumer and node.id != node.unique_id]
    reads = {node.id: [_name(graph, graph.nodes[p]) for p in graph.parents(node.id)] for node in consumers}
    environment = Environment(
        loader=PackageLoader("dw_core.dbt", "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["yaml"] = _yaml
    return environment.get_template("dw.yml.jinja").render(
        warehouse=warehouse,
        origin=" ".join(origin.split()),
        manifest=manifest,
        domains={name: list(owners) for name, owners in domains.items()},
        tables=tables,
        consumers=consumers[:MOST_LISTED],
        reads=reads,
    )


def _name(graph: Graph, node: Node) -> str:
    """dbt's name where it is unambiguous: unlike the relation, it is the same under every target."""
    for alias in sorted(node.aliases, key=len):
        with suppress(AmbiguousName):
            if graph.get(alias) == node:
                return alias
    return node.id


def _yaml(value: str | Sequence[str]) -> str:
    if not isinstance(value, str):
        return f"[{', '.join(map(_yaml, value))}]"
    plain = re.fullmatch(r"\w[\w./@-]*", value) and value.lower() != "null"
    return value if plain else json.dumps(value, ensure_ascii=False)
