"""Writing to Postgres. Readers take no lock that a DELETE or an INSERT waits for, nor wait for those."""

from __future__ import annotations

import math
import zlib
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

from dw_core.errors import DwError, QueryError, Unreachable
from dw_core.warehouse.base import Relation
from dw_core.warehouse.engines.postgres.session import IDLE, PostgresWarehouse
from dw_core.warehouse.writing.writer import Writer
from dw_core.words import listed

LOCK_SECONDS = 5
"""A change of columns waits for open readers, and new ones queue behind it. So it soon gives up."""
_LOCK_SPACE = 0x64776774
_LOCK_NOT_AVAILABLE, _STILL_NEEDED, _BROKEN_CONSTRAINT = "55P03", "2B", "23"
_RIGHTS = ("SELECT", "INSERT", "DELETE")
_APPLIES = (
    "EXISTS (SELECT FROM unnest(polroles) r WHERE CASE r WHEN 0 THEN true ELSE pg_has_role(r, 'USAGE') END)"
)
_SEES_EVERY_ROW = f"""
    NOT row_security_active(c.oid) OR (
      SELECT coalesce(bool_or(polpermissive AND polcmd = '*' AND pg_get_expr(polqual, polrelid) = 'true')
        AND bool_and(polpermissive), false)
      FROM pg_catalog.pg_policy WHERE polrelid = c.oid AND {_APPLIES})"""
_CASCADES_TO = """
    SELECT min(conrelid::regclass::text) FROM pg_catalog.pg_constraint
    WHERE confrelid = c.oid AND conrelid <> c.oid AND confdeltype IN ('c', 'n', 'd')"""


class PostgresWriter(Writer, PostgresWarehouse):
    """Every setting ends with its transaction, as a pooler needs."""

    def __init__(
        self, connection: Any, timeout: float, settings: Mapping[str, str], *, owned: bool = False
    ) -> None:
        super().__init__(connection, timeout, settings, owned=owned)
        if connection.info.transaction_status != IDLE:
            raise QueryError(
                "The connection given to dw-gate as `writer` is inside a transaction. End it first."
            )
        self._had_autocommit, connection.autocommit = connection.autocommit, True

    def close(self) -> None:
        if not self._connection.closed:
            self._connection.autocommit = self._had_autocommit
        super().close()

    def check_constraints(self) -> None:
        self.write("SET CONSTRAINTS ALL IMMEDIATE")

    def why_not_replaceable(self, table: Relation) -> str | None:
        rights = ", ".join(f"has_table_privilege(c.oid, '{right}')" for right in _RIGHTS)
        ((role, is_table, sees_every_row, cascades_to, *granted),) = self.run(
            f"SELECT quote_ident(current_user), c.relkind IN ('r', 'p'), {_SEES_EVERY_ROW}, ({_CASCADES_TO}),"
            f" {rights} FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace"
            f" WHERE n.nspname = {self._literal(table.schema)} AND c.relname = {self._literal(table.name)}"
        )
        name = self.engine.quote(table.schema, table.name)
        if not is_table:
            return "it is no plain table. Publish to one."
        if missing := [right for right, has in zip(_RIGHTS, granted, strict=True) if not has]:
            return f"`writer` lacks {listed(missing)}. Run: GRANT {', '.join(missing)} ON {name} TO {role}"
        if not sees_every_row:
            return (
                "its row policies may hide rows from `writer`, which could then not replace them. "
                f"Run: CREATE POLICY dw_writer ON {name} TO {role} USING (true)"
            )
        if cascades_to:
            return (
                f"deleting its rows would change those of {cascades_to}, through a foreign key. "
                "Make that key NO ACTION and DEFERRABLE."
            )
        return None

    def _begin_writing(self, tables: Sequence[Relation]) -> None:
        """READ COMMITTED, so that a publisher which waited sees the rows of the one before it."""
        self.write(
            f"BEGIN ISOLATION LEVEL READ COMMITTED;{self._settings} SET LOCAL TimeZone = 'UTC';"
            " SET LOCAL DateStyle = 'ISO'; SET LOCAL standard_conforming_strings = on;"
            f" SET LOCAL statement_timeout = {math.ceil(self.timeout * 1000)}; SET CONSTRAINTS ALL DEFERRED"
        )
        for key in sorted({zlib.crc32(str(table).encode()) >> 1 for table in tables}):
            self.write(f"SELECT pg_catalog.pg_advisory_xact_lock({_LOCK_SPACE}, {key})")
        self.write(f"SET LOCAL lock_timeout = '{LOCK_SECONDS}s'")

    def _send(self, sql: str, seconds: float) -> None:
        try:
            with closing(self._cursor()) as cursor:
                self._execute(cursor, sql)
        except self._driver.Error as error:
            raise self._explain(error, sql, seconds) from None

    def _explain(self, error: Any, sql: str, seconds: float) -> DwError:
        state = getattr(error, "sqlstate", None) or getattr(error, "pgcode", None) or ""
        if state == _LOCK_NOT_AVAILABLE:
            return Unreachable(f"Another session kept the table locked for {LOCK_SECONDS} s. Try again.")
        if state.startswith(_STILL_NEEDED):
            return QueryError(f"Postgres refused: {error.diag.message_primary}. Change those first.")
        if state.startswith(_BROKEN_CONSTRAINT):  # Only the error's detail has the row.
            return QueryError(
                f"Postgres refused the rows: {error.diag.message_primary}. Mend them or the rule."
            )
        return super()._explain(error, sql, seconds)
