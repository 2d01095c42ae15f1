"""Where a store is."""

from __future__ import annotations

from importlib.util import find_spec
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.engine import URL, make_url

from dw_core.errors import ConfigError, DwError, missing_extra


def parse_url(text: str, root: Path, setting: str = "`store`") -> URL:
    """A store's address as a URL with a driver that is installed. Errors call it `setting`."""
    remedy = "Write sqlite:///path/to/store.db or postgresql://user:password@host/database."
    try:
        url = make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise ConfigError(f"{setting} is not a URL. {remedy}") from None
    backend = url.get_backend_name()
    if backend == "sqlite" and url.database and url.database != ":memory:":
        return url.set(database=str(root / Path(url.database).expanduser()))
    if backend not in ("postgres", "postgresql"):
        raise ConfigError(f"{setting} must be a SQLite file or a Postgres database. {remedy}")
    if "@" in (url.host or ""):
        raise ConfigError(
            f"{setting} has an @ in its password. Write it as %40, or pass the password as ${{NAME}}."
        )
    return url.set(drivername=f"postgresql+{_postgres_driver()}")


def place_of(url: URL) -> str:
    """The file, or the server and database, with no credential."""
    if url.get_backend_name() == "sqlite":
        return str(url.database)
    return f"{url.host or 'localhost'}:{url.port or 5432}/{url.database}"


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
