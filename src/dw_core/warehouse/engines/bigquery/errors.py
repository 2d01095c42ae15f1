"""Google's errors, turned into ones that quote no row."""

from __future__ import annotations

import re
from collections.abc import Iterator
from concurrent import futures
from contextlib import contextmanager

from google.api_core import exceptions as api
from google.auth.exceptions import GoogleAuthError, TransportError

from dw_core.errors import DwError, QueryError, Unreachable
from dw_core.warehouse import failures

_TRANSIENT = ("backendError", "internalError", "rateLimitExceeded", "jobRateLimitExceeded")
_ABOUT_THE_QUERY = ("accessDenied", "notFound", "quotaExceeded", "resourcesExceeded", "billingNotEnabled")
_NEEDS_FILTER = re.compile(r"Cannot query over table '(.+?)' without a filter over column\(s\) '(.+)'")


@contextmanager
def explained(sql: str | None, seconds: float) -> Iterator[None]:
    """Translate the errors of a request that may take `seconds`. `sql` is None if it runs no query."""
    try:
        yield
    except futures.TimeoutError:
        raise failures.timed_out(seconds) from None
    except api.GoogleAPICallError as error:
        raise _explain(error, sql, seconds) from None
    except api.RetryError as error:
        if isinstance(error.cause, api.GoogleAPICallError):
            raise failures.lost("BigQuery") from None
        raise failures.NoAnswer("BigQuery did not answer, after several tries. Try again later.") from None
    except (TransportError, OSError):
        raise failures.lost("BigQuery") from None
    except GoogleAuthError:
        raise _credentials_refused() from None


def _explain(error: api.GoogleAPICallError, sql: str | None, seconds: float) -> DwError:
    """The error for a request that the service answered with a refusal."""
    details = error.errors[0] if error.errors else {}
    reason, message = details.get("reason", ""), details.get("message") or error.message
    if reason == "timeout" or (reason == "stopped" and "timed out" in message):
        return failures.timed_out(seconds)
    if reason == "bytesBilledLimitExceeded" or message.startswith("Query exceeded limit for bytes billed"):
        return _too_costly(message)
    if needs_filter := _NEEDS_FILTER.match(message):
        table, columns = needs_filter[1], needs_filter[2].replace("'", "")
        return QueryError(
            f"{table} can only be read with a filter on its partition column "
            f"{columns}. Set `filter` or `window` on that column in dw.yml."
        )
    if "Drive credentials" in message:
        return QueryError(
            "The table is kept in Google Drive, which refused BigQuery. Share the file with the account that "
            "dw-gate signs in as. A client or a token of your own also needs the Drive scope."
        )
    if isinstance(error, api.Unauthorized):
        return _credentials_refused()
    if reason in _TRANSIENT or isinstance(error, (api.ServerError, api.TooManyRequests)):
        return failures.lost("BigQuery")
    # Only an error found in the text ends with its position there.
    if sql is None or reason in _ABOUT_THE_QUERY or re.search(r" at \[\d+:\d+\]$", message):
        return failures.rejected(message, sql or message)
    return failures.failed_on_data(failures.in_words(reason or "error"))


def _too_costly(message: str) -> failures.TooCostly:
    required = re.search(r"(\d+) or higher required", message)
    size = f"{int(required[1]):,} bytes, " if required else ""
    return failures.TooCostly(
        f"The query would read {size}more than `maximum_bytes_billed` allows, and was not run. "
        "Check fewer partitions with a filter or a time window, or raise the cap."
    )


def _credentials_refused() -> Unreachable:
    return Unreachable("Google refused the credentials for BigQuery. Check that the key is still active.")
