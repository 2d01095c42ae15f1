"""The `warehouses` section, and the prefixes by which names point into it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import AfterValidator, Field, model_validator

from dw_core.config.lineage import Dbt
from dw_core.config.values import Section, Text
from dw_core.errors import UnknownName, did_you_mean
from dw_core.names import DEFAULT_WAREHOUSE, split_prefix

SELECTOR_METHODS = frozenset(
    re.findall(
        r"\w+",
        "access config consumer exposure file fqn group metric owner package path resource_type result "
        "saved_query selector semantic_model source source_status state tag test_name test_type unit_test "
        "version",
    )
)
"""All of dbt's, and dw-gate's own."""

_TERM = re.compile(r"(@?(?:\d*\+)?)(.*)", re.DOTALL)


class WarehouseEntry(Section):
    """Another warehouse, or another dbt project in the same one. A URL alone will do."""

    url: Text = Field(repr=False)
    """As `warehouse`."""
    warehouse_name: Text | None = None
    """What the store calls this warehouse. Set it if a clone shares the store, or the warehouse has moved."""
    writer: Text | None = Field(default=None, repr=False)
    """A URL like `url`, for a role that may change published tables."""
    dbt: Dbt | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_url(cls, data: Any) -> Any:
        return in_full(data)


def in_full(entry: Any) -> Any:
    """An entry as keys and values, also if it was written as its URL alone."""
    return entry if entry is None or isinstance(entry, Mapping) else {"url": entry}


def _usable_names(entries: dict[str, WarehouseEntry]) -> dict[str, WarehouseEntry]:
    for name in entries:
        if not re.fullmatch(r"[a-z][a-z0-9_-]*", name):
            raise ValueError(f'"{name}" cannot be a prefix. Use lower-case letters, digits, _ and -')
        if name in SELECTOR_METHODS:
            raise ValueError(f'"{name}" is a selector method, as in {name}:VALUE. Choose another name')
        if name == DEFAULT_WAREHOUSE:
            raise ValueError(f'"{name}" stands for the top-level `warehouse`. Choose another name')
    return entries


WarehouseEntries = Annotated[dict[Text, WarehouseEntry], AfterValidator(_usable_names)]


@dataclass(frozen=True)
class Prefixes:
    """Tells which entry of `warehouses` a name or a selector is for."""

    names: tuple[str, ...]
    """The entries, led by the default."""
    declared: Mapping[str, str] = field(default_factory=dict)
    """The entry of each name under `lineage` and `consumers` that has no prefix, in lower case."""

    def split(self, name: str) -> tuple[str, str]:
        """The entry of one name, and the name without its prefix. Raises UnknownName for a wrong one."""
        if entry := self.declared.get(name.strip().lower()):
            return entry, name
        entry, rest = self._without_prefix(name)
        return entry or DEFAULT_WAREHOUSE, rest

    def divide(self, text: str) -> dict[str, str]:
        """A name or a selector, as the part of it that each entry takes. A prefix lasts to the next space."""
        entry, rest = self.split(text)
        if re.search('["`]', text) or rest.strip().lower() in self.declared:
            return {entry: rest}
        groups: dict[str, list[str]] = {}
        for group in text.split():
            entry, rest = self._read_group(group)
            groups.setdefault(entry, []).append(rest)
        return {entry: " ".join(parts) for entry, parts in groups.items()} or {DEFAULT_WAREHOUSE: text}

    def _read_group(self, group: str) -> tuple[str, str]:
        """Terms that commas join. A `+` or an `@` may stand on either side of a prefix."""
        entries, terms = [], []
        for term in group.split(","):
            operator, name = _TERM.findall(term)[0]
            entry, rest = self._without_prefix(name)
            if entry := entry or self.declared.get(name.rstrip("+").lower()):
                entries.append(entry)
            terms.append(operator + rest)
        if len(set(entries)) > 1:
            raise UnknownName(f'No table is in both warehouses of "{group}". Put a space for the comma.')
        return entries[0] if entries else DEFAULT_WAREHOUSE, ",".join(terms)

    def _without_prefix(self, name: str) -> tuple[str | None, str]:
        prefix, rest = split_prefix(name.strip())
        if prefix in self.names:
            if not rest.strip():
                raise UnknownName(f'"{name}" names no table. Write it as {prefix}:schema.table.')
            return prefix, rest
        if prefix is None or prefix in SELECTOR_METHODS or rest.startswith("//"):
            return None, name
        others = self.names[1:]
        hint = did_you_mean(prefix, [*others, *SELECTOR_METHODS]) or f" `warehouses` has {', '.join(others)}."
        raise UnknownName(f'"{prefix}" in "{name}" is no warehouse and no selector method.{hint}')
