"""The store's format, and migrating it to the newest."""

from __future__ import annotations

import threading
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.engine import Connection

from dw_core.errors import DwError
from dw_core.store.schema import REVISION, VERSION_TABLE

MIGRATIONS = Path(__file__).parent / "migrations"
_migrating = threading.Lock()  # Alembic keeps its context in a global.


def revision_of(connection: Connection) -> str | None:
    """The store's format, or None where there is no store yet. One from a newer release raises DwError."""
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return None
    revision: str | None = connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
    require_known(revision)
    return revision


def require_known(revision: str | None) -> None:
    """Refuse a format that is newer than this release."""
    if revision and revision > REVISION:
        raise DwError(
            f"A newer dw-gate wrote this store (format {revision}; this release reads up to {REVISION}). "
            "Upgrade dw-gate here. The store was not changed."
        )


def upgrade(connection: Connection) -> None:
    """Create or migrate the tables, in the caller's transaction, which holds the write lock."""
    if revision_of(connection) == REVISION:
        return
    with _migrating:
        from alembic import command
        from alembic.config import Config

        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")
