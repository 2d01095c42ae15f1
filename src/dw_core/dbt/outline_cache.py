"""A manifest's outline, kept on disk so that a new process need not parse the manifest again."""

from __future__ import annotations

import hashlib
import json
import os
import threading
from collections.abc import Collection
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import Any

from dw_core.dbt.manifest import Outline, read_outline
from dw_core.lineage.graph import Node

_FORMAT = 1
"""Raise this when the same manifest would give another outline."""
Stamp = tuple[int, ...] | None


def stamp_of(manifest: Path) -> Stamp:
    """Changes whenever the file does. The change time covers copies that keep the modification time."""
    try:
        status = manifest.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def cached_outline(manifest: Path, home: Collection[str], folder: Path) -> Outline:
    """The cache is only a saving: if it is damaged or cannot be written, the manifest is read."""
    names = [field.name for field in fields(Node)]
    stamp = stamp_of(manifest)
    key = repr((_FORMAT, names, stamp, sorted(home)))
    source = os.fsencode(" ".join((str(manifest), *sorted(home))))
    file = folder / f"lineage-{hashlib.sha256(source).hexdigest()[:12]}.json"
    with suppress(OSError, ValueError, TypeError, KeyError):
        kept = json.loads(file.read_bytes())
        if kept["key"] == key:
            nodes = tuple(Node(*map(_frozen, row)) for row in kept["nodes"])
            edges = tuple(map(tuple, kept["edges"]))
            return Outline(
                tuple(kept["home"]), nodes, edges, kept["versions"], kept["macros"], kept["warning"]
            )

    outline = read_outline(manifest, home)
    if stamp == stamp_of(manifest):
        rows = [[getattr(node, name) for name in names] for node in outline.nodes]
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            draft = file.with_suffix(f".{os.getpid()}.{threading.get_ident()}")
            draft.write_text(json.dumps({**vars(outline), "nodes": rows, "key": key}))
            draft.replace(file)
    return outline


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if type(value) is list else value
