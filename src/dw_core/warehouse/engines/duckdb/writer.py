"""Writing to DuckDB. Its lock on the file keeps other processes out, and ours keeps other threads out."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext

from dw_core.warehouse.base import Relation
from dw_core.warehouse.engines.duckdb.session import DuckDbWarehouse
from dw_core.warehouse.writing.writer import Writer

_ONE_AT_A_TIME = threading.Lock()


class DuckDbWriter(Writer, DuckDbWarehouse):
    """A session on a database that is open for writing."""

    @contextmanager
    def transaction(self, tables: Sequence[Relation], *, commit: bool = True) -> Iterator[None]:
        with _ONE_AT_A_TIME, super().transaction(tables, commit=commit):
            yield

    def _reading(self) -> AbstractContextManager[None]:
        return nullcontext() if self.in_transaction else super()._reading()

    def _send(self, sql: str, seconds: float) -> None:
        with self._time_limit(sql, seconds):
            self._session.execute(sql)
