"""Transactions on a SQLite store."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import URL, Connection, Engine


def create_engine(url: URL, seconds: float) -> Engine:
    """An engine that opens the file anew for each transaction, and so notices if it was replaced."""
    # The driver's own transaction handling is off, so that `begin` can say BEGIN IMMEDIATE.
    arguments: dict[str, Any] = {"timeout": seconds, "isolation_level": None}
    return sa.create_engine(url, future=True, connect_args=arguments, poolclass=sa.pool.NullPool)


@contextmanager
def begin(engine: Engine, seconds: float, *, write: bool) -> Iterator[Connection]:
    """A transaction that commits unless it raises. A wait of over `seconds` raises TimeoutError."""
    try:
        with engine.connect() as connection, connection.begin():
            if write:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {math.ceil(seconds * 1000)}")
            connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
            yield connection
    except sa.exc.OperationalError as error:
        if "database is locked" in str(error.orig):
            raise TimeoutError from error
        raise
