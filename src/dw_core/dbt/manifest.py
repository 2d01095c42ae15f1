"""Lineage and facts from dbt's manifest.json."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from dw_core.dbt.entries import Entries, Entry, parents_of, relation_of
from dw_core.dbt.versions import versions_in
from dw_core.errors import ConfigError
from dw_core.lineage.dbt_project import DbtMacro, DbtProject
from dw_core.lineage.graph import Graph, Node
from dw_core.names import table_id

KNOWN_VERSIONS = range(7, 13)
WRITE_SECONDS = 3.0
"""dbt writes in place. A broken file that has been still for this long is not being written."""


@dataclass(frozen=True)
class Outline:
    """The part of a manifest that gates need."""

    home: tuple[str, ...]
    nodes: tuple[Node, ...]
    edges: tuple[tuple[str, str], ...]
    versions: dict[str, str]
    """A checksum for each model, seed and snapshot, and for the macros that they use, by unique id."""
    macros: dict[str, list[str]]
    """The macros that each of those calls."""
    warning: str | None = None

    def versions_of(self, unique_ids: Iterable[str]) -> dict[str, str]:
        found: dict[str, str] = {}
        waiting = list(unique_ids)
        for uid in waiting:
            if uid in self.versions and uid not in found:
                found[uid] = self.versions[uid]
                waiting += self.macros.get(uid, ())
        return found

    def graph(self) -> Graph:
        graph = Graph(self.home)
        for node in self.nodes:
            graph.add(node)
        for parent, child in self.edges:
            graph.link(parent, child)
        return graph


def read_outline(path: Path, home: Collection[str]) -> Outline:
    try:
        entries = Entries(manifest := _load(path))
        databases = tuple(sorted({*home, *entries.databases}))
        nodes = {uid: _table(uid, entries, databases) for uid in entries.tables}
        taken = {node.id for node in nodes.values()}
        for uid, entry in entries.all.items():
            if entry.get("resource_type") == "exposure":
                nodes[uid] = _exposure(uid, entries, taken)
                taken.add(nodes[uid].id)
        edges = tuple((nodes[p].id, n.id) for uid, n in nodes.items() for p in _reads(uid, entries, nodes))
        versions, macros = versions_in(manifest, entries)
    except (AttributeError, KeyError, TypeError):
        raise _broken(path) from None
    return Outline(databases, tuple(nodes.values()), edges, versions, macros, _warning(path, entries))


def read_project(path: Path, home: Collection[str], folder: Path | None) -> DbtProject:
    """`home` is the graph's, so that the ids agree."""
    manifest = _load(path)
    entries = Entries(manifest)
    facts = {uid: entries.facts(uid) for uid in entries.tables}
    # Where a source names a model's table, the model speaks for it.
    ordered = sorted(facts.values(), key=lambda node: node.resource_type != "source")
    macros = {
        uid: DbtMacro(
            macro.get("name", ""),
            macro.get("package_name", ""),
            macro.get("macro_sql", ""),
            tuple((macro.get("depends_on") or {}).get("macros") or ()),
        )
        for uid, macro in (manifest.get("macros") or {}).items()
    }
    return DbtProject(
        nodes={table_id(n.relation, home) if n.relation else n.unique_id.lower(): n for n in ordered},
        by_unique_id=facts,
        macros=macros,
        folder=folder,
        target=path.parent,
        name=entries.project,
        dbt_version=entries.metadata.get("dbt_version") or "",
        adapter=entries.metadata.get("adapter_type"),
    )


def _load(path: Path) -> Entry:
    deadline = time.monotonic() + 2 * WRITE_SECONDS
    while True:
        try:
            before = path.stat()
            manifest = json.loads(path.read_text(encoding="utf-8-sig"))
            break
        except OSError as error:
            raise ConfigError(
                f"Cannot read the dbt manifest {path}: {error.strerror}. "
                "Run `dbt parse`, or correct `dbt.manifest`."
            ) from None
        except ValueError:
            if time.time() - before.st_mtime > WRITE_SECONDS or time.monotonic() > deadline:
                raise _broken(path) from None
            time.sleep(0.1)
    if not isinstance(manifest, dict) or not isinstance(manifest.get("nodes"), dict):
        raise _broken(path)
    return manifest


def _broken(path: Path) -> ConfigError:
    return ConfigError(f"{path} is not a whole dbt manifest. Run `dbt parse` to write it again.")


def _warning(path: Path, entries: Entries) -> str | None:
    found = re.search(r"v(\d+)", str(entries.metadata.get("dbt_schema_version")))
    if not found or int(found[1]) in KNOWN_VERSIONS:
        return None
    return (
        f"{path} has schema {found[0]}, and dw-gate knows v{KNOWN_VERSIONS[0]} to v{KNOWN_VERSIONS[-1]}. "
        "It was read all the same; check what `dw lineage` shows."
    )


def _table(uid: str, entries: Entries, home: Collection[str]) -> Node:
    entry = entries.tables[uid]
    name, kind, version = entry["name"], entry["resource_type"], entry.get("version")
    aliases = [uid]
    if kind == "source":
        aliases += [f"{entry['source_name']}.{name}", f"source:{entry['source_name']}.{name}"]
    elif version is not None:
        # As in `ref`, the bare name means the latest version.
        is_latest = str(version) == str(entry.get("latest_version"))
        aliases += [f"{name}.v{version}", f"{name}_v{version}", *([name] if is_latest else [])]
    else:
        aliases.append(name)
    relation = relation_of(entry)
    return Node(
        table_id(relation, home) if relation else uid.lower(),
        kind if relation else "ephemeral",
        relation,
        uid,
        tuple(aliases),
        owners=entries.owners(entry),
        keys=entries.keys(uid) if relation else (),
        selector=entries.selector(entry) if relation else None,
    )


def _exposure(uid: str, entries: Entries, taken: Collection[str]) -> Node:
    entry = entries.all[uid]
    name, url = entry["name"], entry.get("url") or ""
    return Node(
        uid.lower() if name.lower() in taken else name.lower(),
        entry.get("type") or "exposure",
        unique_id=uid,
        aliases=(uid, name, f"consumer.{name}"),
        consumer=True,
        owners=entries.owners(entry),
        url=url if url.lower().startswith(("http://", "https://")) else None,
        note=" ".join((entry.get("description") or "").split()) or None,
    )


def _reads(uid: str, entries: Entries, nodes: Collection[str]) -> list[str]:
    """A node's parents, looking through metrics and any kind of node that we do not know."""
    reached = list(parents_of(entries.all[uid]))
    for parent in reached:
        if parent not in nodes and parent in entries.all:
            reached += [above for above in parents_of(entries.all[parent]) if above not in reached]
    return [parent for parent in reached if parent in nodes]
