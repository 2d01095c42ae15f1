"""Reading dbt's manifest.json: in outline for gates, and whole for diagnosis and plans."""

from __future__ import annotations

import json
import re
import time
from collections import deque
from collections.abc import Collection
from pathlib import Path

from dw_core.config.dbt_meta import Meta
from dw_core.dbt.column_hints import sensitive_columns_of, time_columns_of
from dw_core.dbt.entries import Entries
from dw_core.dbt.entry import (
    Entry,
    distinct,
    dw_meta_of,
    file_path,
    fqn_of,
    is_table_name,
    macros_of,
    parents_of,
    relation_of,
)
from dw_core.dbt.key_rules import KeyRule
from dw_core.dbt.lightdash_meta import lightdash_of
from dw_core.dbt.outline import Outline
from dw_core.dbt.versions import code_digest, versions_in
from dw_core.errors import ConfigError
from dw_core.lineage.dbt_project import DbtMacro, DbtNode, DbtProject
from dw_core.lineage.graph import Node
from dw_core.lineage.selectable import SelectableProject
from dw_core.names import table_id

KNOWN_VERSIONS = range(7, 13)
WRITE_SECONDS = 3.0
"""dbt writes in place. A broken file that has been still for this long is not being written."""


def read_outline(path: Path, home: Collection[str]) -> Outline:
    """Read a manifest's lineage. `home` are databases to leave out of table ids. Raises ConfigError."""
    return outline_of(load_manifest(path), home, path)


def outline_of(manifest: Entry, home: Collection[str] = (), path: Path = Path("manifest.json")) -> Outline:
    """As `read_outline`, for a manifest that is parsed already. `path` is for messages."""
    try:
        entries = Entries(manifest)
        databases = _home_databases(home, entries)
        nodes = _nodes(entries, databases)
        edges = _edges(entries, nodes)
        versions, macros = versions_in(manifest, entries)
        times, sensitive = _column_hints(entries, nodes)
        key_rules = _key_rules(entries, nodes)
        selectable, meta = _selectable(entries, nodes), _meta(entries, nodes)
        lightdash = _lightdash(entries, nodes)
    except (AttributeError, KeyError, TypeError):
        raise _broken(path) from None
    warning = _schema_warning(path, entries)
    hints = (
        times,
        sensitive,
        key_rules,
        selectable,
        meta,
        entries.project or "",
        code_digest(entries, versions),
        lightdash,
    )
    return Outline(databases, tuple(nodes.values()), edges, versions, macros, warning, *hints)


def read_project(path: Path, home: Collection[str], folder: Path | None) -> DbtProject:
    """Read all of a manifest. `home` is the graph's, so that the ids agree, and `folder` the project's."""
    return project_of(load_manifest(path), home, folder, path.parent)


def project_of(
    manifest: Entry, home: Collection[str], folder: Path | None, target: Path | None
) -> DbtProject:
    """As `read_project`, for a manifest that is parsed already. Compiled SQL is looked for in `target`."""
    entries = Entries(manifest)
    by_unique_id = {uid: entries.node(uid) for uid in entries.tables}
    by_table_id = {}
    # Sources go first, so that a model replaces any source that names its table.
    for node in sorted(by_unique_id.values(), key=lambda node: node.resource_type != "source"):
        by_table_id[_node_id(node.unique_id, node.relation, home)] = node
    macros = {uid: _macro(entry) for uid, entry in (manifest.get("macros") or {}).items()}
    return DbtProject(
        nodes=by_table_id,
        by_unique_id=by_unique_id,
        macros=macros,
        test_queries=_test_queries(entries),
        singular_tests=_singular_tests(entries),
        folder=folder,
        target=target,
        name=entries.project,
        dbt_version=entries.metadata.get("dbt_version") or "",
        adapter=entries.metadata.get("adapter_type"),
    )


def load_manifest(path: Path) -> Entry:
    """Parse the file, waiting a little if dbt seems to be writing it."""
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


def _schema_warning(path: Path, entries: Entries) -> str | None:
    """A warning if the manifest's schema is older or newer than those that we know."""
    found = re.search(r"v(\d+)", str(entries.metadata.get("dbt_schema_version")))
    if not found or int(found[1]) in KNOWN_VERSIONS:
        return None
    return (
        f"{path} has schema {found[0]}, and dw-gate knows v{KNOWN_VERSIONS[0]} to v{KNOWN_VERSIONS[-1]}. "
        "It was read all the same; check what `dw lineage` shows."
    )


def _test_queries(entries: Entries) -> dict[str, str]:
    queries = {}
    for entry in entries.all.values():
        sql = entry.get("compiled_code") or entry.get("compiled_sql")
        if sql and entry.get("resource_type") == "test":
            queries[entry.get("name") or ""] = sql
    return queries


def _singular_tests(entries: Entries) -> dict[str, DbtNode]:
    tests = {}
    for unique_id, entry in entries.all.items():
        if entry.get("resource_type") == "test" and not entry.get("test_metadata"):
            name = entry.get("name") or ""
            tests[name] = DbtNode(
                unique_id,
                name,
                "test",
                entry.get("package_name") or "",
                raw_code=entry.get("raw_code") or entry.get("raw_sql") or "",
                parents=tuple(parents_of(entry)),
                macros=macros_of(entry),
            )
    return tests


def _macro(entry: Entry) -> DbtMacro:
    return DbtMacro(
        entry.get("name", ""),
        entry.get("package_name", ""),
        entry.get("macro_sql", ""),
        macros_of(entry),
        file_path(entry.get("original_file_path")),
    )


def _home_databases(home: Collection[str], entries: Entries) -> tuple[str, ...]:
    """The databases that table ids leave out: those given, and the one in which dbt builds."""
    databases = set(home)
    if entries.database:
        databases.add(entries.database)
    return tuple(sorted(databases))


