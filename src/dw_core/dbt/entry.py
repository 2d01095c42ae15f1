"""Reading one entry of a manifest. Leniently: dbt adds fields and kinds without a new schema version."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from dw_core.config.dbt_meta import Meta
from dw_core.names import quote

Entry = dict[str, Any]
_Item = TypeVar("_Item")
_PART = r"""(?:"(?:[^"]|"")+"|`[^`]+`|[^\s."`'()][^."`'()]*)"""
_TABLE_NAME = re.compile(rf"{_PART}(?:\.{_PART})*")


def config_of(entry: Entry) -> Entry:
    return entry.get("config") or {}


def columns_of(entry: Entry) -> dict[str, Entry]:
    return entry.get("columns") or {}


def group_of(entry: Entry) -> str | None:
    group: str | None = entry.get("group") or config_of(entry).get("group")
    return group


def dw_meta_of(uid: str, entry: Entry) -> list[Meta]:
    """What stands under `dw` in the `meta` of the entry's source, in its own, and in that of its config."""
    found: list[Any] = []
    for meta in (entry.get("source_meta"), entry.get("meta"), config_of(entry).get("meta")):
        if isinstance(meta, dict) and "dw" in meta and meta["dw"] not in found[-1:]:
            found.append(meta["dw"])
    files = [file_path(entry.get(key)) for key in ("original_file_path", "patch_path")]
    named = ", ".join(filter(None, files))
    origin = f"{uid} ({named})" if named else uid
    return [Meta(origin, written) for written in found]


def parents_of(entry: Mapping[str, Any]) -> tuple[str, ...]:
    """The unique ids of the nodes that an entry reads."""
    return distinct((entry.get("depends_on") or {}).get("nodes") or ())


def macros_of(entry: Entry) -> tuple[str, ...]:
    """The unique ids of the macros that a node or a macro calls."""
    return tuple((entry.get("depends_on") or {}).get("macros") or ())


def relation_of(entry: Entry) -> str | None:
    """The entry's name in the warehouse. An ephemeral model has none."""
    if config_of(entry).get("materialized") == "ephemeral":
        return None
    name = entry.get("alias") or entry.get("identifier") or entry["name"]
    parts = entry.get("database"), entry.get("schema"), name
    return entry.get("relation_name") or ".".join(quote(part) for part in parts if part)


def is_table_name(relation: str) -> bool:
    """False for what dbt-duckdb puts there for an external source: a file's path, a call or a query."""
    return bool(_TABLE_NAME.fullmatch(relation))


def unique_key_of(entry: Entry) -> tuple[str, ...]:
    """The entry's `unique_key`, which is a list of columns or one string with commas."""
    columns = config_of(entry).get("unique_key") or []
    if not isinstance(columns, list):
        columns = str(columns).split(",")
    return tuple(str(column).strip() for column in columns)


def fqn_of(entry: Entry) -> list[str]:
    """The entry's package, folders, name and version. Put together here if the manifest lacks it."""
    fqn: list[str] = entry.get("fqn") or []
    if fqn:
        return fqn
    if entry.get("package_name"):
        fqn.append(entry["package_name"])
    fqn.append(entry["name"])
    if entry.get("version") is not None:
        fqn.append(f"v{entry['version']}")
    return fqn


def file_path(path: str | None) -> str | None:
    """A manifest's path with forward slashes, and without a `package://` in front."""
    if not path:
        return path
    return path.rpartition("://")[2].replace("\\", "/")


def names_in(value: Any) -> list[str]:
    """The owners or tags in a setting, which may be one, a list, or a name and an email."""
    if isinstance(value, str):
        return [value.strip()] if value.strip() else []
    names = []
    if isinstance(value, list):
        for item in value:
            names += names_in(item)
    elif isinstance(value, Mapping):
        names = names_in(value.get("name") or value.get("email"))
    return names


def distinct(items: Iterable[_Item]) -> tuple[_Item, ...]:
    """`items` in their order, without repeats."""
    return tuple(dict.fromkeys(items))
