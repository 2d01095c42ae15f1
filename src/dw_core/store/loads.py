"""What the checks of values measured: one compressed row for each load of a table."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.store import tables
from dw_core.store.codec import decode, encode, fetch, from_micros, to_micros
from dw_core.store.schema import loads
from dw_core.values.profile import Load, LoadStatus, StoredLoad

_FAILED = loads.c.status == LoadStatus.FAILED.value


@dataclass(frozen=True)
class LoadHistory:
    """The loads of one table that are comparable with each other."""

    table: str
    definition: str
    """A digest of the filter and window, so that editing either starts a new history."""

    def previous(
        self, connection: Connection, at: datetime, unsettled_from: datetime | None
    ) -> StoredLoad | None:
        """The latest load before `at`. One that failed in an incident that is still open is passed over."""
        query = self._select(connection).where(loads.c.at < to_micros(at))
        if unsettled_from:
            query = query.where(~sa.and_(_FAILED, loads.c.at >= to_micros(unsettled_from)))
        rows = fetch(connection, query.limit(1))
        return _stored(rows[0]) if rows else None

    def last_failed(self, connection: Connection, first: datetime, last: datetime) -> StoredLoad | None:
        """The latest load that failed from `first` to `last`."""
        during = loads.c.at.between(to_micros(first), to_micros(last))
        rows = fetch(connection, self._select(connection).where(_FAILED, during).limit(1))
        return _stored(rows[0]) if rows else None

    def to_learn_from(self, connection: Connection, at: datetime, most: int) -> list[StoredLoad]:
        """The latest loads before `at` that did not fail, and any accepted at `at`. Oldest first."""
        accepted_now = sa.and_(loads.c.at == to_micros(at), loads.c.status == LoadStatus.ACCEPTED.value)
        query = self._select(connection).where(~_FAILED, sa.or_(loads.c.at < to_micros(at), accepted_now))
        return [_stored(row) for row in reversed(fetch(connection, query.limit(most)))]

    def latest_time(self, connection: Connection, until: datetime) -> datetime | None:
        """The logical time of the newest load up to `until`."""
        query = sa.select(sa.func.max(loads.c.at)).where(
            self._own(connection), loads.c.at <= to_micros(until)
        )
        micros = connection.execute(query).scalar()
        return None if micros is None else from_micros(micros)

    def save(self, connection: Connection, stored: StoredLoad) -> None:
        """Store a load, in place of any at its time. One that was accepted stays so if it passes."""
        at_this_time = sa.and_(self._own(connection), loads.c.at == to_micros(stored.at))
        before = connection.execute(sa.select(loads.c.status).where(at_this_time)).scalar()
        status = stored.status
        if before == LoadStatus.ACCEPTED.value and status is LoadStatus.PASSED:
            status = LoadStatus.ACCEPTED
        connection.execute(loads.delete().where(at_this_time))
        row = {
            "table_number": tables.number_of(connection, self.table),
            "definition": self.definition,
            "at": to_micros(stored.at),
            "status": status.value,
            "body": zlib.compress(encode(stored.load).encode()),
        }
        connection.execute(loads.insert().values(row))

    def _own(self, connection: Connection) -> Any:
        return sa.and_(_of_table(connection, self.table), loads.c.definition == self.definition)

    def _select(self, connection: Connection) -> Any:
        return sa.select(loads).where(self._own(connection)).order_by(loads.c.at.desc())


def accept(connection: Connection, table: str, first: datetime, last: datetime) -> None:
    """Learn from the loads that failed from `first` to `last`."""
    during = loads.c.at.between(to_micros(first), to_micros(last))
    failed = loads.update().where(_of_table(connection, table), during, _FAILED)
    connection.execute(failed.values(status=LoadStatus.ACCEPTED.value))


def time_column(connection: Connection, table: str) -> str | None:
    """The column by which the table's latest load found its new rows."""
    query = sa.select(loads).where(_of_table(connection, table)).order_by(loads.c.at.desc())
    rows = fetch(connection, query.limit(1))
    return _stored(rows[0]).load.time_column if rows else None


def prune(connection: Connection, table: str, before: datetime) -> None:
    """Delete a table's loads from before a time, but for the last of them, from which rows count as new."""
    old = sa.and_(_of_table(connection, table), loads.c.at < to_micros(before))
    last = connection.execute(sa.select(sa.func.max(loads.c.at)).where(old, ~_FAILED)).scalar()
    if last is not None:
        connection.execute(loads.delete().where(old, loads.c.at < last))


def _of_table(connection: Connection, table: str) -> Any:
    return loads.c.table_number == tables.number_of(connection, table)


def _stored(row: Any) -> StoredLoad:
    return StoredLoad(
        from_micros(row.at), LoadStatus(row.status), decode(Load, zlib.decompress(row.body).decode())
    )
