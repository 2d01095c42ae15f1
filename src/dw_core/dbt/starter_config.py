"""The text of a first dw.yml."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined

from dw_core.dbt.marts import mart_folders, marts_of
from dw_core.errors import AmbiguousName
from dw_core.lineage.dbt_project import DbtProject
from dw_core.lineage.graph import Graph, Node
from dw_core.lineage.selectors import Selector

MOST_LISTED = 20


@dataclass(frozen=True)
class Entry:
    """An entry under `tables`."""

    name: str
    """A table's name, or a selector."""
    domain: str | None = None


def mart_names(graph: Graph, dbt: DbtProject) -> list[str]:
    """The name of each mart. Those that consumers read come first."""
    return [_listed_name(graph, node) for node in marts_of(graph, dbt)]


def marts_selector(graph: Graph, dbt: DbtProject) -> str:
    """One short selector that covers every mart."""
    parts = [entry.name for entry in _entries(graph, dbt) if not entry.domain]
    return " ".join(parts) if 0 < len(parts) <= 5 else "resource_type:model"


def _entries(graph: Graph, dbt: DbtProject) -> list[Entry]:
    """A selector for each folder of marts and for each of their groups, then the marts that lie elsewhere."""
    marts = marts_of(graph, dbt)
    selectors = [f"path:{_as_pattern(folder)}" for folder in mart_folders(graph, dbt)]
    in_folders = Selector(graph, dbt, " ".join(selectors))
    entries = [Entry(selector) for selector in selectors]
    for group in _owners_by_domain(marts, dbt):
        if group != "default":
            entries.append(Entry(f"group:{_as_pattern(group)}", domain=group))
    for node in marts:
        if not in_folders.picks(node):
            entries.append(Entry(_listed_name(graph, node)))
    return entries


def starter_text(graph: Graph, dbt: DbtProject, manifest: str, warehouse: str | None, origin: str) -> str:
    """The text of dw.yml. `origin` says where `warehouse` came from, or why there is none."""
    marts = marts_of(graph, dbt)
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
        domains=_owners_by_domain(marts, dbt),
        tables=_entries(graph, dbt),
        example=_listed_name(graph, marts[0]) if marts else "orders",
        consumers=consumers[:MOST_LISTED],
        reads=reads,
    )


def _as_pattern(name: str) -> str:
    """The name with a wildcard for each character that means something else in a selector."""
    return re.sub(r"""[\s,+\["`]""", "?", name)


def _owners_by_domain(marts: Sequence[Node], dbt: DbtProject) -> dict[str, list[str]]:
    """The owners of each domain's marts. The default domain comes first, even if it has none."""
    domains: dict[str, list[str]] = {"default": []}
    for node in marts:
        owners = domains.setdefault(dbt.nodes[node.id].group or "default", [])
        for owner in node.owners:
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
    is_plain = re.fullmatch(r"((path|group):)?\w[\w./@-]*", value) and value.lower() != "null"
    return value if is_plain else json.dumps(value, ensure_ascii=False)