def _nodes(entries: Entries, home: Collection[str]) -> dict[str, Node]:
    """The graph's tables and consumers, by dbt's unique id."""
    nodes = {uid: _table(uid, entries, home) for uid in entries.tables}
    taken = {node.id for node in nodes.values()}
    for uid, entry in entries.all.items():
        if entry.get("resource_type") == "exposure":
            nodes[uid] = _exposure(uid, entries, taken)
            taken.add(nodes[uid].id)
    return nodes


def _edges(entries: Entries, nodes: dict[str, Node]) -> tuple[tuple[str, str], ...]:
    """The id of each parent with that of its child."""
    edges = []
    for uid, node in nodes.items():
        for parent in _parents_among(nodes, uid, entries):
            edges.append((nodes[parent].id, node.id))
    return tuple(edges)


def _column_hints(
    entries: Entries, nodes: dict[str, Node]
) -> tuple[dict[str, dict[str, str]], dict[str, list[str]]]:
    """The time columns and the sensitive ones, by table id. A model and a source may describe one table."""
    times: dict[str, dict[str, str]] = {}
    sensitive: dict[str, list[str]] = {}
    for uid, entry in entries.tables.items():
        table = nodes[uid].id
        for name, setting in time_columns_of(entry).items():
            times.setdefault(table, {}).setdefault(name, setting)
        for name in sensitive_columns_of(entry):
            sensitive.setdefault(table, []).append(name)
    return times, sensitive


def _key_rules(entries: Entries, nodes: dict[str, Node]) -> dict[str, list[KeyRule]]:
    """The keys that have an allowance, by table id."""
    rules: dict[str, list[KeyRule]] = {}
    for uid in entries.tables:
        for rule in entries.keys(uid):
            if not rule.is_strict:
                rules.setdefault(nodes[uid].id, []).append(rule)
    return rules


def _selectable(entries: Entries, nodes: dict[str, Node]) -> SelectableProject:
    by_table = {nodes[uid].id: entries.selectable(uid) for uid in _sources_first(entries)}
    folders = set()
    for place in {tuple(fqn_of(entry)[:-1]) for entry in entries.built.values()}:
        for end in range(1, len(place) + 1):
            folders.add(".".join(place[:end]).lower())
            folders.add(".".join(place[1:end]).lower())  # The package may be left out.
    return SelectableProject(by_table, frozenset(folders))


def _meta(entries: Entries, nodes: dict[str, Node]) -> dict[str, list[Meta]]:
    """What stands under `meta.dw`, by table id. A folder's `meta` also reaches what is no table."""
    found: dict[str, list[Meta]] = {}
    for uid in _sources_first(entries):
        if nodes[uid].relation and (meta := dw_meta_of(uid, entries.tables[uid])):
            found.setdefault(nodes[uid].id, []).extend(meta)
    return found


def _lightdash(entries: Entries, nodes: dict[str, Node]) -> dict[str, str]:
    found = {}
    for uid, entry in entries.built.items():
        if nodes[uid].relation and (packed := lightdash_of(entry)):
            found[nodes[uid].id] = packed
    return found


def _sources_first(entries: Entries) -> list[str]:
    """In this order, a model wins over any source that names its table."""
    return sorted(entries.tables, key=lambda uid: uid in entries.built)


def _node_id(uid: str, relation: str | None, home: Collection[str]) -> str:
    """A table's id in the graph. An ephemeral model or a file is no table, and goes by its unique id."""
    return table_id(relation, home) if relation and is_table_name(relation) else uid.lower()


def _aliases(uid: str, entry: Entry) -> tuple[str, ...]:
    """The names by which dbt's users know a table."""
    name, version = entry["name"], entry.get("version")
    if entry["resource_type"] == "source":
        return uid, f"{entry['source_name']}.{name}", f"source:{entry['source_name']}.{name}"
    if version is None:
        return uid, name
    aliases = [uid, f"{name}.v{version}", f"{name}_v{version}"]
    if str(version) == str(entry.get("latest_version")):  # As in `ref`, the bare name means the latest.
        aliases.append(name)
    return tuple(aliases)


def _table(uid: str, entries: Entries, home: Collection[str]) -> Node:
    """The graph's node for a model, seed, snapshot or source."""
    entry = entries.tables[uid]
    relation = relation_of(entry)
    node_id, aliases, owners = _node_id(uid, relation, home), _aliases(uid, entry), entries.owners(entry)
    if not relation:
        return Node(node_id, "ephemeral", relation, uid, aliases, owners=owners)
    if not is_table_name(relation):
        return Node(node_id, entry["resource_type"], None, uid, aliases, owners=owners)
    return Node(
        node_id,
        entry["resource_type"],
        relation,
        uid,
        aliases,
        owners=owners,
        keys=distinct(rule.columns for rule in entries.keys(uid) if rule.is_strict),
        selector=entries.selector(entry),
    )


def _exposure(uid: str, entries: Entries, taken: Collection[str]) -> Node:
    """The consumer for an exposure. Its id is its name, unless that is `taken`."""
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


def _parents_among(nodes: Collection[str], uid: str, entries: Entries) -> list[str]:
    """A node's parents in `nodes`, looking through metrics and any kind of node that we do not know."""
    parents = []
    pending = deque(parents_of(entries.all[uid]))
    seen = set(pending)
    while pending:
        parent = pending.popleft()
        if parent in nodes:
            parents.append(parent)
        elif parent in entries.all:
            unseen = [above for above in parents_of(entries.all[parent]) if above not in seen]
            seen.update(unseen)
            pending += unseen
    return parents
