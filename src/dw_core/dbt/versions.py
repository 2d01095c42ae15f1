"""Checksums that tell whether code has changed. dbt's own miss an edit to a macro, or to a large seed."""

from __future__ import annotations

import hashlib
from pathlib import Path

from dw_core.dbt.entries import Entries, Entry, config_of
from dw_core.warehouse.engines import all_engines

_SHAPING = ("materialized", "incremental_strategy", "unique_key", "column_types")
"""Settings that change a table's rows, and that may be set outside its file."""


def versions_in(manifest: Entry, entries: Entries) -> tuple[dict[str, str], dict[str, list[str]]]:
    """The checksum of each node and of each macro in use, and the macros that each calls."""
    versions: dict[str, str] = {}
    calls: dict[str, list[str]] = {}
    # dbt lists some of its own macros only once a model has run, so those would seem to come and go.
    adapter = entries.metadata.get("adapter_type")
    built_in = ["dbt", f"dbt_{adapter}"]
    built_in += [f"dbt_{engine.name}" for engine in all_engines() if engine.dbt_macros_are_inherited]
    macros = {
        uid: macro
        for uid, macro in (manifest.get("macros") or {}).items()
        if macro.get("package_name") not in built_in
    }
    waiting = [(uid, entry) for uid, entry in entries.tables.items() if entry["resource_type"] != "source"]
    for uid, entry in waiting:
        if uid not in versions:
            versions[uid] = hashlib.sha256(repr(_content(entry)).encode()).hexdigest()[:12]
            if called := [m for m in (entry.get("depends_on") or {}).get("macros") or () if m in macros]:
                calls[uid] = called
                waiting += [(macro, macros[macro]) for macro in called]
    return versions, calls


def _content(entry: Entry) -> object:
    if "macro_sql" in entry:
        return entry["macro_sql"]
    checksum = entry.get("checksum") or {}
    content = checksum.get("checksum") or entry.get("raw_code")
    if checksum.get("name") == "path":
        try:
            content = hashlib.sha256(
                Path(entry["root_path"], entry["original_file_path"]).read_bytes()
            ).hexdigest()
        except (OSError, KeyError, TypeError):
            content = None
    return content, [config_of(entry).get(setting) for setting in _SHAPING]
