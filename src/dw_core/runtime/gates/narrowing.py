"""Leave out the holds that do not concern a reader, by what it says of itself."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING

from sqlalchemy.engine import Connection

from dw_core.checks.results import Window
from dw_core.lineage.graph import Node
from dw_core.runtime.catalog import Catalog
from dw_core.runtime.gates.last_good import LastGood
from dw_core.runtime.gates.windows import WindowReach
from dw_core.runtime.project import Project
from dw_core.runtime.publishing.pending import every_pending
from dw_core.store import incidents
from dw_core.store.holds import Hold

if TYPE_CHECKING:
    from dw_core.views.publication import PublishedState


@dataclass(frozen=True)
class Reader:
    """Who asks at a gate."""

    nodes: Sequence[Node]
    to_build: bool = False
    window: Window | None = None
    last_good: bool | timedelta = False


def narrowed(
    project: Project, catalog: Catalog, connection: Connection, found: Sequence[Hold], reader: Reader
) -> tuple[tuple[Hold, ...], tuple[PublishedState, ...]]:
    """The holds that stop the reader, and the published data that it goes on with in spite of others."""
    remaining = [
        hold
        for hold in found
        if not (hold.awaits_publication and _reads_candidates(project, catalog, hold, reader))
    ]
    if reader.window:
        ids = [node.id for node in reader.nodes]
        for hold in list(remaining):
            reach = _reach_of(project, catalog, connection, hold)
            if not reach.reaches_any(ids, reader.window, to_build=reader.to_build):
                remaining.remove(hold)
    stale: list[PublishedState] = []
    if reader.last_good is not False:
        limit = reader.last_good if isinstance(reader.last_good, timedelta) else None
        last_good = LastGood(project, connection, catalog, limit, reader.window)
        remaining, stale = last_good.without_spared(remaining, reader.nodes, to_build=reader.to_build)
    # Beside the reason why it is kept back, that it is not published is no news.
    reasons = [hold for hold in remaining if not hold.awaits_publication]
    return tuple(reasons or remaining), tuple(stale)


def _reads_candidates(project: Project, catalog: Catalog, hold: Hold, reader: Reader) -> bool:
    """A dbt model does. So may another candidate, and one that is to go out with it must not wait for it."""
    published = catalog.published.by_id
    if project.members and hold.table not in published:  # Another member's is read as it is published.
        return False
    return reader.to_build and all(node.selector or node.id in published for node in reader.nodes)


def _reach_of(project: Project, catalog: Catalog, connection: Connection, hold: Hold) -> WindowReach:
    if hold.incident:
        return WindowReach.of(project, catalog, incidents.as_named_here(connection, hold.incident))
    awaited: list[Window | None] = []
    if hold.awaits_publication:
        for pending in every_pending(connection):
            awaited += [build.window for build in pending.builds if build.table == hold.table]
    windows = list(filter(None, awaited)) if awaited and all(awaited) else None
    return WindowReach(project, catalog, {hold.table: windows}, ())
