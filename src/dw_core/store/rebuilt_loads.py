"""Loads that were rebuilt from a table's rows. They lie before those of real checks."""

from __future__ import annotations

from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.store import tables
from dw_core.store.codec import from_micros
from dw_core.store.loads import LoadHistory
from dw_core.store.schema import loads
from dw_core.values.profile import LoadStatus, StoredLoad

_REBUILT = loads.c.status == LoadStatus.REBUILT.value


def first_real(connection: Connection, history: LoadHistory) -> StoredLoad | None:
    """The oldest load that a check stored as its own."""
    query = sa.select(sa.func.min(loads.c.at)).where(_of_history(connection, history), ~_REBUILT)
    micros = connection.execute(query).scalar()
    if micros is None:
        return None
    return history.previous(connection, from_micros(micros) + timedelta(microseconds=1), None)


def save(connection: Connection, history: LoadHistory, rebuilt: StoredLoad) -> None:
    """Store a rebuilt load in place of any other."""
    connection.execute(loads.delete().where(_of_history(connection, history), _REBUILT))
    history.save(connection, rebuilt)


def forget(connection: Connection, table: str) -> int:
    """Delete a table's rebuilt loads. Returns how many there were."""
    return int(connection.execute(loads.delete().where(_of_table(connection, table), _REBUILT)).rowcount)


def _of_history(connection: Connection, history: LoadHistory) -> sa.ColumnElement[bool]:
    return sa.and_(_of_table(connection, history.table), loads.c.definition == history.definition)


def _of_table(connection: Connection, table: str) -> sa.ColumnElement[bool]:
    return loads.c.table_number == tables.number_of(connection, table)
