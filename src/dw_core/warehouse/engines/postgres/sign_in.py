"""From a postgresql:// URL to a connection."""

from __future__ import annotations

import re
from typing import Any

from dw_core.errors import ConfigError, missing_extra
from dw_core.names import read_column
from dw_core.warehouse import failures
from dw_core.warehouse.engines.postgres import CONNECT_SECONDS, ENGINE
from dw_core.warehouse.engines.unsupported import redshift_refused
from dw_core.warehouse.url import Url

_OWN_OPTIONS = ("statement_timeout=", "role=")
_REDSHIFT_HOST = re.compile(r"\.redshift(-serverless)?\.([\w-]+\.)*amazonaws\.com(\.cn)?\.?(,|$)", re.I)
# In libpq's `options`, a backslash keeps a space from ending the word.
_SETTING = re.compile(r"(?<!\S)(?:-c\s*|--)([\w.-]+)=((?:\\.|\S)*)")
_FOR_STARTUP = (
    # Hosted services read these to choose a server.
    "cluster",
    "endpoint",
    "project",
    "reference",
    # These are fixed once a session has begun.
    "ignore_system_indexes",
    "log_connections",
    "log_disconnections",
)


def open_connection(url: Url) -> tuple[Any, dict[str, str]]:
    """A psycopg 3 connection, and the settings in the URL's `options`, which are yet to be made.

    They are kept out of the sign-in, since a pooler would refuse them there, or drop them without a word.
    """
    try:
        import psycopg
        from psycopg.conninfo import conninfo_to_dict
    except ImportError:
        raise missing_extra("postgres", "A Postgres warehouse") from None
    try:
        given: dict[str, Any] = conninfo_to_dict(_for_libpq(url))
    except (psycopg.Error, UnicodeError):
        # libpq's own message would repeat the URL.
        raise ConfigError(
            "`warehouse` is not a valid Postgres URL. Write postgresql://user:password@host:5432/database, "
            "with special characters percent-encoded and only options that libpq knows."
        ) from None
    if _REDSHIFT_HOST.search(given.get("host", "")):
        raise redshift_refused()

    settings: dict[str, str] = {}
    if "options" in given:
        given["options"], settings = _take_settings(given["options"])
    if role := url.options.get("role"):  # Read as dbt's SET ROLE reads it.
        settings["role"] = ENGINE.case.stored(read_column(role))
    defaults = {
        "connect_timeout": CONNECT_SECONDS,
        "fallback_application_name": "dw-gate",
        "keepalives_idle": 60,
    }
    arguments: dict[str, Any] = {**defaults, **given, "client_encoding": "UTF8"}
    try:
        return psycopg.connect(autocommit=True, prepare_threshold=None, **arguments), settings
    except psycopg.Error as error:
        raise failures.cannot_connect("Postgres", error, url.secrets) from None


def _for_libpq(url: Url) -> str:
    """The URL as it was written, less the options that are dw-gate's own."""
    place, _, query = url.text.partition("://")[2].partition("?")
    options = [pair for pair in query.split("&") if pair and not pair.startswith(_OWN_OPTIONS)]
    if not options:
        return f"postgresql://{place}"
    return f"postgresql://{place}?{'&'.join(options)}"


def _take_settings(options: str) -> tuple[str, dict[str, str]]:
    """Split libpq's `options` into what must go with the sign-in, and settings such as `-c role=reader`."""
    settings = {}

    def take(setting: re.Match[str]) -> str:
        name = setting[1].replace("-", "_").lower()
        if name in _FOR_STARTUP:
            return setting[0]
        settings[name] = re.sub(r"\\(.)", r"\1", setting[2])
        return ""

    return _SETTING.sub(take, options).strip(), settings
