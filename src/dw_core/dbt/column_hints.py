"""What dbt says of a table's columns: which holds its time, and which are sensitive."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from dw_core.dbt.entry import Entry, columns_of, config_of, names_in

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SENSITIVE = frozenset(
    ("pii", "phi", "pci", "gdpr", "sensitive", "sensitivity", "confidential", "restricted", "personal")
) | frozenset(("secret", "private", "masked", "masking"))
_DENIALS = frozenset(("no", "non", "not", "none", "false", "public"))


def time_columns_of(entry: Entry) -> dict[str, str]:
    """The columns that an entry names as its time, the best first, each with the setting that names it."""
    config = config_of(entry)
    partition = config.get("partition_by")
    if isinstance(partition, Mapping):
        partition = partition.get("field")
    settings = {
        "event_time": config.get("event_time"),
        "loaded_at_field": entry.get("loaded_at_field") or config.get("loaded_at_field"),
        "partition_by": partition,
    }
    columns: dict[str, str] = {}
    for setting, value in settings.items():
        for name in names_in(value):
            columns.setdefault(name, setting)
    return columns


def sensitive_columns_of(entry: Entry) -> list[str]:
    """The columns that have policy tags, or whose tags or `meta` say that they are sensitive."""
    sensitive = []
    for name, column in columns_of(entry).items():
        if _is_marked(column) or _is_marked(config_of(column)):
            sensitive.append(name)
    return sensitive


def _is_marked(column: Entry) -> bool:
    return bool(column.get("policy_tags")) or _says_sensitive([column.get("tags"), column.get("meta")])


def _says_sensitive(value: Any) -> bool:
    """True of `pii`, `contains_pii: true` and `class: pii`. False of `non_pii` and `pii: false`."""
    if isinstance(value, str):
        words = _words(value)
        return bool(words & _SENSITIVE) and not words & _DENIALS
    if isinstance(value, list):
        return any(map(_says_sensitive, value))
    if isinstance(value, Mapping):
        for key, setting in value.items():
            if _says_sensitive(setting) or (_says_sensitive(key) and _is_affirmed(setting)):
                return True
    return False


def _is_affirmed(setting: Any) -> bool:
    if isinstance(setting, str) and setting.strip().lower() in _DENIALS:
        return False
    return bool(setting)


def _words(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(text)}
