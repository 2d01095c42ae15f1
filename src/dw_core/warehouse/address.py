"""From a warehouse URL to an open connection. Importing this loads no driver."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from dw_core.errors import ConfigError

if TYPE_CHECKING:
    from dw_core.warehouse.base import Warehouse


def _duckdb_file(url: str) -> Path:
    if not url.startswith("duckdb:///"):
        raise ConfigError("`warehouse` is not a URL that dw-gate knows. Write duckdb:///path/to/file.duckdb.")
    return Path(unquote(url.removeprefix("duckdb:///"))).expanduser()


def home_database(url: str) -> str | None:
    """The database that a two-part name refers to, as far as the URL tells."""
    return _duckdb_file(url).name.partition(".")[0].lower()


def open_warehouse(url: str, root: Path) -> Warehouse:
    from dw_core.warehouse.duckdb import DuckDb

    return DuckDb(root / _duckdb_file(url))
