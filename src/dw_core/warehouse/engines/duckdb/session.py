"""DuckDB. A writer locks the whole file, so open it read-only, wait a while, and close promptly."""

from __future__ import annotations

import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from dw_core.checks.inputs import Column
from dw_core.errors import ConfigError, DwError, QueryError, Unreachable, missing_extra
from dw_core.names import Part, quote
from dw_core.warehouse import failures
from dw_core.warehouse.base import MOST_HINTS, Family, Place, Relation, Warehouse
from dw_core.warehouse.engines.duckdb import ENGINE
from dw_core.warehouse.url import Url

try:
    import duckdb
except ImportError:
    raise missing_extra("duckdb", "A DuckDB warehouse") from None

LOCK_WAIT_SECONDS = 20.0
_RELATIONS = "SELECT table_catalog, table_schema, table_name FROM information_schema.tables"
_ABOUT_THE_QUERY = (
    duckdb.BinderException,
    duckdb.CatalogException,
    duckdb.IOException,
    duckdb.OutOfMemoryException,
    duckdb.ParserException,
    duckdb.PermissionException,
    duckdb.TransactionException,
)
_FAMILIES = {
    **{
        sign + size: Family.INTEGER
        for sign in ("", "U")
        for size in ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT")
    },
    **dict.fromkeys(("FLOAT", "DOUBLE"), Family.FLOAT),
    **dict.fromkeys(("VARCHAR", "ENUM", "UUID"), Family.TEXT),
    **dict.fromkeys(("TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"), Family.TIMESTAMP),
    **dict.fromkeys(("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ_NS"), Family.INSTANT),
    **dict.fromkeys(("TIME", "TIME_NS", "TIME WITH TIME ZONE"), Family.TIME),
    **dict.fromkeys(("STRUCT", "MAP", "UNION"), Family.STRUCT),
    "JSON": Family.JSON,
    "DECIMAL": Family.DECIMAL,
    "BOOLEAN": Family.BOOLEAN,
    "DATE": Family.DATE,
    "BLOB": Family.BINARY,
}


def connect(url: Url, root: Path) -> DuckDbWarehouse:
    url.allow(())
    if url.host or url.user or not url.path:
        raise ConfigError(
            "`warehouse` names no DuckDB file. Write duckdb:///relative/path.duckdb, "
            "or duckdb:////absolute/path.duckdb."
        )
    path = root / Path(unquote(url.path)).expanduser()
    if not path.is_file():
        raise Unreachable(f"There is no DuckDB file at {path}. Build it, or correct `warehouse` in dw.yml.")
    return DuckDbWarehouse(_open(path), url.timeout)


def adopt(connection: duckdb.DuckDBPyConnection, url: Url) -> DuckDbWarehouse:
    """Work in a second session on the caller's database: in theirs, a failed query would undo their work."""
    try:
        ask = "SELECT txid_current(), current_database(), current_schema()"
        (first,), (second,) = (connection.execute(ask).fetchall() for _ in range(2))
        if first[0] == second[0]:
            raise duckdb.TransactionException
        session = connection.cursor()
        session.execute(f"USE {quote(first[1])}.{quote(first[2])}")
    except duckdb.ConnectionException:
        raise failures.lost("DuckDB") from None
    except duckdb.Error:
        raise QueryError(
            "The DuckDB connection given to dw-gate is inside a transaction, whose rows dw-gate "
            "would not see. Commit it first."
        ) from None
    return DuckDbWarehouse(session, url.timeout)


def _open(path: Path) -> duckdb.DuckDBPyConnection:
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            return duckdb.connect(path, read_only=True)
        except duckdb.Error as error:
            if "different configuration" in str(error):
                # This very process has the file open for writing, as dbt leaves it. Share that.
                with suppress(duckdb.Error):
                    return duckdb.connect(path)
                raise Unreachable(
                    f"This process already has {path} open with settings of its own. Close that "
                    "connection first, or pass it as `warehouse`."
                ) from None
            if not any(sign in str(error) for sign in ("set lock", "used by another process")):
                raise failures.cannot_connect("DuckDB", error) from None
            if time.monotonic() > deadline:
                raise Unreachable(
                    f"{path} stayed locked by another process for {LOCK_WAIT_SECONDS:.0f} s. "
                    "Close what is writing to it, and try again."
                ) from None
        time.sleep(0.2)


