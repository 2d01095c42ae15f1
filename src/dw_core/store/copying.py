"""Copying every table of a SQLite store into Postgres, as the schema's metadata lists them."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.errors import Refused
from dw_core.store import schema
from dw_core.store.codec import fetch, pages
from dw_core.store.postgres import code_of

_FILLED_AT_CREATION = {schema.VERSION_TABLE, schema.identity.name, schema.named_values.name}
_OVER_A_LIMIT = ("22", "54")  # Postgres's classes of error for a bad value, and for one that is too large.


class Contents(NamedTuple):
    """A table's rows, in a form that is the same in every database and any order."""

    rows: int
    checksum: int


def tables_in_use(connection: Connection) -> list[str]:
    """The tables that make a database not empty: any foreign one, and those of a store that has been used."""
    in_use = []
    for name in sorted(set(sa.inspect(connection).get_table_names()) - _FILLED_AT_CREATION):
        any_row = sa.select(sa.true()).select_from(sa.table(name)).limit(1)
        if name not in schema.metadata.tables or fetch(connection, any_row):
            in_use.append(name)
    return in_use


def allow_pauses(target: Connection) -> None:
    """Keep the target's transaction open for however long the work on the source takes."""
    target.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")


def copy_tables(source: Connection, target: Connection) -> None:
    """Put the source's rows in place of the target's. Both have the newest format.

    Raises:
        Refused: The source has a value that Postgres would refuse or change.
    """
    for table in schema.metadata.sorted_tables:
        target.execute(table.delete())
        for rows in pages(source, table):
            for row in rows:
                _require_storable(table, row)
            _insert(target, table, rows)
        _continue_sequences(target, table)
        target.exec_driver_sql(f"ANALYZE {table.name}")


def contents(connection: Connection) -> dict[str, Contents]:
    """Read every value of every table."""
    found = {}
    for table in schema.metadata.sorted_tables:
        count = checksum = 0
        for rows in pages(connection, table):
            count += len(rows)
            checksum += sum(map(_hash, rows))
        found[table.name] = Contents(count, checksum)
    return found


def _hash(row: Any) -> int:
    return int.from_bytes(hashlib.sha256(repr(tuple(row)).encode()).digest(), "big")


def _require_storable(table: sa.Table, row: Any) -> None:
    for column, value in zip(table.columns, row, strict=True):
        if value is None:
            continue
        expected = column.type.python_type
        if not isinstance(value, expected):
            raise _refusal(
                table, row, f"its {column.name} is {type(value).__name__}, not {expected.__name__}"
            )
        if isinstance(value, str) and "\0" in value:
            raise _refusal(table, row, f"its {column.name} has a NUL character")


def _insert(target: Connection, table: sa.Table, rows: Sequence[Any]) -> None:
    """If Postgres refuses a value, try each row alone to learn which has it."""
    savepoint = target.begin_nested()
    try:
        target.execute(table.insert(), [dict(row._mapping) for row in rows])
    except sa.exc.DBAPIError as error:
        if not (code_of(error) or "").startswith(_OVER_A_LIMIT):
            raise
        savepoint.rollback()
        if len(rows) == 1:
            raise _refusal(table, rows[0], str(error.orig).partition("\n")[0]) from None
        for row in rows:
            _insert(target, table, [row])
    else:
        savepoint.commit()


def _refusal(table: sa.Table, row: Any, cause: str) -> Refused:
    key = ", ".join(f"{column.name} = {row._mapping[column]!r:.80}" for column in table.primary_key)
    return Refused(
        f"Postgres cannot hold the row of {table.name} with {key}: {cause}. Nothing was changed. "
        "Take a backup, correct or delete that row with sqlite3, and copy again."
    )


def _continue_sequences(target: Connection, table: sa.Table) -> None:
    """Number new rows from after the copied ones. Postgres skips a column with no sequence, or no row."""
    for column in table.primary_key:
        if isinstance(column.type, sa.Integer):
            sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
            target.execute(sa.select(sa.func.setval(sequence, sa.func.max(column))))
