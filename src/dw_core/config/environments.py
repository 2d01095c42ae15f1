"""The `environments` section: choosing one, and laying its entry over the rest of dw.yml."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from dw_core.config.document import Document, merge, require_variables
from dw_core.config.model import Config
from dw_core.config.warehouses import in_full
from dw_core.errors import ConfigError, did_you_mean

VARIABLE = "DW_ENVIRONMENT"
DEFAULT = "default"

_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]{0,62}")
_FOR_THE_WHOLE_FILE = ("environments", "default_environment", "airflow")
KEYS_OF_AN_ENTRY = [key for key in Config.model_fields if key not in _FOR_THE_WHOLE_FILE]
_NOT_INHERITED = ("alerts", "github", "signing", "writer")
_GOES_WITH = {"warehouse": "warehouse_name", "store": "store_pin"}
"""An environment that sets the first does not inherit the second."""


@dataclass(frozen=True)
class Environment:
    """The environment that a project works in."""

    name: str = DEFAULT
    is_default: bool = True
    is_declared: bool = True
    """False if there is no dw.yml to list it, so that only the store can tell whether it exists."""
    has_own_store: bool = False
    others: Mapping[str, str | None] = field(default_factory=dict)
    """The file's other environments. Those in the same warehouse have their `dbt.schema`, if it is set."""
    has_own_warehouse: bool = False
    of_entries: Mapping[str, Environment] = field(default_factory=dict)
    """The same for each entry of `warehouses`, with that entry's warehouse and schemas."""


def choose(data: Any, asked: str | None, document: Document) -> tuple[Environment, dict[str, Any]]:
    """The environment that `asked` or DW_ENVIRONMENT names, and its settings. Raises ConfigError."""
    top = dict(data or {})
    require_variables(top.get("default_environment"))
    default = _name(top.get("default_environment") or DEFAULT, ("default_environment",), document)
    entries = _entries(top.pop("environments", None), default, document)
    name = (asked or os.environ.get(VARIABLE) or "").strip().lower()
    if name in ("", DEFAULT):
        name = default

    every = {default: top}
    for other, entry in entries.items():
        every[other] = merge(_inherited(top, entry, other), _with_full_entries(entry))
    if name not in every:
        if not document.path.exists() and not entries:
            return Environment(name, is_default=False, is_declared=False), top
        hint = did_you_mean(name, every) or f" It has {', '.join(every)}."
        raise ConfigError(
            f'{document.path.name} has no environment "{name}".{hint} '
            f"Add it under `environments`, or correct --environment or {VARIABLE}."
        )

    settings = every.pop(name)
    others = {other: _schema_beside(theirs, settings) for other, theirs in every.items()}
    _point_at_entry(document, name)
    has_own_store = "store" in entries.get(name, {})
    has_own_warehouse = settings.get("warehouse") != top.get("warehouse")
    chosen = Environment(name, name == default, True, has_own_store, others, has_own_warehouse)
    of_entries = {}
    for key in _warehouses_in(settings):
        ours = _as_top_level(settings, key)
        schemas = {other: _schema_beside(_as_top_level(theirs, key), ours) for other, theirs in every.items()}
        is_own = ours["warehouse"] not in _urls_in(top)
        of_entries[key] = replace(chosen, others=schemas, has_own_warehouse=is_own)
    return replace(chosen, of_entries=of_entries), settings


