"""Dividing a dw.yml that has `warehouses` into one configuration for each, in which names have no prefix."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from dw_core.config.document import Document, Place
from dw_core.config.lineage import Asset, Consumer
from dw_core.config.model import Config
from dw_core.config.warehouses import Prefixes
from dw_core.errors import UnknownName
from dw_core.names import DEFAULT_WAREHOUSE, split_prefix

T = TypeVar("T")
Reader = TypeVar("Reader", Asset, Consumer)


def prefixes_of(config: Config) -> Prefixes:
    """How this file's names are read. An asset is in the warehouse of its `table`."""
    names = (DEFAULT_WAREHOUSE, *config.warehouses)
    declared = {name.lower(): DEFAULT_WAREHOUSE for name in config.consumers}
    for name, asset in config.lineage.items():
        prefix = split_prefix(asset.table if isinstance(asset.table, str) else name)[0]
        if prefix not in names and isinstance(asset.table, str):
            prefix = split_prefix(name)[0]
        entry = prefix if prefix and prefix in names else DEFAULT_WAREHOUSE
        declared.update(dict.fromkeys(map(str.lower, asset.aliases), entry))
        if asset.table is not None or "/" in name:
            declared[name.lower()] = entry
    plain = {name: entry for name, entry in declared.items() if split_prefix(name)[0] not in names}
    return Prefixes(names, plain)


def member_config(
    config: Config, document: Document, prefixes: Prefixes, name: str
) -> tuple[Config, Document]:
    """What the file says of one entry, or of the default. Only `reads` that lead elsewhere have a prefix.

    The document gives the same lines under the new keys. A wrong prefix raises a ConfigError.
    """
    share = _Share(document, prefixes, name)
    settings: dict[str, Any] = {
        "tables": share.tables(config),
        "lineage": share.readers("lineage", config.lineage),
        "consumers": share.readers("consumers", config.consumers),
    }
    if entry := config.warehouses.get(name):
        settings.update(
            warehouse=entry.url, warehouse_name=entry.warehouse_name, writer=entry.writer, dbt=entry.dbt
        )
        settings["import_consumers"] = None  # They are the default's, whichever warehouse they read.
    return config.model_copy(update=settings), share.document()


def entries_read(config: Config) -> set[str]:
    """The other members that a member's configuration has under `reads`. An import may name any."""
    if config.import_consumers:
        return set(config.warehouses)
    readers: list[Asset | Consumer] = [*config.lineage.values(), *config.consumers.values()]
    prefixes = {split_prefix(name)[0] for reader in readers for name in reader.reads}
    return {name for name in (DEFAULT_WAREHOUSE, *config.warehouses) if name in prefixes}


class _Share:
    """Picks one member's entries from each section."""

    def __init__(self, document: Document, prefixes: Prefixes, name: str) -> None:
        self._document, self._prefixes, self._name = document, prefixes, name
        self._written_as: dict[Place, Place] = {}

    def tables(self, config: Config) -> dict[str, Any]:
        own = {}
        for key, settings in config.tables.items():
            parts = self._read(self._prefixes.divide, key, ("tables", key))
            if self._name not in parts:
                continue
            if publish := settings.publish:
                names = {"source": publish.source, "to": publish.to}
                local = {field: self._beside(text, key) for field, text in names.items() if text}
                settings = settings.model_copy(update={"publish": publish.model_copy(update=local)})
            own[self._rekey("tables", key, parts[self._name])] = settings
        return own

    def readers(self, section: str, entries: dict[str, Reader]) -> dict[str, Reader]:
        own = {}
        for key, reader in entries.items():
            place: Place = (section, key)
            entry, name = self._read(self._prefixes.split, key, place)
            changes: dict[str, Any] = {}
            if isinstance(reader, Asset) and isinstance(reader.table, str):
                prefix = split_prefix(reader.table)[0]
                if prefix:
                    of_table, changes["table"] = self._read(self._prefixes.split, reader.table, place)
                    if prefix == of_table != entry:
                        raise self._document.error(place, f"{key} and its `table` differ in their prefix.")
            if entry == self._name:
                reads = enumerate(reader.reads)
                changes["reads"] = tuple(self._parent(read, (*place, "reads", at)) for at, read in reads)
                own[self._rekey(section, key, name)] = reader.model_copy(update=changes)
        return own

    def document(self) -> Document:
        document = self._document
        lines = dict(document.lines)
        new_places: dict[Place, Place] = {old: new for new, old in self._written_as.items()}
        for written_at, line in document.lines.items():
            if new_place := new_places.get(written_at[:2]):
                lines[new_place + written_at[2:]] = line
        written = (document.data or {}).get("tables") or {}
        tables = {new[1]: written.get(old[1]) for new, old in self._written_as.items() if new[0] == "tables"}
        return replace(document, data={**(document.data or {}), "tables": tables}, lines=lines)

    def _rekey(self, section: str, key: str, name: str) -> str:
        if earlier := self._written_as.get((section, name)):
            raise self._document.error((section, key), f'"{key}" repeats "{earlier[1]}". Keep one.')
        self._written_as[section, name] = (section, key)
        return name

    def _parent(self, read: str, place: Place) -> str:
        entry, name = self._read(self._prefixes.split, read, place)
        return name if entry == self._name else f"{entry}:{name}"

    def _beside(self, name: str, key: str) -> str:
        """A candidate or a published table, which is in the warehouse of the entry that names it."""
        place = ("tables", key, "publish")
        if split_prefix(name)[0] is None:
            return name
        entry, rest = self._read(self._prefixes.split, name, place)
        if entry != self._name:
            problem = f"{key} and {name} are in different warehouses. Build the candidate beside its table."
            raise self._document.error(place, problem)
        return rest

    def _read(self, read: Callable[[str], T], text: str, place: Place) -> T:
        try:
            return read(text)
        except UnknownName as error:
            raise self._document.error(place, str(error)) from None
