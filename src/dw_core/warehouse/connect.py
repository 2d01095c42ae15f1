"""From a URL, or a connection that the caller has, to a warehouse. Importing this loads no driver."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from dw_core.errors import ConfigError, DwError, Unreachable
from dw_core.warehouse.url import parse_url

if TYPE_CHECKING:
    from dw_core.warehouse.base import Warehouse

# A connection is known by its class's package and name, so that no driver is imported to ask.
_CONNECTIONS = {
    ("psycopg", "Connection"): "postgres",
    ("psycopg2", "connection"): "postgres",
    ("duckdb", "DuckDBPyConnection"): "duckdb",
    ("_duckdb", "DuckDBPyConnection"): "duckdb",
    ("snowflake", "SnowflakeConnection"): "snowflake",
    ("google.cloud.bigquery", "Client"): "bigquery",
}


def home_database(url: str) -> str | None:
    """The database that a two-part name refers to, as far as the URL tells."""
    address = parse_url(url)
    if address.engine == "duckdb":
        return Path(unquote(address.path)).name.partition(".")[0].lower() or None
    if address.engine == "bigquery":
        return unquote(address.host).lower() or None
    named = address.options.get("dbname") or address.options.get("database")
    return (named or next(iter(address.segments), "")).strip('"').lower() or None


@contextmanager
def connected(source: object, root: Path, url: str | None = None) -> Iterator[Warehouse]:
    """`source` is a URL, an open connection, or a function that gives either or a context manager of one.

    Only what is opened here is closed: by a URL, or by leaving a context manager. A bare connection stays
    its owner's, even when a function returned it. Such a connection takes its limits from `url`.
    """
    with ExitStack() as stack:
        if callable(source) and not _is_connection(source):
            source = _borrow(source, stack)
        source = getattr(source, "driver_connection", source)  # SQLAlchemy's pools wrap theirs.
        if isinstance(source, str):
            address = parse_url(source)
            warehouse: Warehouse = _adapter(address.engine).connect(address, root)
        elif engine := _engine_of(source):
            limits = parse_url(url) if url else None
            if limits is None or limits.engine != engine:
                limits = parse_url(f"{engine}://")
            warehouse = _adapter(engine).adopt(source, limits)
        else:
            raise ConfigError(
                f"dw-gate cannot use a {type(source).__module__}.{type(source).__name__} as its warehouse. "
                "Pass a URL; a psycopg, psycopg2, DuckDB or Snowflake connection; a BigQuery client; or a "
                "function that gives one."
            )
        yield stack.enter_context(closing(warehouse))


def _borrow(factory: Any, stack: ExitStack) -> object:
    try:
        made = factory()
        # A connection is a context manager too, but leaving it would commit or close it.
        if isinstance(made, AbstractContextManager) and not _is_connection(made):
            return stack.enter_context(made)
    except DwError:
        raise
    except Exception as error:
        raise Unreachable(
            f"The function that gives the warehouse connection raised {type(error).__name__}. Its message "
            "may hold a credential, so it is not kept. Call the function yourself to see it."
        ) from None
    return made


def _is_connection(source: object) -> bool:
    return hasattr(source, "cursor") or _engine_of(source) is not None


def _engine_of(connection: object) -> str | None:
    for kind in type(connection).__mro__:
        for (package, name), engine in _CONNECTIONS.items():
            if kind.__name__ == name and f"{kind.__module__}.".startswith(f"{package}."):
                return engine
    return None


def _adapter(engine: str) -> Any:
    """The module for an engine. Each has `connect(url, root)` and `adopt(connection, url)`."""
    return import_module(f"dw_core.warehouse.engines.{engine}")
