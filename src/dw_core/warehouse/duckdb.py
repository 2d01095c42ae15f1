"""DuckDB. A writer locks the whole file, so open it read-only, wait a while, and close promptly."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

from dw_core.errors import QueryError, Unreachable, missing_extra
from dw_core.warehouse.base import Warehouse

try:
    import duckdb
except ImportError:
    raise missing_extra("duckdb", "A DuckDB warehouse") from None

LOCK_WAIT_SECONDS = 20.0


class DuckDb(Warehouse):
    dialect = "duckdb"
    default_schema = "main"

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise Unreachable(
                f"There is no DuckDB file at {path}. Build it, or correct `warehouse` in dw.yml."
            )
        self._connection = _connect(path)
        self.run("SET TimeZone = 'UTC'")

    def run(self, sql: str) -> list[tuple[Any, ...]]:
        try:
            return self._connection.execute(sql).fetchall()
        except duckdb.Error as error:
            raise QueryError(str(error).splitlines()[0]) from None

    def close(self) -> None:
        self._connection.close()


def _connect(path: Path) -> duckdb.DuckDBPyConnection:
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            return duckdb.connect(path, read_only=True)
        except duckdb.Error as error:
            if "lock" not in str(error).lower():
                raise Unreachable(f"Cannot open {path}: {error} Check `warehouse` in dw.yml.") from None
            if time.monotonic() > deadline:
                raise Unreachable(
                    f"{path} stayed locked by another process for {LOCK_WAIT_SECONDS:.0f} s. "
                    "Close what is writing to it, and try again."
                ) from None
        time.sleep(0.2)
