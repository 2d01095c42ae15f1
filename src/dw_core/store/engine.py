"""Opening the store, and its two kinds of transaction.

Every write takes one store-wide lock. Writes are brief and rare, and with them in a single order no rule
has a race to reason about and the audit chain cannot fork.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.engine import URL, Connection, Engine, make_url

from dw_core.errors import ConfigError, DwError, Unreachable, missing_extra
from dw_core.store.schema import REVISION, VERSION_TABLE

LOCK_WAIT_SECONDS = 60
_ADVISORY_LOCK = 0x64775F67617465  # "dw_gate"
_MIGRATIONS = Path(__file__).parent / "migrations"
_migrating = threading.Lock()  # Alembic keeps its context in a global.


class Store:
    """The database that holds dw-gate's state. It is created or migrated on first use."""

    def __init__(self, url: str, root: Path) -> None:
        self._url = _parse(url, root)
        self._sqlite = self._url.get_backend_name() == "sqlite"
        self._engine = _sqlite_engine(self._url) if self._sqlite else _postgres_engine(self._url)
        self._ready = False

    def read(self) -> AbstractContextManager[Connection]:
        """A transaction that sees one consistent snapshot."""
        return self._transaction(write=False)

    def write(self) -> AbstractContextManager[Connection]:
        """A transaction under the store-wide lock. It commits unless it raises."""
        return self._transaction(write=True)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[Connection]:
        try:
            if not self._ready:
                self._prepare()
            with self._begin(write=write) as connection:
                # A long-lived process must also notice that a newer release has upgraded the store.
                _require_known(_revision(connection))
                yield connection
        except sa.exc.DBAPIError as error:
            raise self._unreachable(str(error.orig)) from None

    @contextmanager
    def _begin(self, *, write: bool) -> Iterator[Connection]:
        with self._engine.connect() as connection, connection.begin():
            if self._sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")
            elif write:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s'")
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
            else:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            yield connection

    def _prepare(self) -> None:
        """Create or migrate the tables."""
        if self._sqlite:
            try:
                Path(str(self._url.database)).parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise self._unreachable(str(error.strerror)) from None
        with self._begin(write=False) as connection:
            is_new = not sa.inspect(connection).has_table(VERSION_TABLE)
            revision = None if is_new else _revision(connection)
        _require_known(revision)
        if revision != REVISION:
            with _migrating, self._begin(write=True) as connection:
                _migrate(connection)
        self._ready = True

    def _unreachable(self, cause: str) -> Unreachable:
        url = self._url
        place = url.database
        if not self._sqlite:
            place = f"{url.host or 'localhost'}:{url.port or 5432}/{url.database}"
        cause = cause.strip().partition("\n")[0]
        if url.password:
            cause = cause.replace(str(url.password), "***")
        return Unreachable(
            f"Cannot use the store at {place}: {cause}. Check `store` in dw.yml, and try again."
        )


def _parse(text: str, root: Path) -> URL:
    """The `store` setting as a URL with a driver that is installed."""
    remedy = "Write sqlite:///path/to/store.db or postgresql://user:password@host/database."
    try:
        url = make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise ConfigError(f"`store` is not a URL. {remedy}") from None
    backend = url.get_backend_name()
    if backend == "sqlite" and url.database and url.database != ":memory:":
        return url.set(database=str(root / Path(url.database).expanduser()))
    if backend not in ("postgres", "postgresql"):
        raise ConfigError(f"`store` must be a SQLite file or a Postgres database. {remedy}")
    if "@" in (url.host or ""):
        raise ConfigError(
            "`store` has an @ in its password. Write it as %40, or pass the password as ${NAME}."
        )
    return url.set(drivername=f"postgresql+{_postgres_driver()}")


def _postgres_driver() -> str:
    # SQLAlchemy 1.4, which Airflow 2 pins, has no dialect for psycopg 3.
    is_sqlalchemy_1 = sa.__version__.startswith("1.")
    if not is_sqlalchemy_1 and find_spec("psycopg"):
        return "psycopg"
    if find_spec("psycopg2"):
        return "psycopg2"
    if is_sqlalchemy_1:
        raise DwError("With SQLAlchemy 1.4 a Postgres store needs psycopg2: pip install psycopg2-binary.")
    raise missing_extra("postgres", "A Postgres store")


def _sqlite_engine(url: URL) -> Engine:
    # The driver's own transaction handling is off, so that `_begin` can say BEGIN IMMEDIATE.
    arguments: dict[str, Any] = {"timeout": LOCK_WAIT_SECONDS, "isolation_level": None}
    return sa.create_engine(url, future=True, connect_args=arguments, poolclass=sa.pool.NullPool)


def _postgres_engine(url: URL) -> Engine:
    arguments = {"connect_timeout": "10", "application_name": "dw-gate"}
    unset = {name: value for name, value in arguments.items() if name not in url.query}
    return sa.create_engine(
        url, future=True, connect_args=unset, pool_pre_ping=True, pool_size=2, max_overflow=-1
    )


def _revision(connection: Connection) -> str | None:
    revision: str | None = connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
    return revision


def _require_known(revision: str | None) -> None:
    if revision and revision > REVISION:
        raise DwError(
            f"A newer dw-gate wrote this store (format {revision}; this release reads up to {REVISION}). "
            "Upgrade dw-gate here. The store was not changed."
        )


def _migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
