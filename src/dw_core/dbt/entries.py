"""Reading the entries of a manifest. Leniently: dbt adds fields and kinds without a new schema version."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from dw_core.lineage.dbt_project import DbtNode, DbtTest
from dw_core.names import quote

Entry = dict[str, Any]
BUILT = ("model", "seed", "snapshot")
_SECTIONS = ("nodes", "sources", "exposures", "metrics", "semantic_models", "saved_queries", "functions")
_NAME = re.compile(r'[^\W\d]\w*|"[^"]+"|`[^`]+`')
_COLUMN_LISTS = ("combination_of_columns", "column_list")


class Entries:
    """The enabled entries, and what has to be looked up across them."""

    def __init__(self, manifest: Entry) -> None:
        self.metadata: Entry = manifest.get("metadata") or {}
        self.all: dict[str, Entry] = {
            uid: entry
            for section in _SECTIONS
            for uid, entry in (manifest.get(section) or {}).items()
            if isinstance(entry, dict) and config_of(entry).get("enabled") is not False
        }
        self.tables = {uid: e for uid, e in self.all.items() if e.get("resource_type") in (*BUILT, "source")}
        built = [entry for entry in self.tables.values() if entry["resource_type"] != "source"]
        packages = Counter(entry.get("package_name") for entry in built).most_common(1)
        self.project: str | None = self.metadata.get("project_name") or (packages[0][0] if packages else None)
        databases = Counter(entry["database"].lower() for entry in built if entry.get("database"))
        self.databases = [name for name, _ in databases.most_common(1)]
        self._groups = {g.get("name"): g.get("owner") for g in (manifest.get("groups") or {}).values()}
        self._names = Counter(entry["name"] for entry in built)
        self._folders = {tuple(fqn[:end]) for fqn in map(_fqn, built) for end in range(1, len(fqn))} | {
            (fqn[1],) for fqn in map(_fqn, built) if len(fqn) > 2
        }
        self.tests: dict[str, list[DbtTest]] = defaultdict(list)
        for uid, entry in self.all.items():
            if entry.get("test_metadata") and len(tested := tested_by(entry)) == 1:
                self.tests[tested[0]].append(_test(uid, entry, tested[0]))

    def keys(self, uid: str) -> tuple[tuple[str, ...], ...]:
        """What dbt declares unique. `unique_key` is left out: it may name a partition, not a row."""
        entry = self.tables[uid]
        tests = self.tests.get(uid, ())
        found = [t.columns for t in tests if _is_uniqueness(t.name) and t.columns and not t.where]
        found += [tuple(c.get("columns") or ()) for c in _unique_constraints(entry)]
        found += [(name,) for name, column in _columns(entry).items() if any(_unique_constraints(column))]
        plain = (key for key in found if key and all(map(_NAME.fullmatch, map(_quoted_if_spaced, key))))
        return tuple(dict.fromkeys(tuple(_spelling(entry, column) for column in key) for key in plain))

    def owners(self, entry: Entry) -> tuple[str, ...]:
        config = config_of(entry)
        metas = (entry.get("meta"), config.get("meta"), entry.get("source_meta"))
        named = (m.get("owner") or m.get("owners") for m in metas if isinstance(m, dict))
        group = self._groups.get(entry.get("group") or config.get("group"))
        return tuple(dict.fromkeys(_words([entry.get("owner"), next(filter(None, named), None), group])))

    def selector(self, entry: Entry) -> str | None:
        """The shortest `--select` for this node alone. A bare name also selects a folder or package."""
        if entry["resource_type"] == "source":
            return None
        name, fqn = str(entry["name"]), _fqn(entry)
        if self._names[name] == 1 and (name,) not in self._folders and entry.get("version") is None:
            return name
        if tuple(fqn) in self._folders and entry.get("original_file_path"):
            return f"{'.'.join(fqn)},file:{str(_path(entry['original_file_path'])).rpartition('/')[2]}"
        return ".".join(fqn)

    def facts(self, uid: str) -> DbtNode:
        entry = self.tables[uid]
        config, checksum = config_of(entry), entry.get("checksum") or {}
        is_source = entry["resource_type"] == "source"
        path = _path(entry.get("original_file_path"))
        key = config.get("unique_key") or ()
        return DbtNode(
            unique_id=uid,
            name=entry["name"],
            resource_type=entry["resource_type"],
            package=entry.get("package_name") or "",
            own=entry.get("package_name", self.project) == self.project,
            path=path,
            yaml_path=path if is_source else _path(entry.get("patch_path")),
            materialized=config.get("materialized"),
            incremental_strategy=config.get("incremental_strategy"),
            unique_key=tuple(map(str.strip, key.split(",") if isinstance(key, str) else key)),
            full_refresh=config.get("full_refresh"),
            version=None if entry.get("version") is None else str(entry["version"]),
            source_name=entry.get("source_name"),
            loader=entry.get("loader") or None,
            loaded_at_field=entry.get("loaded_at_field") or config.get("loaded_at_field"),
            selector=self.selector(entry),
            owners=self.owners(entry),
            tests=tuple(self.tests.get(uid, ())),
            columns=tuple(_columns(entry)),
            relation=relation_of(entry),
            language=entry.get("language") or "sql",
            raw_code=entry.get("raw_code") or entry.get("raw_sql") or "",
            compiled_code=entry.get("compiled_code") or entry.get("compiled_sql"),
            checksum=None if checksum.get("name") in ("path", "none") else checksum.get("checksum"),
            parents=parents_of(entry),
            macros=tuple((entry.get("depends_on") or {}).get("macros") or ()),
            config=config,
            fqn=tuple(_fqn(entry)),
            tags=tuple(dict.fromkeys(_words([entry.get("tags"), config.get("tags")]))),
            group=entry.get("group") or config.get("group"),
        )


def config_of(entry: Entry) -> Entry:
    return entry.get("config") or {}


def parents_of(entry: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((entry.get("depends_on") or {}).get("nodes") or ()))


def tested_by(test: Mapping[str, Any]) -> tuple[str, ...]:
    """The node that a generic test is on, or all that a hand-written one reads."""
    if test.get("attached_node"):
        return (test["attached_node"],)
    # Old manifests and tests on sources attach nothing, and `relationships` also reads the other table.
    parents = parents_of(test)
    model = str(((test.get("test_metadata") or {}).get("kwargs") or {}).get("model"))
    ending = "." + ".".join(re.findall(r"""['"]([^'"]+)['"]""", model))
    return tuple(parent for parent in parents if parent.endswith(ending)) or parents


def relation_of(entry: Entry) -> str | None:
    if config_of(entry).get("materialized") == "ephemeral":
        return None
    name = entry.get("alias") or entry.get("identifier") or entry["name"]
    parts = entry.get("database"), entry.get("schema"), name
    return entry.get("relation_name") or ".".join(quote(part) for part in parts if part)


def _test(uid: str, entry: Entry, tested: str) -> DbtTest:
    metadata, config = entry["test_metadata"], config_of(entry)
    arguments = metadata.get("kwargs") or {}
    column = entry.get("column_name") or arguments.get("column_name")
    listed = next((arguments[k] for k in _COLUMN_LISTS if isinstance(arguments.get(k), list)), None)
    others = [parent for parent in parents_of(entry) if parent != tested]
    return DbtTest(
        uid,
        metadata.get("name") or "",
        tuple(map(str, listed or ([column] if column else ()))),
        str(config.get("severity") or "error").lower(),
        config.get("where") or arguments.get("row_condition"),
        (others or [tested])[0] if "to" in arguments else None,
        arguments.get("field"),
    )


def _is_uniqueness(test: str) -> bool:
    return test in (
        "unique",
        "unique_combination_of_columns",
        "expect_column_values_to_be_unique",
        "expect_compound_columns_to_be_unique",
    )


def _unique_constraints(entry: Entry) -> Iterator[Entry]:
    return (c for c in entry.get("constraints") or () if c.get("type") in ("primary_key", "unique"))


def _columns(entry: Entry) -> dict[str, Entry]:
    return entry.get("columns") or {}


def _quoted_if_spaced(column: str) -> str:
    return quote(column) if re.fullmatch(r"[\w ]+", column) else column


def _spelling(entry: Entry, column: str) -> str:
    """Quoted once if dbt quotes it, so that it is matched exactly."""
    bare = column.strip('"`')
    return quote(bare) if bare != column or _columns(entry).get(bare, {}).get("quote") else bare


def _fqn(entry: Entry) -> list[str]:
    version = [] if entry.get("version") is None else [f"v{entry['version']}"]
    return entry.get("fqn") or [*filter(None, [entry.get("package_name")]), entry["name"], *version]


def _path(path: str | None) -> str | None:
    return path and path.rpartition("://")[2].replace("\\", "/")


def _words(owner: Any) -> Iterator[str]:
    """Owners and tags are written as one, as a list, or as a name and an email."""
    if isinstance(owner, Mapping):
        yield from _words(owner.get("name") or owner.get("email"))
    elif isinstance(owner, list):
        for one in owner:
            yield from _words(one)
    elif isinstance(owner, str) and owner.strip():
        yield owner.strip()