class DuckDbWarehouse(Warehouse):
    engine = ENGINE

    def __init__(self, session: duckdb.DuckDBPyConnection, timeout: float) -> None:
        self._session = session
        self.timeout = timeout
        session.execute("SET SESSION TimeZone = 'UTC'")
        session.execute("SET SESSION enable_progress_bar = false")
        ((self.database, self.default_schema),) = self.run("SELECT current_database(), current_schema()")

    def close(self) -> None:
        self._session.close()

    def _fetch(self, sql: str, seconds: float, max_rows: int | None) -> Iterable[Sequence[Any]]:
        done, expired = threading.Event(), threading.Event()

        def watch() -> None:
            # An interrupt is forgotten if it comes between two steps, so it is repeated.
            while not done.wait(0.05 if expired.is_set() else seconds):
                expired.set()
                self._session.interrupt()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            self._session.execute("BEGIN TRANSACTION READ ONLY")
            result = self._session.execute(sql)
            return result.fetchall() if max_rows is None else result.fetchmany(max_rows)
        except duckdb.Error as error:
            raise (failures.timed_out(seconds) if expired.is_set() else _explain(error, sql)) from None
        finally:
            done.set()
            watcher.join()
            with suppress(duckdb.Error):
                self._session.execute("ROLLBACK")

    def _find(self, parts: Sequence[Part]) -> Iterable[Place]:
        found = self._places(f"lower(table_name) = lower({self._literal(parts[-1].text)})")
        if len(parts) == 3:
            return found
        return [place for place in found if place.database == self.database]

    def _contents(self, schema: Sequence[Part]) -> Iterable[Place]:
        found = self._places(f"lower(table_schema) = lower({self._literal(schema[-1].text)})")
        return [place for place in found if len(schema) == 2 or place.database == self.database]

    def _neighbours(self, parts: Sequence[Part]) -> Iterable[Place]:
        schema = self._literal(parts[-2].text if len(parts) > 1 else self.default_schema)
        return self._places(f"true ORDER BY lower(table_schema) = lower({schema}) DESC LIMIT {MOST_HINTS}")

    def _places(self, condition: str) -> list[Place]:
        return [Place(*row) for row in self.run(f"{_RELATIONS} WHERE {condition}")]

    def _read(self, place: Place) -> Relation:
        # DESCRIBE binds a view afresh. The catalogue has the columns that it had when it was made.
        columns = [Column(*row[:2]) for row in self.run(f"DESCRIBE {'.'.join(map(quote, place))}")]
        database, schema, name = map(self._literal, place)
        here = f"database_name = {database} AND schema_name = {schema}"
        is_view = bool(self.run(f"SELECT 1 FROM duckdb_views() WHERE {here} AND view_name = {name}"))
        stored = {column.name.lower(): column.name for column in columns}
        keys: dict[int, set[str]] = {}
        for index, column in self.run(
            "SELECT constraint_index, unnest(constraint_column_names) FROM duckdb_constraints()"
            f" WHERE {here} AND table_name = {name} AND constraint_type IN ('PRIMARY KEY', 'UNIQUE')"
        ):
            keys.setdefault(index, set()).add(stored.get(column.lower(), column))
        return Relation(
            *place,
            columns=tuple(columns),
            families={column.name: _family(column.type) for column in columns},
            case=self.case,
            is_view=is_view,
            unique_keys=tuple(map(frozenset, keys.values())),
        )


def _family(spelt: str) -> Family:
    return Family.ARRAY if spelt.endswith("]") else _FAMILIES.get(spelt.partition("(")[0], Family.OTHER)


def _explain(error: duckdb.Error, sql: str) -> DwError:
    if isinstance(error, (duckdb.ConnectionException, duckdb.FatalException)):
        return failures.lost("DuckDB")
    if isinstance(error, _ABOUT_THE_QUERY):
        return failures.rejected(str(error).splitlines()[0], sql)
    return failures.failed_on_data(failures.words(type(error).__name__))
