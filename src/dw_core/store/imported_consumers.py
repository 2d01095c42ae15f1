"""The consumers that `dw import-consumers` found, and how each tool's imports went."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy.engine import Connection

from dw_core.config.consumer_sources import ConsumerSources
from dw_core.lineage.imported import Imported
from dw_core.store.value_kind import NamedValue


@dataclass(frozen=True)
class ImportState:
    """All that a gate reads of a tool while its consumers stay the same."""

    version: int = 0
    """Rises whenever they change."""
    completed_at: datetime | None = None
    problem: str | None = None
    """Why the latest import was not complete."""
    selections: tuple[str, ...] = ()
    """Each `Source.selection` that its consumers were read with."""


_CONSUMERS = NamedValue("imported consumers", Imported, per_warehouse=True)
"""By `ConsumerSources.key_of`."""

_STATES = NamedValue("consumer imports", dict[str, ImportState], per_warehouse=True)
"""Under one key, and within that by the same."""
_ALL = "from every tool"


def states(connection: Connection, sources: ConsumerSources) -> dict[str, ImportState]:
    """By tool."""
    stored = _STATES.get(connection, _ALL) or {}
    return {tool: stored.get(sources.key_of(tool), ImportState()) for tool in sources.by_tool}


def of_tool(connection: Connection, sources: ConsumerSources, tool: str) -> Imported:
    """Empty before the first import."""
    return _CONSUMERS.get(connection, sources.key_of(tool)) or Imported()


def save(connection: Connection, key: str, state: ImportState, changed: Imported | None) -> None:
    """Record an import, and its consumers if they have changed."""
    if changed is not None:
        _CONSUMERS.put(connection, changed, key)
    _STATES.put(connection, {**(_STATES.get(connection, _ALL) or {}), key: state}, _ALL)
