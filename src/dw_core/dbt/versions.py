"""Checksums that tell whether code has changed. dbt's own miss an edit to a macro, or to a large seed."""

from __future__ import annotations

import hashlib
from collections import deque
from pathlib import Path

from dw_core.dbt.entries import Entries
from dw_core.dbt.entry import Entry, config_of, macros_of
from dw_core.warehouse.engines import all_engines

_SHAPING = ("materialized", "incremental_strategy", "unique_key", "column_types")
"""Settings that change a table's rows, and that may be set outside its file."""


def versions_in(manifest: Entry, entries: Entries) -> tuple[dict[str, str], dict[str, list[str]]]:
    """The checksum of each node and of each macro in use, and the macros that each calls."""
    versions: dict[str, str] = {}
    calls: dict[str, list[str]] = {}
    macros = _project_macros(manifest, entries.metadata.get("adapter_type"))
    pending = deque(entries.built.items())
    while pending:
        uid, entry = pending.popleft()
        if uid in versions:
            continue
        versions[uid] = hashlib.sha256(repr(_content(entry)).encode()).hexdigest()[:12]
        for macro in macros_of(entry):
            if macro in macros:
                calls.setdefault(uid, []).append(macro)
                pending.append((macro, macros[macro]))
    return versions, calls


def code_digest(entries: Entries, versions: dict[str, str]) -> str:
    """A digest of all the code. It is new after each dbt command, which may have had other variables."""
    digest = hashlib.sha256(repr((entries.metadata.get("invocation_id"), versions)).encode())
    for entry in entries.built.values():
        digest.update((entry.get("compiled_code") or "").encode(errors="replace"))
    return digest.hexdigest()[:16]


def _project_macros(manifest: Entry, adapter: str | None) -> dict[str, Entry]:
    """All macros but dbt's own, some of which it lists only once a model has run, so they come and go."""
    built_in = ["dbt", f"dbt_{adapter}"]
    built_in += [f"dbt_{engine.name}" for engine in all_engines() if engine.dbt_macros_are_inherited]
    macros = manifest.get("macros") or {}
    return {uid: macro for uid, macro in macros.items() if macro.get("package_name") not in built_in}


def _content(entry: Entry) -> object:
    """What the checksum of a node or a macro is taken over. Checksums are stored, so its repr must stay."""
    if "macro_sql" in entry:
        return entry["macro_sql"]
    checksum = entry.get("checksum") or {}
    content = checksum.get("checksum") or entry.get("raw_code")
    if checksum.get("name") == "path":
        content = _file_checksum(entry)
    config = config_of(entry)
    return content, [config.get(setting) for setting in _SHAPING]


def _file_checksum(entry: Entry) -> str | None:
    """The checksum of a seed that is too large for dbt to take one. None if the file is not here."""
    try:
        file = Path(entry["root_path"], entry["original_file_path"])
        return hashlib.sha256(file.read_bytes()).hexdigest()
    except (OSError, KeyError, TypeError):
        return None
