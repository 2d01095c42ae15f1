"""Writing to BigQuery. A transaction of several jobs needs a session, which lasts just as long."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from google.cloud import bigquery

from dw_core.errors import DwError, QueryError, logged_and_ignored
from dw_core.warehouse.base import Relation
from dw_core.warehouse.engines.bigquery.session import BigQueryWarehouse
from dw_core.warehouse.writing.writer import Writer


class BigQueryWriter(Writer, BigQueryWarehouse):
    """A client whose account may write."""

    _session_id: str | None = None

    @contextmanager
    def transaction(self, tables: Sequence[Relation], *, commit: bool = True) -> Iterator[None]:
        location = self._location
        try:
            with super().transaction(tables, commit=commit):
                yield
        finally:
            if self._session_id:
                with logged_and_ignored(DwError):
                    self.write("CALL BQ.ABORT_SESSION()")
            self._session_id, self._location = None, location

    def _begin_writing(self, tables: Sequence[Relation]) -> None:
        """The session begins with a query of a table, so that it is in that table's location."""
        self.write(f"SELECT 1 FROM {self.engine.write(tables[0].table())} WHERE FALSE LIMIT 0")
        if self._job is None or self._job.session_info is None:
            raise QueryError("BigQuery opened no session, so nothing could be written in one step.")
        self._session_id, self._location = self._job.session_info.session_id, self._job.location
        super()._begin_writing(tables)

    def _job_config(self, seconds: float) -> bigquery.QueryJobConfig:
        settings = super()._job_config(seconds)
        if self._session_id:
            settings.connection_properties = [bigquery.ConnectionProperty("session_id", self._session_id)]
        elif self.in_transaction:
            settings.create_session = True
        return settings

    def _send(self, sql: str, seconds: float) -> None:
        self._fetch(sql, seconds, None)
