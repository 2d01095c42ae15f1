"""The text of a first dw.yml."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from dw_core.dbt.column_hints import time_columns_of
from dw_core.errors import AmbiguousName
from dw_core.lineage.dbt_project import DbtNode, DbtProject
from dw_core.lineage.graph import Graph, Node

MOST_LISTED = 20


@dataclass(frozen=True)
class ListedTable:
    """An entry under `tables`."""

    name: str
    key: tuple[str, ...]
    domain: str | None
    time_column: str | None = None
    """The one that dbt names."""


def worth_listing(graph: Graph, dbt: DbtProject) -> list[ListedTable]:
    """The models that consumers read, then those at the end of a chain: where a fault leaves the project."""

    def readers(node: Node) -> int:
        return sum(graph.nodes[child].consumer for child in graph.children(node.id))

    models = [node for node in graph.nodes.values() if node.kind == "model" and dbt.nodes[node.id].own]
    ends = [node for node in models if readers(node) or not graph.children(node.id)] or models
    ends.sort(key=lambda node: (-readers(node), node.id))
    tables = []
    for node in ends[:MOST_LISTED]:
        key = node.keys[0] if len(node.keys) == 1 else ()
        model = dbt.nodes[node.id]
        tables.append(ListedTable(_listed_name(graph, node), key, model.group, _time_column(model)))
    return tables


def starter_text(graph: Graph, dbt: DbtProject, manifest: str, warehouse: str | None, origin: str) -> str:
    """The text of dw.yml. `origin` says where `warehouse` came from, or why there is none."""
    tables = worth_listing(graph, dbt)
    consumers = [node for node in graph.nodes.values() if node.consumer and node.id != node.unique_id]
    reads = {}
    for consumer in consumers:
        parents = graph.parents(consumer.id)
        reads[consumer.id] = [_listed_name(graph, graph.nodes[parent]) for parent in parents]
    environment = Environment(
        loader=PackageLoader("dw_core.dbt", "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["yaml"] = _as_yaml
    return environment.get_template("dw.yml.jinja").render(
        warehouse=warehouse,
        origin=" ".join(origin.split()),
        manifest=manifest,
        domains=_owners_by_domain(graph, tables),
        tables=tables,
        consumers=consumers[:MOST_LISTED],
        reads=reads,
    )


def _time_column(model: DbtNode) -> str | None:
    """The first that dbt names, unless it is an expression."""
    names = time_columns_of({"config": model.config})
    return next((name for name in names if name.isidentifier()), None)


def _owners_by_domain(graph: Graph, tables: Sequence[ListedTable]) -> dict[str, list[str]]:
    """The owners of each domain's tables. The default domain comes first, even if it has none."""
    domains: dict[str, list[str]] = {"default": []}
    for table in tables:
        owners = domains.setdefault(table.domain or "default", [])
        for owner in graph.find(table.name).owners:
            if owner not in owners:
                owners.append(owner)
    return domains


def _listed_name(graph: Graph, node: Node) -> str:
    """dbt's name where it is unambiguous: unlike the relation, it is the same under every target."""
    for alias in sorted(node.aliases, key=len):
        with suppress(AmbiguousName):
            if graph.get(alias) == node:
                return alias
    return node.id


def _as_yaml(value: str | Sequence[str]) -> str:
    """A string or a list of them as YAML on one line, quoted only where it must be."""
    if not isinstance(value, str):
        return f"[{', '.join(map(_as_yaml, value))}]"
    is_plain = re.fullmatch(r"\w[\w./@-]*", value) and value.lower() != "null"
    return value if is_plain else json.dumps(value, ensure_ascii=False)
