"""A manifest's entries taken together: what can only be known of one by looking at the others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from dw_core.dbt.data_tests import declared_keys, read_test, tested_by
from dw_core.dbt.entry import (
    Entry,
    columns_of,
    config_of,
    distinct,
    file_path,
    fqn_of,
    group_of,
    macros_of,
    names_in,
    parents_of,
    relation_of,
    unique_key_of,
)
from dw_core.dbt.key_rules import KeyRule
from dw_core.lineage.dbt_project import DbtNode, DbtTest
from dw_core.lineage.selectable import SelectableNode

_TABLES = ("model", "seed", "snapshot", "source")
_HOOKS = ("pre-hook", "post-hook", "pre_hook", "post_hook")
_SECTIONS = ("nodes", "sources", "exposures", "metrics", "semantic_models", "saved_queries", "functions")


class Entries:
    """The enabled entries, and what has to be looked up across them."""

    def __init__(self, manifest: Entry) -> None:
        self.metadata: Entry = manifest.get("metadata") or {}
        self.all = _enabled_entries(manifest)
        self.tables = {uid: entry for uid, entry in self.all.items() if entry.get("resource_type") in _TABLES}
        self.built = {uid: entry for uid, entry in self.tables.items() if entry["resource_type"] != "source"}
        built = self.built.values()
        package = _commonest(entry.get("package_name") for entry in built)
        self.project: str | None = self.metadata.get("project_name") or package
        self.database = _commonest(entry["database"].lower() for entry in built if entry.get("database"))
        """The database in which most is built."""
        groups = (manifest.get("groups") or {}).values()
        self._group_owners = {group.get("name"): group.get("owner") for group in groups}
        self._name_counts = Counter(entry["name"] for entry in built)
        self._folders = _selectable_folders(built)
        self._tests = _generic_tests(self.all)

    def keys(self, uid: str) -> tuple[KeyRule, ...]:
        """The sets of columns that dbt declares unique in a table, each with its allowance."""
        return declared_keys(self.tables[uid], self._tests.get(uid, ()))

    def owners(self, entry: Entry) -> tuple[str, ...]:
        """Those named by the entry's `owner`, by its `meta`, and by its group."""
        group_owner = self._group_owners.get(group_of(entry))
        return distinct(names_in([entry.get("owner"), _owner_in_meta(entry), group_owner]))

    def selector(self, entry: Entry) -> str | None:
        """The shortest `--select` for this node alone. A bare name also selects a folder or package."""
        if entry["resource_type"] == "source":
            return None
        name, fqn = str(entry["name"]), fqn_of(entry)
        if self._name_counts[name] == 1 and (name,) not in self._folders and entry.get("version") is None:
            return name
        if tuple(fqn) in self._folders and entry.get("original_file_path"):
            file_name = str(file_path(entry["original_file_path"])).rpartition("/")[2]
            return f"{'.'.join(fqn)},file:{file_name}"
        return ".".join(fqn)

    def selectable(self, uid: str) -> SelectableNode:
        """What selectors see of one table. Hooks are left out: it is cached, and they may hold secrets."""
        entry = self.tables[uid]
        config = {}
        for key, value in config_of(entry).items():
            if value not in (None, [], {}) and key not in _HOOKS:
                config[key] = value
        is_source = entry["resource_type"] == "source"
        path = file_path(entry.get("original_file_path"))
        return SelectableNode(
            name=entry["name"],
            resource_type=entry["resource_type"],
            package=entry.get("package_name") or "",
            own=entry.get("package_name", self.project) == self.project,
            path=path,
            yaml_path=path if is_source else file_path(entry.get("patch_path")),
            source_name=entry.get("source_name"),
            fqn=fqn_of(entry),
            tags=list(distinct(names_in([entry.get("tags"), config.get("tags")]))),
            group=group_of(entry),
            config=config,
        )

    def node(self, uid: str) -> DbtNode:
        """All that dbt knows of one table."""
        entry, selectable = self.tables[uid], self.selectable(uid)
        config = config_of(entry)
        return DbtNode(
            unique_id=uid,
            name=selectable.name,
            resource_type=selectable.resource_type,
            package=selectable.package,
            own=selectable.own,
            path=selectable.path,
            yaml_path=selectable.yaml_path,
            materialized=config.get("materialized"),
            incremental_strategy=config.get("incremental_strategy"),
            unique_key=unique_key_of(entry),
            full_refresh=config.get("full_refresh"),
            version=None if entry.get("version") is None else str(entry["version"]),
            source_name=selectable.source_name,
            loader=entry.get("loader") or None,
            loaded_at_field=entry.get("loaded_at_field") or config.get("loaded_at_field"),
            selector=self.selector(entry),
            owners=self.owners(entry),
            tests=tuple(self._tests.get(uid, ())),
            columns=tuple(columns_of(entry)),
            relation=relation_of(entry),
            language=entry.get("language") or "sql",
            raw_code=entry.get("raw_code") or entry.get("raw_sql") or "",
            compiled_code=entry.get("compiled_code") or entry.get("compiled_sql"),
            checksum=_content_checksum(entry),
            parents=parents_of(entry),
            macros=macros_of(entry),
            config=config,
            fqn=tuple(selectable.fqn),
            tags=tuple(selectable.tags),
            group=selectable.group,
        )


def _enabled_entries(manifest: Entry) -> dict[str, Entry]:
    """The entries of every section that can be part of the lineage, by unique id."""
    entries = {}
    for section in _SECTIONS:
        for uid, entry in (manifest.get(section) or {}).items():
            if isinstance(entry, dict) and config_of(entry).get("enabled") is not False:
                entries[uid] = entry
    return entries


def _commonest(values: Iterable[str | None]) -> str | None:
    ranked = Counter(values).most_common(1)
    return ranked[0][0] if ranked else None


def _selectable_folders(built: Iterable[Entry]) -> set[tuple[str, ...]]:
    """Each dotted path that `--select` would take for a package or a folder."""
    folders = set()
    for entry in built:
        fqn = fqn_of(entry)
        for end in range(1, len(fqn)):
            folders.add(tuple(fqn[:end]))
        if len(fqn) > 2:  # A top folder can be selected without its package.
            folders.add((fqn[1],))
    return folders


def _generic_tests(entries: dict[str, Entry]) -> dict[str, list[DbtTest]]:
    """The generic tests, by the unique id of the node that each is on."""
    tests: dict[str, list[DbtTest]] = {}
    for uid, entry in entries.items():
        if not entry.get("test_metadata"):
            continue
        tested = tested_by(entry)
        if len(tested) == 1:
            tests.setdefault(tested[0], []).append(read_test(uid, entry, tested[0]))
    return tests


def _owner_in_meta(entry: Entry) -> object:
    """The `owner` or `owners` of the first `meta` that has either."""
    for meta in (entry.get("meta"), config_of(entry).get("meta"), entry.get("source_meta")):
        if isinstance(meta, dict) and (owner := meta.get("owner") or meta.get("owners")):
            return owner
    return None


def _content_checksum(entry: Entry) -> str | None:
    """dbt's checksum of the entry's file, unless it is only the path, as for a large seed."""
    checksum: dict[str, str] = entry.get("checksum") or {}
    if checksum.get("name") in ("path", "none"):
        return None
    return checksum.get("checksum")