def _warehouses_in(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The entries of `warehouses`, each as keys and values. Validation reports a section of another shape."""
    section = settings.get("warehouses")
    return {key: in_full(entry) for key, entry in section.items()} if isinstance(section, dict) else {}


def _with_full_entries(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """So that an environment which gives an entry's URL alone keeps that entry's `dbt`."""
    entries = _warehouses_in(settings)
    return {**settings, "warehouses": entries} if entries else settings


def _as_top_level(settings: Mapping[str, Any], key: str) -> dict[str, Any]:
    entry = _warehouses_in(settings).get(key) or {}
    return {"warehouse": entry.get("url"), "dbt": entry.get("dbt")}


def _urls_in(settings: Mapping[str, Any]) -> list[Any]:
    urls = [_as_top_level(settings, key)["warehouse"] for key in _warehouses_in(settings)]
    return [settings.get("warehouse"), *urls]


def _entries(section: Any, default: str, document: Document) -> dict[str, dict[str, Any]]:
    """The entries by lower-case name. Their keys are checked here, and their values once they are chosen."""
    if not isinstance(section or {}, dict):
        raise document.error(("environments",), "environments: expected names, each with its settings.")
    entries: dict[str, dict[str, Any]] = {}
    for written, entry in (section or {}).items():
        place = ("environments", written)
        name = _name(written, place, document)
        if name in (default, DEFAULT):
            raise document.error(place, f"{name} is the top level of this file. Put its settings there.")
        if name in entries:
            raise document.error(place, f"the environment {name} is listed twice. Keep one.")
        if not isinstance(entry or {}, dict):
            raise document.error(place, f"environments.{written}: expected keys such as `warehouse:`.")
        for key in entry or {}:
            if key in _FOR_THE_WHOLE_FILE:
                raise document.error(
                    (*place, key), f"`{key}` is for the whole file. Move it to the top level."
                )
            if key not in Config.model_fields:
                hint = did_you_mean(key, Config.model_fields) or " It takes the keys of the top level."
                raise document.error((*place, key), f'unknown key "{key}" in environments.{written}.{hint}')
        entries[name] = entry or {}
    return entries


def _name(written: object, place: tuple[str, ...], document: Document) -> str:
    name = str(written).strip().lower()
    if not isinstance(written, str) or not _NAME.fullmatch(name):
        problem = "an environment's name is up to 63 letters, digits, _, - and dots, such as dev or ci."
        raise document.error(place, problem)
    return name


def _inherited(top: Mapping[str, Any], entry: Mapping[str, Any], name: str) -> dict[str, Any]:
    """The top level, without what would let another environment act as it or reach its people."""
    dropped = {*_NOT_INHERITED, *(second for first, second in _GOES_WITH.items() if first in entry)}
    settings = {key: value for key, value in top.items() if key not in dropped}
    if "dbt" in settings:
        settings["dbt"] = _without(settings["dbt"], "schema")
    if entries := _warehouses_in(top):
        settings["warehouses"] = {
            key: _inherited_entry(each, _as_top_level(entry, key)["warehouse"])
            for key, each in entries.items()
        }
    if isinstance(domains := settings.get("domains"), dict):
        settings["domains"] = {domain: _without(rules, "rebuild") for domain, rules in domains.items()}
    receipts = settings.get("receipts") or str(Config.model_fields["receipts"].default)
    if "store" in entry and isinstance(receipts, str):  # Its incidents have the same numbers.
        settings["receipts"] = f"{receipts}/{name}"
    return settings


def _inherited_entry(entry: Any, new_url: object) -> Any:
    """As `_inherited`, for an entry of `warehouses`."""
    entry = _without(entry, "writer")
    if new_url:
        entry = _without(entry, "warehouse_name")
    if entry and "dbt" in entry:
        entry["dbt"] = _without(entry["dbt"], "schema")
    return entry


def _without(section: Any, unwanted: str) -> Any:
    if not isinstance(section, dict):
        return section
    return {key: value for key, value in section.items() if key != unwanted}


def _schema_beside(theirs: Mapping[str, Any], ours: Mapping[str, Any]) -> str | None:
    dbt = theirs.get("dbt")
    if theirs.get("warehouse") != ours.get("warehouse") or not isinstance(dbt, dict):
        return None
    schema = dbt.get("schema")
    return schema if isinstance(schema, str) else None


def _point_at_entry(document: Document, name: str) -> None:
    """Have a mistake in a value that the entry sets be reported at the entry's line."""
    for place, line in list(document.lines.items()):
        if len(place) > 2 and place[0] == "environments" and str(place[1]).strip().lower() == name:
            document.lines[place[2:]] = line
