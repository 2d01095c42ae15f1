"""From the Airflow connections that a team already has to the URLs that the core reads."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote, urlencode

import dw_core
from dw_airflow.compat import Connection

# The rest of a Postgres connection's extras are meant for Airflow's hook, and libpq would refuse them.
_LIBPQ_PREFIXES = ("ssl", "keepalives", "gss", "krb")
_LIBPQ_OPTIONS = ("options", "connect_timeout", "client_encoding", "channel_binding", "target_session_attrs")


def store_url(connection: Connection) -> str:
    if _CONVERTERS.get(connection.conn_type or "") is not _postgres:
        raise dw_core.DwError(
            f'The store needs a Postgres connection, but "{connection.conn_id}" is of type '
            f'"{connection.conn_type}". Set store_conn_id to a Postgres connection.'
        )
    return _postgres(connection)


def warehouse_url(connection: Connection) -> str:
    if not (convert := _CONVERTERS.get(connection.conn_type or "")):
        raise dw_core.DwError(
            f'Connection "{connection.conn_id}" is of type "{connection.conn_type}". '
            f"Set warehouse_conn_id to one of these types: {', '.join(_CONVERTERS)}."
        )
    return convert(connection)


def _postgres(connection: Connection) -> str:
    extra = connection.extra_dejson
    if extra.get("iam"):
        raise dw_core.DwError(
            f'Connection "{connection.conn_id}" signs in with IAM tokens, which dw-gate cannot fetch. '
            "Use a connection with a password or a client certificate."
        )
    options = {k: v for k, v in extra.items() if k in _LIBPQ_OPTIONS or k.startswith(_LIBPQ_PREFIXES)}
    host = connection.host or ""
    if host.startswith("/"):  # the folder of a Unix socket
        options |= {"host": host, "port": connection.port}
        place = ""
    else:
        place = (f"[{host}]" if ":" in host else host) + (f":{connection.port}" if connection.port else "")
    return f"postgresql://{_sign_in(connection)}{place}{_path(connection.schema)}{_query(options)}"


def _duckdb(connection: Connection) -> str:
    return "duckdb:///" + quote(connection.host or connection.schema or "")


def _sign_in(connection: Connection) -> str:
    if not connection.login:
        return ""
    password = f":{quote(connection.password, safe='')}" if connection.password else ""
    return f"{quote(connection.login, safe='')}{password}@"


def _path(*parts: str | None) -> str:
    return "".join(f"/{quote(part, safe='')}" for part in parts if part)


def _query(options: Mapping[str, Any]) -> str:
    given = {name: value for name, value in options.items() if value not in (None, "")}
    return "?" + urlencode(given, quote_via=quote) if given else ""


_CONVERTERS: dict[str, Callable[[Connection], str]] = {
    "postgres": _postgres,
    "duckdb": _duckdb,
}
