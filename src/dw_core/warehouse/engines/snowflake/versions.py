"""What differs between the connector's major versions. The fifth is a rewrite."""

from __future__ import annotations

import atexit
import math
from typing import Any

from snowflake import connector

from dw_core.warehouse import deadlines

_IS_REWRITE = int(connector.__version__.partition(".")[0]) >= 5
_CLIENT_PATIENCE = 30
"""Seconds past the limit. If the client gave up first, a slow query would look like a lost connection."""

_LONGEST_NATIVE_WAIT = 75
"""Seconds past a deadline of ours by which the fifth version has given up too."""

if _IS_REWRITE:  # A thread that still waits in its native code can crash the interpreter as that exits.
    atexit.register(deadlines.wait_for_left_behind, _LONGEST_NATIVE_WAIT)


def version_arguments(timeout: float) -> dict[str, Any]:
    """The arguments of `connect` that only some versions know. No query will have over `timeout` seconds."""
    if not _IS_REWRITE:
        # Otherwise every sign-in probes the metadata addresses of three clouds.
        return {"platform_detection_timeout_seconds": 0.0}
    # Here retries are turned off for the whole connection. And closing it is to end its queries.
    return {
        "retry_max_attempts": 1,
        "query_timeout": math.ceil(timeout + deadlines.GRACE) + 1,
        "enable_server_session_keep_alive_auto_detection": False,
    }


def token_cache_arguments() -> dict[str, Any]:
    """The arguments of `connect` that keep a browser's or a second factor's token for the next sign-in."""
    if _IS_REWRITE:
        return {"client_store_temporary_credential": True}
    return {"client_store_temporary_credential": True, "client_request_mfa_token": True}


def execute_once(cursor: Any, sql: str, tag: str, seconds: int) -> None:
    """Run a single statement, with a tag and a time limit that Snowflake applies to it alone."""
    settings = {"QUERY_TAG": tag, "STATEMENT_TIMEOUT_IN_SECONDS": seconds}
    if _IS_REWRITE:
        cursor.execute(sql, num_statements=1, statement_parameters=settings, timeout=seconds)
    else:
        patience = seconds + _CLIENT_PATIENCE
        cursor.execute(sql, num_statements=1, _statement_params=settings, timeout=patience, _no_retry=True)
