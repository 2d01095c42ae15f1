"""Writing to Snowflake."""

from __future__ import annotations

import time

from dw_core.warehouse.engines.snowflake.session import SnowflakeWarehouse
from dw_core.warehouse.writing.writer import Writer


class SnowflakeWriter(Writer, SnowflakeWarehouse):
    """A session whose role may write."""

    def _send(self, sql: str, seconds: float) -> None:
        self._attempt(sql, seconds, None, time.monotonic() + seconds)
