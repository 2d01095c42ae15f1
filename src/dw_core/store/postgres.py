"""Transactions on a Postgres store.

Nothing outlives a transaction: no prepared statement, session lock or session setting. So a pooler in
transaction mode may stand in between.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import URL, Connection, Engine

from dw_core.store.watchdog import Watchdog

LONGEST_CONNECT_SECONDS = 10
_ADVISORY_LOCK = 0x64775F67617465  # "dw_gate"
_TIMED_OUT = ("57014", "55P03")  # Postgres's codes for a cancelled statement and a lock not had.
_GRACE_SECONDS = 1
"""The server's own limit comes first by this much, as it leaves no query running and says more."""
_connecting: ContextVar[Watchdog] = ContextVar("dw_store_watchdog")


def create_engine(url: URL, seconds: float) -> Engine:
    """An engine whose connections `begin` can put under a deadline."""
    defaults = {
        "connect_timeout": str(min(math.ceil(seconds), LONGEST_CONNECT_SECONDS)),
        "application_name": "dw-gate",
        "client_encoding": "utf8",
    }
    arguments: dict[str, Any] = {name: value for name, value in defaults.items() if name not in url.query}
    if url.get_driver_name() == "psycopg":
        arguments["prepare_threshold"] = None
    engine = sa.create_engine(url, future=True, connect_args=arguments, pool_size=2, max_overflow=-1)
    # First in line, since SQLAlchemy's own listeners query the server.
    sa.event.listen(engine, "connect", _on_connect, insert=True)
    sa.event.listen(engine, "before_cursor_execute", _before_statement)
    sa.event.listen(engine, "after_cursor_execute", _after_statement)
    return engine


@contextmanager
def begin(engine: Engine, seconds: float, *, write: bool) -> Iterator[Connection]:
    """A transaction that commits unless it raises. A wait of over `seconds` raises TimeoutError."""
    with Watchdog(seconds + _GRACE_SECONDS) as watchdog:
        try:
            with _open(engine, watchdog, _opening_statements(seconds, write=write)) as connection:
                try:
                    yield connection
                finally:
                    watchdog.start_wait()  # For the commit, or the rollback that closing sends.
                connection.commit()
        except sa.exc.DBAPIError as error:
            if watchdog.expired or code_of(error) in _TIMED_OUT:
                raise TimeoutError from error
            raise


def code_of(error: sa.exc.DBAPIError) -> str | None:
    """An error's SQLSTATE, under psycopg 3's name for it or psycopg2's."""
    return getattr(error.orig, "sqlstate", None) or getattr(error.orig, "pgcode", None)


def _opening_statements(seconds: float, *, write: bool) -> str:
    milliseconds = math.ceil(seconds * 1000)
    limits = f"SET LOCAL statement_timeout = {milliseconds}; SET LOCAL lock_timeout = {milliseconds}"
    if not write:
        return f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; {limits}"
    # A writer that freezes loses the lock a little before those who wait for it would give up.
    return (
        f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED, READ WRITE; {limits}; "
        f"SET LOCAL idle_in_transaction_session_timeout = {milliseconds * 5 // 6}; "
        f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})"
    )


def _open(engine: Engine, watchdog: Watchdog, statements: str) -> Connection:
    """Start a transaction. A pooled connection that the server has closed meanwhile is replaced, once."""
    try:
        return _open_once(engine, watchdog, statements)
    except sa.exc.DBAPIError as error:
        if watchdog.expired or not error.connection_invalidated:
            raise
    return _open_once(engine, watchdog, statements)


def _open_once(engine: Engine, watchdog: Watchdog, statements: str) -> Connection:
    token = _connecting.set(watchdog)
    try:
        with watchdog.waiting():
            connection = engine.connect().execution_options(dw_watchdog=watchdog)
    finally:
        _connecting.reset(token)
    try:
        watchdog.attach(connection.connection.dbapi_connection)
        connection.exec_driver_sql(statements)
    except BaseException:
        connection.close()
        raise
    return connection


def _on_connect(driver_connection: Any, _: object) -> None:
    if watchdog := _connecting.get(None):
        watchdog.attach(driver_connection)


def _before_statement(connection: Connection, *_: object) -> None:
    if watchdog := connection.get_execution_options().get("dw_watchdog"):
        watchdog.start_wait()


def _after_statement(connection: Connection, *_: object) -> None:
    if watchdog := connection.get_execution_options().get("dw_watchdog"):
        watchdog.end_wait()
