"""Lineage from dbt's manifest.json. Read leniently: dbt adds fields without a new schema version."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

from dw_core.errors import ConfigError
from dw_core.lineage.graph import Graph, Node
from dw_core.names import quote, table_id

_BUILT = ("model", "seed", "snapshot")
Entry = dict[str, Any]


def read_manifest(path: Path, home: Collection[str]) -> Graph:
    try:
        manifest = json.loads(path.read_bytes())
        entries = {**manifest["nodes"], **manifest.get("sources", {}), **manifest.get("exposures", {})}
    except OSError as error:
        raise ConfigError(
            f"Cannot read the dbt manifest {path}: {error.strerror}. "
            "Run `dbt parse`, or correct `dbt.manifest`."
        ) from None
    except (ValueError, KeyError, TypeError):
        raise ConfigError(f"{path} is not a whole dbt manifest. Run `dbt parse` to write it again.") from None
    entries = {uid: e for uid, e in entries.items() if (e.get("config") or {}).get("enabled", True)}

    databases = Counter(e["database"].lower() for e in entries.values() if _is_built(e) and e.get("database"))
    graph = Graph({*home, *(name for name, _ in databases.most_common(1))})
    keys = _declared_keys(entries)
    ids = {
        uid: graph.add(_node(uid, entry, graph.home, keys[uid])).id
        for uid, entry in entries.items()
        if _is_built(entry) or entry.get("resource_type") in ("source", "exposure")
    }
    for uid, node_id in ids.items():
        for parent in (entries[uid].get("depends_on") or {}).get("nodes") or ():
            if parent in ids:
                graph.link(ids[parent], node_id)
    return graph


def _is_built(entry: Entry) -> bool:
    return entry.get("resource_type") in _BUILT


def _node(uid: str, entry: Entry, home: Collection[str], keys: list[tuple[str, ...]]) -> Node:
    name, kind = entry["name"], entry["resource_type"]
    if kind == "exposure":
        owner = entry.get("owner") or {}
        owners = tuple(filter(None, [owner.get("name") or owner.get("email")]))
        aliases = (uid, name, f"consumer.{name}")
        return Node(name.lower(), entry.get("type") or kind, None, uid, aliases, consumer=True, owners=owners)
    if (entry.get("config") or {}).get("materialized") == "ephemeral":
        return Node(uid.lower(), "ephemeral", None, uid, (uid, name))
    parts = entry.get("database"), entry.get("schema"), entry.get("alias") or entry.get("identifier") or name
    relation = entry.get("relation_name") or ".".join(quote(part) for part in parts if part)
    alias = f"{entry['source_name']}.{name}" if kind == "source" else name
    return Node(
        table_id(relation, home),
        kind,
        relation,
        uid,
        (uid, alias),
        keys=tuple(dict.fromkeys(keys)),
        selector=None if kind == "source" else name,
    )


def _declared_keys(entries: dict[str, Entry]) -> dict[str, list[tuple[str, ...]]]:
    keys: dict[str, list[tuple[str, ...]]] = defaultdict(list)
    for entry in entries.values():
        is_unique = (entry.get("test_metadata") or {}).get("name") == "unique"
        if (
            is_unique
            and entry.get("attached_node")
            and entry.get("column_name")
            and not entry["config"].get("where")
        ):
            keys[entry["attached_node"]].append((entry["column_name"],))
    return keys
