"""A manifest's outline, kept on disk so that a new process need not parse the manifest again."""

from __future__ import annotations

import hashlib
import json
import os
import threading
from collections.abc import Collection
from contextlib import suppress
from dataclasses import fields
from operator import attrgetter
from pathlib import Path
from typing import Any

from dw_core.config.dbt_meta import Meta
from dw_core.dbt.key_rules import KeyRule
from dw_core.dbt.outline import Outline
from dw_core.dbt.packed_nodes import pack, unpack
from dw_core.lineage.graph import Node

_FORMAT = 9
"""Raise this when the same manifest would give another outline."""
_NODE_FIELDS = [field.name for field in fields(Node)]
Stamp = tuple[int, ...] | None


def stamp_of(manifest: Path) -> Stamp:
    """A value that changes whenever the file does, or None if it cannot be read.

    The change time is in it for copies that keep the modification time.
    """
    try:
        status = manifest.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def cached_outline(manifest: Path, home: Collection[str], folder: Path) -> Outline:
    """A manifest's outline, from the cache in `folder` if that is current.

    The cache is only a saving: if it is damaged or cannot be written, the manifest is read.
    """
    stamp = stamp_of(manifest)
    key = repr((_FORMAT, _NODE_FIELDS, stamp, sorted(home)))
    file = _cache_file(manifest, home, folder)
    if cached := _read_cache(file, key):
        return cached
    from dw_core.dbt.manifest import read_outline

    outline = read_outline(manifest, home)
    if stamp == stamp_of(manifest):
        _write_cache(file, key, outline)
    return outline


def last_outline(manifest: Path, home: Collection[str], folder: Path) -> Outline | None:
    """The outline from when the manifest was last read here, for when it cannot be read now."""
    of_any_stamp = repr((_FORMAT, _NODE_FIELDS)).removesuffix(")")
    return _read_cache(_cache_file(manifest, home, folder), of_any_stamp)


def _cache_file(manifest: Path, home: Collection[str], folder: Path) -> Path:
    source = os.fsencode(" ".join((str(manifest), *sorted(home))))
    return folder / f"lineage-{hashlib.sha256(source).hexdigest()[:12]}.json"


def _read_cache(file: Path, key: str) -> Outline | None:
    """The outline in `file`, unless it is missing or damaged, or its key does not start with `key`."""
    with suppress(OSError, ValueError, TypeError, LookupError, AttributeError):
        cache = json.loads(file.read_bytes())
        if str(cache["key"]).startswith(key):
            nodes = tuple(Node(*map(_as_tuples, row)) for row in cache["nodes"])
            edges = tuple(map(tuple, cache["edges"]))
            home = tuple(cache["home"])
            key_rules = {}
            for table, rows in cache["key_rules"].items():
                key_rules[table] = [KeyRule(*_as_tuples(row)) for row in rows]
            meta = {table: list(map(Meta._make, rows)) for table, rows in cache["meta"].items()}
            hints = (
                cache["time_columns"],
                cache["sensitive_columns"],
                key_rules,
                unpack(cache["selectable"]),
                meta,
                cache["project_name"],
                cache["code_digest"],
                cache["lightdash"],
            )
            return Outline(home, nodes, edges, cache["versions"], cache["macros"], cache["warning"], *hints)
    return None


def _write_cache(file: Path, key: str, outline: Outline) -> None:
    """Write a draft and then rename it, so that no other process or thread reads half a file."""
    row_of = attrgetter(*_NODE_FIELDS)
    rows = [row_of(node) for node in outline.nodes]
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_suffix(f".{os.getpid()}.{threading.get_ident()}")
        selectable = pack(outline.selectable)
        draft.write_text(json.dumps({**vars(outline), "selectable": selectable, "nodes": rows, "key": key}))
        draft.replace(file)


def _as_tuples(value: Any) -> Any:
    """A value from JSON, with its lists turned back into tuples."""
    return tuple(map(_as_tuples, value)) if type(value) is list else value
