"""The tables that have been seen in the warehouse, and what was learned of their shape."""

from __future__ import annotations

from typing import TYPE_CHECKING

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.store.codec import decode, encode, fetch
from dw_core.store.schema import tables

if TYPE_CHECKING:
    from dw_core.checks.inputs import LearnedShape


def newest_number(connection: Connection) -> int:
    """The number of the table that was registered last, or 0."""
    return connection.execute(sa.select(sa.func.max(tables.c.number))).scalar() or 0


def relations(connection: Connection, after: int = 0) -> dict[str, str]:
    """The relation of each table by its id, for those whose number is above `after`."""
    query = sa.select(tables.c.id, tables.c.relation).where(tables.c.number > after)
    return dict(fetch(connection, query))


def number_of(connection: Connection, table: str) -> int | None:
    """The number under which a table's history is stored, if it is registered."""
    return connection.execute(sa.select(tables.c.number).where(tables.c.id == table)).scalar()


def register(connection: Connection, table: str, relation: str) -> int:
    """The table's number. It is given one if it has none."""
    if number := number_of(connection, table):
        return number
    connection.execute(tables.insert().values(id=table, relation=relation))
    return newest_number(connection)


def learned_shape(connection: Connection, table: str) -> LearnedShape:
    """The columns and keys that are taken as normal for a table."""
    from dw_core.checks.inputs import LearnedShape

    text = connection.execute(sa.select(tables.c.learned).where(tables.c.id == table)).scalar()
    if not text:
        return LearnedShape()
    return decode(LearnedShape, text)


def save_shapes(connection: Connection, table: str, now: LearnedShape, if_accepted: LearnedShape) -> None:
    """Store the shape that is normal now, and the one that will be if a person accepts the latest run."""
    values = {"learned": encode(now), "learned_if_accepted": encode(if_accepted)}
    connection.execute(tables.update().where(tables.c.id == table).values(values))


def accept_shape(connection: Connection, table: str) -> None:
    """Take the shape of the latest run as normal."""
    connection.execute(
        tables.update().where(tables.c.id == table).values(learned=tables.c.learned_if_accepted)
    )
