"""The publications that were asked for and are not made yet. Gated readers wait for them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy.engine import Connection

from dw_core.checks.publications import Build, PendingPublication
from dw_core.lineage.graph import Graph
from dw_core.store import holds
from dw_core.store.named_values import PENDING_PUBLICATIONS
from dw_core.store.scope import stored_name

_KEY = "here"


def every_pending(connection: Connection) -> list[PendingPublication]:
    """Oldest first."""
    return PENDING_PUBLICATIONS.get(connection, _KEY) or []


def earlier_pending(connection: Connection, builds: Sequence[Build]) -> list[PendingPublication]:
    """Those that are for any of the same rows."""
    rows = {(build.table, build.window) for build in builds}
    found = []
    for pending in every_pending(connection):
        if any((build.table, build.window) in rows for build in pending.builds):
            found.append(pending)
    return found


def put_pending(connection: Connection, graph: Graph, pending: PendingPublication) -> None:
    """Store it in place of what was pending for the same rows, whose age it keeps."""
    for earlier in earlier_pending(connection, pending.builds):
        pending = replace(
            pending,
            since=min(pending.since, earlier.since),
            first_at=min(pending.first_at, earlier.first_at),
            makes_readers_wait=pending.makes_readers_wait or earlier.makes_readers_wait,
        )
    _store(connection, [*_without(every_pending(connection), pending.builds), pending])
    if pending.makes_readers_wait:
        for table in pending.tables:
            readers = [table, *graph.downstream(table)]
            holds.put(connection, _cause(connection, table), readers, table, holds.NOT_PUBLISHED)


def end_pending(connection: Connection, builds: Sequence[Build]) -> None:
    """These rows are published, or no longer need to be."""
    remaining = _without(every_pending(connection), builds)
    _store(connection, remaining)
    still_awaited = {table for pending in remaining if pending.makes_readers_wait for table in pending.tables}
    for build in builds:
        if build.table not in still_awaited:
            holds.lift(connection, _cause(connection, build.table))


def give_up(connection: Connection, table: str) -> None:
    """Publish none of a table's kept-back builds, nor those that were to go with them."""
    for pending in every_pending(connection):
        if table in pending.tables:
            end_pending(connection, pending.builds)


def _without(every: Sequence[PendingPublication], builds: Sequence[Build]) -> list[PendingPublication]:
    rows = {(build.table, build.window) for build in builds}
    remaining = []
    for pending in every:
        if others := tuple(build for build in pending.builds if (build.table, build.window) not in rows):
            remaining.append(replace(pending, builds=others))
    return remaining


def _store(connection: Connection, every: list[PendingPublication]) -> None:
    if every:
        PENDING_PUBLICATIONS.put(connection, every, _KEY)
    else:
        PENDING_PUBLICATIONS.delete(connection, _KEY)


def _cause(connection: Connection, table: str) -> str:
    return f"publish {stored_name(connection, table)}"
