"""Holds, written out for every node that they reach, so that a gate needs no one else's lineage."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.store.codec import batches, fetch
from dw_core.store.schema import holds


@dataclass(frozen=True)
class Hold:
    table: str
    incident: str | None
    """None when a check could not run: that ends by itself once it has."""
    detail: str


def put(
    connection: Connection,
    cause: str,
    nodes: Iterable[str],
    table: str,
    detail: str,
    incident: int | None = None,
) -> None:
    lift(connection, cause)
    shared = {"cause": cause, "incident": incident, "table_id": table, "detail": detail.replace("\0", " ")}
    connection.execute(holds.insert(), [{"node": node, **shared} for node in nodes])


def lift(connection: Connection, cause: str) -> None:
    connection.execute(holds.delete().where(holds.c.cause == cause))


def lift_errors(connection: Connection, table: str) -> bool:
    """Whether any check of the table was being waited for."""
    return bool(
        connection.execute(
            holds.delete().where(holds.c.table_id == table, holds.c.incident.is_(None))
        ).rowcount
    )


def nodes_of(connection: Connection, cause: str) -> set[str]:
    return set(connection.execute(sa.select(holds.c.node).where(holds.c.cause == cause)).scalars())


def on(connection: Connection, nodes: Sequence[str] | None) -> tuple[Hold, ...]:
    """The holds on any of `nodes`, or all of them."""
    query = sa.select(holds.c.table_id, holds.c.incident, holds.c.detail).distinct()
    queries = [query] if nodes is None else [query.where(holds.c.node.in_(batch)) for batch in batches(nodes)]
    rows = {tuple(row) for query in queries for row in fetch(connection, query)}
    ordered = sorted(rows, key=lambda row: (row[1] is None, row[1] or 0, row[0], row[2]))
    return tuple(Hold(table, number and f"INC-{number}", detail) for table, number, detail in ordered)
