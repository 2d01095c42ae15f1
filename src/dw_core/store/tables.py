"""The tables that have been seen in the warehouse, and what was learned of their shape."""

from __future__ import annotations

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.checks.inputs import LearnedShape
from dw_core.store.codec import decode, encode, fetch
from dw_core.store.schema import tables


def newest_number(connection: Connection) -> int:
    return connection.execute(sa.select(sa.func.max(tables.c.number))).scalar() or 0


def relations(connection: Connection, after: int = 0) -> dict[str, str]:
    query = sa.select(tables.c.id, tables.c.relation).where(tables.c.number > after)
    return dict(fetch(connection, query))


def number_of(connection: Connection, table: str) -> int | None:
    return connection.execute(sa.select(tables.c.number).where(tables.c.id == table)).scalar()


def register(connection: Connection, table: str, relation: str) -> int:
    if number := number_of(connection, table):
        return number
    connection.execute(tables.insert().values(id=table, relation=relation))
    return newest_number(connection)


def learned(connection: Connection, table: str) -> LearnedShape:
    text = connection.execute(sa.select(tables.c.learned).where(tables.c.id == table)).scalar()
    return decode(LearnedShape, text) if text else LearnedShape()


def teach(connection: Connection, table: str, now: LearnedShape, if_accepted: LearnedShape) -> None:
    values = {"learned": encode(now), "learned_if_accepted": encode(if_accepted)}
    connection.execute(tables.update().where(tables.c.id == table).values(values))


def accept(connection: Connection, table: str) -> None:
    connection.execute(
        tables.update().where(tables.c.id == table).values(learned=tables.c.learned_if_accepted)
    )
