"""Write the store's id into dw.yml."""

from __future__ import annotations

import json
import re
from pathlib import Path

import yaml

from dw_core.errors import ConfigError
from dw_core.store import identity
from dw_core.store.engine import Store

_COMMENT = "# Gates refuse a deleted or replaced store. `dw store pin` pins a shared one, for every checkout."
_PIN = re.compile(r"^store_pin:[^\r\n]*(\r?\n[ \t]+[^\r\n]*)*", re.MULTILINE)


def write_pin(file: Path, store: Store, *, only_here: bool = False) -> str:
    """Set `store_pin`, leave the rest of the file as it is, and return the id. A new store is created.

    With `only_here`, the pin counts only where the store is this SQLite file.
    """
    with store.read() as connection:
        store_id = identity.read(connection).id
    line = f"store_pin: {{id: {store_id}}}"
    if only_here:
        path = json.dumps(store.place.replace("${", "$${"), ensure_ascii=False)
        line = f"store_pin: {{id: {store_id}, only_at: {path}}}"
    try:
        file.write_bytes(_with_line(file.read_bytes().decode(), line).encode())
    except (OSError, ValueError, yaml.YAMLError) as error:
        cause = error.strerror if isinstance(error, OSError) else "its layout is unusual"
        raise ConfigError(f"Cannot edit {file}: {cause}. Add this to it yourself:", line) from None
    return store_id


def _with_line(text: str, line: str) -> str:
    """Raises ValueError if the edit would change any other setting."""
    newline = "\r\n" if "\r\n" in text else "\n"
    edited, replaced = _PIN.subn(lambda _: line, text)
    if not replaced:
        separator = "" if text.endswith("\n") else newline
        edited = text + separator + newline + _COMMENT + newline + line + newline
    if _settings(edited) != _settings(text) | _settings(line):
        raise ValueError(line)
    return edited


def _settings(text: str) -> dict[str, object]:
    return dict(yaml.load(text, Loader=yaml.BaseLoader) or {})
