"""Postgres's traits. `sign_in` connects, and `session` talks to the server."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from dw_core.names import Case
from dw_core.warehouse.engines.base import Engine, call

if TYPE_CHECKING:
    from pathlib import Path

    from sqlglot import exp

    from dw_core.warehouse.base import Warehouse
    from dw_core.warehouse.engines.canonical import Canonical
    from dw_core.warehouse.engines.dbt_target import DbtTarget
    from dw_core.warehouse.grants import Grants
    from dw_core.warehouse.url import Url
    from dw_core.warehouse.writing.writer import Writer

CONNECT_SECONDS = 20

_PLACE_OPTIONS = {
    "host": "PGHOST",
    "hostaddr": "PGHOSTADDR",
    "port": "PGPORT",
    "dbname": "PGDATABASE",
    "service": "PGSERVICE",
}


class Postgres(Engine):
    """Postgres, through psycopg 3 or a caller's psycopg2 connection."""

    name = "postgres"
    title = "Postgres"
    schemes = ("postgresql", "postgres")
    connection_classes = (("psycopg", "Connection"), ("psycopg2", "connection"))
    connection_labels = ("psycopg", "psycopg2")
    address_can_move = True

    case = Case.LOWER
    acting_functions = (
        "dblink.*|set_config|nextval|setval|query_to_xml.*",
        "lo_(import|export|unlink|create?|put|from_bytea)",
        "pg_(terminate_backend|cancel_backend|reload_conf|rotate_logfile|promote|switch_wal)",
        "pg_((try_)?advisory_.*|stat_.*reset.*|(create|drop|copy)_.*)",
        "pg_(logical|replication|wal_replay|backup)_.*",
    )
    max_columns = 1600
    quotes_floats = True  # It would widen a `real` to compare it with a number, and find 0.1 above 0.1.
    supports_qualify = False
    row_address = ("tableoid", "ctid")  # A ctid is unique only within one partition.
    transactional_ddl = True
    lock_table = "LOCK TABLE {table} IN SHARE ROW EXCLUSIVE MODE"
    insert_override = " OVERRIDING SYSTEM VALUE"
    row_origin = ("tableoid", "xmin")
    longest_name = 63
    dbt_drops_dependent_views = True
    dbt_macros_are_inherited = True

    def connect(self, url: Url, root: Path) -> Warehouse:
        from dw_core.warehouse.engines.postgres.session import PostgresWarehouse, connect

        return connect(url, root, PostgresWarehouse)

    def adopt(self, connection: Any, url: Url) -> Warehouse:
        from dw_core.warehouse.engines.postgres.session import PostgresWarehouse, adopt

        return adopt(connection, url, PostgresWarehouse)

    def open_writer(self, connection: Any, url: Url, root: Path) -> Writer:
        from dw_core.warehouse.engines.postgres.session import adopt, connect
        from dw_core.warehouse.engines.postgres.writer import PostgresWriter

        if connection is None:
            return connect(url, root, PostgresWriter)
        return adopt(connection, url, PostgresWriter)

    def sign_in_seconds(self, url: Url) -> float:
        """libpq tries each host in turn, for `connect_timeout`."""
        hosts = (url.options.get("host") or url.host).count(",") + 1
        given = url.options.get("connect_timeout", "")
        if given.isdecimal():
            return hosts * int(given)
        return (hosts - 1) * CONNECT_SECONDS

    def address(self, url: Url, root: Path) -> str:
        """libpq also takes the place from options, and what is left out from the environment."""
        address = super().address(url, root)
        for option, variable in _PLACE_OPTIONS.items():
            if value := url.options.get(option) or os.environ.get(variable):
                address += f" {option}={value}"
        if not self.home_database(url):  # The database is then named after the user.
            address += f" user={url.user}"
        return address

    def is_not_json_null(self, value: exp.Expr, column_type: str) -> exp.Expr:
        from sqlglot import exp

        if column_type == "json":
            json_type = call("JSON_TYPEOF", value)
        else:
            json_type = call("JSONB_TYPEOF", call("TO_JSONB", value))
        return json_type.neq(exp.Literal.string("null"))

    def grants(self) -> Grants:
        from dw_core.warehouse.engines.postgres.grants import PostgresGrants

        return PostgresGrants()

    def canonical(self) -> Canonical:
        from dw_core.warehouse.engines.postgres.canonical import PostgresCanonical

        return PostgresCanonical()

    def row_hash(self, columns: list[exp.Expr]) -> exp.Expr:
        return call("HASHTEXT", call("CONCAT", *columns))

    def evaluated_once(self, query: exp.Select) -> exp.Select:
        """An OFFSET keeps the planner from copying the subquery's expressions into each of their uses."""
        return query.offset(0, copy=False)

    def openlineage_namespace(self, url: Url) -> str | None:
        """None where only libpq knows the server: for a service, a list of hosts, or the default socket."""
        place = urlsplit(f"//{url.host}")
        host = url.options.get("host") or unquote(place.hostname or "") or os.environ.get("PGHOST")
        if not host or "," in host + url.host:
            return None
        port = url.options.get("port") or place.port or os.environ.get("PGPORT") or 5432
        return f"postgres://{host}:{port}"

    def url_from_dbt(self, target: DbtTarget) -> str:
        port = target.get("port")
        options = {"sslmode": target.get("sslmode")}
        for key in ("sslcert", "sslkey", "sslrootcert"):
            options[key] = target.path(key)
        options["role"] = target.get("role")
        if search_path := target.get("search_path"):
            options["options"] = "-c search_path=" + search_path.replace(" ", "\\ ")
        host = target.encode(target.get("host"))
        if re.search("[/:]", target.value("host")):  # A socket's folder, or an IPv6 address.
            options |= {"host": target.get("host"), "port": port}
            host = ""
        elif port:
            host += f":{port}"
        database = target.encode(target.get("dbname", "database"))
        return f"postgresql://{target.sign_in()}@{host}/{database}{target.query(options)}"


ENGINE = Postgres()
