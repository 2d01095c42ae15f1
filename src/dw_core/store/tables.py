"""The tables that have been seen in the warehouse, and what was learned of their shape."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.names import database_in
from dw_core.store.codec import decode, encode, fetch
from dw_core.store.schema import tables
from dw_core.store.scope import claim, in_environment, own_names, stored_name

if TYPE_CHECKING:
    from dw_core.checks.inputs import LearnedShape


def newest_number(connection: Connection) -> int:
    """The number of the table that was registered last, or 0."""
    return connection.execute(sa.select(sa.func.max(tables.c.number))).scalar() or 0


def relations(connection: Connection, after: int = 0) -> dict[str, str]:
    """The relation of each table by its id, for those whose number is above `after`."""
    query = sa.select(tables.c.id, tables.c.relation).where(tables.c.number > after, tables.c.relation != "")
    stored: dict[str, str] = dict(fetch(connection, query))
    return {table: stored[name] for name, table in own_names(connection, list(stored)).items()}


def number_of(connection: Connection, table: str) -> int | None:
    """The number under which a table's history is stored, if it is registered."""
    return connection.execute(sa.select(tables.c.number).where(_is(connection, table))).scalar()


def register(connection: Connection, table: str, relation: str) -> int:
    """The table's number. It is given one if it has none."""
    unclaimed = tables.c.id == in_environment(connection, table)
    known = connection.execute(sa.select(tables.c.relation).where(unclaimed)).scalar()
    stored = claim(connection, table, afresh=bool(known) and _in_other_databases(str(known), relation))
    if number := connection.execute(sa.select(tables.c.number).where(tables.c.id == stored)).scalar():
        return int(number)
    connection.execute(tables.insert().values(id=stored, relation=relation))
    return newest_number(connection)


def unregister(connection: Connection, number: int) -> None:
    """Forget a table. Its row stays without a relation, as catalogs rely on no number being given twice."""
    emptied = {"id": f"..{number}", "relation": "", "learned": None, "learned_if_accepted": None}
    connection.execute(tables.update().where(tables.c.number == number).values(emptied))


def learned_shape(connection: Connection, table: str) -> LearnedShape:
    """The columns and keys that are taken as normal for a table."""
    from dw_core.checks.inputs import LearnedShape

    text = connection.execute(sa.select(tables.c.learned).where(_is(connection, table))).scalar()
    if not text:
        return LearnedShape()
    return decode(LearnedShape, text)


def save_shapes(connection: Connection, table: str, now: LearnedShape, if_accepted: LearnedShape) -> None:
    """Store the shape that is normal now, and the one that will be if a person accepts the latest run."""
    values = {"learned": encode(now), "learned_if_accepted": encode(if_accepted)}
    connection.execute(tables.update().where(_is(connection, table)).values(values))


def accept_shape(connection: Connection, table: str) -> None:
    """Take the shape of the latest run as normal."""
    connection.execute(
        tables.update().where(_is(connection, table)).values(learned=tables.c.learned_if_accepted)
    )


def shape_if_accepted(connection: Connection, table: str) -> LearnedShape:
    """The shape that `accept_shape` would take as normal."""
    from dw_core.checks.inputs import LearnedShape

    query = sa.select(tables.c.learned_if_accepted).where(_is(connection, table))
    text = connection.execute(query).scalar()
    return decode(LearnedShape, text) if text else LearnedShape()


def _is(connection: Connection, table: str) -> Any:
    return tables.c.id == stored_name(connection, table)


def _in_other_databases(one: str, other: str) -> bool:
    databases = database_in(one), database_in(other)
    return all(databases) and databases[0] != databases[1]
