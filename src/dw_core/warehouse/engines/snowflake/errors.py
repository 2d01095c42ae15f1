"""The connector's errors, turned into ones that quote no row."""

from __future__ import annotations

import re

from snowflake import connector

from dw_core.errors import DwError, QueryError, Unreachable
from dw_core.warehouse import failures

_CANCELLED, _NO_WAREHOUSE, _TIMED_OUT = 604, 606, 630
_INTERNAL = (603, 370001)
_TOO_MANY_WAITERS = 625
_NO_SUCH_OBJECT = (2003, 2043)
_CANNOT_CONVERT = 252005
_FIRST_SQL_ERROR, _FIRST_DATA_ERROR = 100, 100_000
_CONNECTOR_ERRORS = range(250_000, 260_000)
_SESSION_ERRORS = range(390_000, 400_000)


class NoSuchObject(QueryError):
    """The database or schema does not exist, or the role may not see it."""


def explain(error: connector.Error, sql: str, seconds: float) -> DwError:
    """The error to raise for a statement that was given `seconds`."""
    number = error.errno or 0
    message = re.sub(r"^\d{6} \(\w+\): ", "", error.raw_msg or "")
    if number == _TIMED_OUT or (number == _CANCELLED and "timeout" in message):
        return _timed_out(message, seconds)
    if number in (*_INTERNAL, _CANCELLED, _TOO_MANY_WAITERS):
        return Unreachable(f"Snowflake gave the query up ({_reference(error)}). Try again.")
    if number == _NO_WAREHOUSE:
        return QueryError(
            "The Snowflake session has no virtual warehouse. Name one that the role may use, with "
            "`?warehouse=` in the URL."
        )
    if number == _CANNOT_CONVERT:
        return failures.failed_on_data("it returned a value that Python cannot hold")
    answered = isinstance(error, (connector.ProgrammingError, connector.IntegrityError))
    if not answered or number < _FIRST_SQL_ERROR or number in _CONNECTOR_ERRORS or number in _SESSION_ERRORS:
        return failures.lost("Snowflake")
    if number >= _FIRST_DATA_ERROR:
        return failures.failed_on_data(_reference(error))
    refusal = failures.rejected(message, sql)
    return NoSuchObject(str(refusal)) if number in _NO_SUCH_OBJECT else refusal


def _timed_out(message: str, seconds: float) -> failures.QueryTimeout:
    """The limit that was reached is the virtual warehouse's own, if that is the shorter."""
    reached = re.search(r"timeout of ([\d,]+) second", message)
    limit = int(reached[1].replace(",", "")) if reached else seconds
    if limit < seconds - 10:  # A second attempt is given only what the first one left.
        return failures.timed_out(limit, "STATEMENT_TIMEOUT_IN_SECONDS on the Snowflake warehouse")
    return failures.timed_out(seconds)


def _reference(error: connector.Error) -> str:
    """What finds a failed query in Snowflake's history."""
    reference = f"error {error.errno:06}, SQLSTATE {error.sqlstate}"
    return f"{reference}, in query {error.sfqid}" if error.sfqid else reference
