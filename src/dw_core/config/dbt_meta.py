"""A table's settings as they stand in dbt's `meta`, under the key `dw`."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dw_core.config.document import Document
from dw_core.config.layers import Layer
from dw_core.config.load import validate
from dw_core.config.tables import TableSettings
from dw_core.errors import ConfigError, did_you_mean


class Meta(NamedTuple):
    """One `meta.dw`, not yet validated."""

    origin: str
    """The node's unique id and its files."""
    written: Any

    def sets(self, key: str) -> bool:
        """Whether it has this key."""
        return isinstance(self.written, dict) and key in self.written


class _MetaDocument(Document):
    """A manifest has no line numbers, so every problem is placed at the node."""

    def __init__(self, origin: str) -> None:
        super().__init__(Path())
        self._origin = origin

    def where(self, place: Sequence[str | int]) -> str:
        return f"`meta.dw` of {self._origin}"


def read_meta(meta: Meta, domains: Collection[str]) -> tuple[Layer, list[str]]:
    """The keys that are right, and a line for each mistake.

    A mistake leaves the other keys standing, so that the table's error still goes to its own domain.
    """
    document = _MetaDocument(meta.origin)
    try:
        return Layer.of(_validate(meta.written, domains, document), meta.written), []
    except ConfigError as error:
        mistakes = list(error.args)
    written = meta.written if isinstance(meta.written, dict) else {}
    right = {key: value for key, value in written.items() if _is_right({key: value}, domains, document)}
    return Layer.of(_validate(right, domains, document), right), mistakes


def _validate(written: Any, domains: Collection[str], document: Document) -> TableSettings:
    settings = validate(TableSettings, written, document)
    if settings.domain and settings.domain.lower() not in {"default", *map(str.lower, domains)}:
        hint = did_you_mean(settings.domain, domains) or " Add it under `domains` in dw.yml."
        raise document.error((), f'no domain "{settings.domain}".{hint}')
    return settings


def _is_right(written: dict[str, Any], domains: Collection[str], document: Document) -> bool:
    try:
        _validate(written, domains, document)
    except ConfigError:
        return False
    return True
