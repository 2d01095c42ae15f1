"""DuckDB's traits. `session` opens the file and queries it."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from dw_core.errors import ConfigError
from dw_core.warehouse.engines.base import Engine, call
from dw_core.warehouse.fingerprint import Fingerprint, file_address

if TYPE_CHECKING:
    from sqlglot import exp

    from dw_core.warehouse.base import Warehouse
    from dw_core.warehouse.engines.canonical import Canonical
    from dw_core.warehouse.engines.dbt_target import DbtTarget
    from dw_core.warehouse.url import Url
    from dw_core.warehouse.writing.writer import Writer


class DuckDb(Engine):
    """DuckDB, in a local file."""

    name = "duckdb"
    title = "DuckDB"
    schemes = ("duckdb",)
    is_file = True
    connection_classes = (("duckdb", "DuckDBPyConnection"), ("_duckdb", "DuckDBPyConnection"))
    connection_labels = ("DuckDB",)

    first_values_column = "col0"
    acting_functions = (
        "nextval|query|(force_)?checkpoint",
        "(postgres|mysql|sqlite)_execute",
        "(en|dis)able_(logging|profiling)",
    )
    row_address = ("rowid",)
    transactional_ddl = True

    def connect(self, url: Url, root: Path) -> Warehouse:
        from dw_core.warehouse.engines.duckdb.session import DuckDbWarehouse, connect

        return connect(url, root, DuckDbWarehouse)

    def adopt(self, connection: Any, url: Url) -> Warehouse:
        from dw_core.warehouse.engines.duckdb.session import DuckDbWarehouse, adopt

        return adopt(connection, url, DuckDbWarehouse)

    def open_writer(self, connection: Any, url: Url, root: Path) -> Writer:
        from dw_core.warehouse.engines.duckdb.session import adopt, connect
        from dw_core.warehouse.engines.duckdb.writer import DuckDbWriter

        if connection is None:
            return connect(url, root, DuckDbWriter, to_write=True)
        return adopt(connection, url, DuckDbWriter)

    def sign_in_seconds(self, url: Url) -> float:
        """Opening a file may wait for a writer, and then replays the log that it left."""
        return 60

    def home_database(self, url: Url) -> str:
        return Path(unquote(url.path)).name.partition(".")[0]

    def address(self, url: Url, root: Path) -> str:
        return file_address(root / Path(unquote(url.path)).expanduser())

    def fingerprint(self, url: Url, root: Path) -> Fingerprint:
        return Fingerprint((self.address(url, root),), self.home_database(url))

    def is_not_json_null(self, value: exp.Expr, column_type: str) -> exp.Expr:
        from sqlglot import exp

        return call("JSON_TYPE", value).neq(exp.Literal.string("NULL"))

    def canonical(self) -> Canonical:
        from dw_core.warehouse.engines.duckdb.canonical import DuckDbCanonical

        return DuckDbCanonical()

    def row_hash(self, columns: list[exp.Expr]) -> exp.Expr:
        return call("HASH", *columns)

    def openlineage_namespace(self, url: Url) -> str | None:
        """As openlineage-dbt has it: the path as it is written."""
        return f"duckdb://{unquote(url.path)}"

    def url_from_dbt(self, target: DbtTarget) -> str:
        if not _is_local_file(target):
            raise ConfigError("dw-gate reads DuckDB from a local file, and this profile names none.")
        options = {}
        for attached in target.each("attach"):
            name = attached.value("alias") or Path(attached.value("path")).name.partition(".")[0]
            if not _is_local_file(attached) or attached.value("type").lower() not in ("", "duckdb"):
                raise ConfigError("dw-gate attaches only local DuckDB files, and this profile has another.")
            options[f"attach.{target.encode(name)}"] = attached.path("path")
        return f"duckdb:///{target.encode(target.path('path'))}{target.query(options)}"


def _is_local_file(target: DbtTarget) -> bool:
    path = target.value("path") or target.get("path")
    return bool(path) and not re.match(r":memory:|\w{2,}:", path)


ENGINE = DuckDb()
