"""A PyGithub client that is safe to use inside a check, and GitHub's refusals as errors with a remedy."""

from __future__ import annotations

import http.client
import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, TypeVar

from github import Auth, BadAttributeException, Github, GithubException, IncompletableObject
from urllib3.util import Retry

from dw_core.config.github import GitHub
from dw_core.deadline import within
from dw_core.errors import DwError, Unreachable

T = TypeVar("T")
TIMEOUT = 15
DEADLINE = 30
_LONGEST_WAIT = 3600
_DEFAULT_WAIT = 60
_LONGEST_MESSAGE = 300
_REMEDIES = {
    301: "The repository has moved. Correct `github.repository`.",
    401: "Set `github.token` to a token that has not expired.",
    403: "The token needs write access to the repository's contents and pull requests.",
    404: "Check `github.repository` and `github.base`, and that the token can see the repository.",
}
# How an answer of another shape shows, in PyGithub or where its values are used.
_WRONG_SHAPE = (
    IncompletableObject,
    BadAttributeException,
    AssertionError,
    AttributeError,
    KeyError,
    TypeError,
)


class Rejected(DwError):
    """GitHub refused the request, and would refuse it again."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"GitHub answered {status}: {message}. {_REMEDIES.get(status, '')}".strip())
        self.status = status


class RateLimited(Unreachable):
    """GitHub wants no more requests for `seconds`."""

    def __init__(self, seconds: int) -> None:
        super().__init__("GitHub's rate limit was reached.")
        self.seconds = seconds


class _BearerToken(Auth.Token):
    """The scheme that GitHub takes for every kind of token."""

    @property
    def token_type(self) -> str:
        return "Bearer"


class _OneAttempt(Retry):
    """Ends a request at its first answer, before PyGithub can act on it.

    PyGithub has no setting for this. It would follow a redirect, and after a 202 sleep and ask again.
    """

    def is_retry(self, method: str, status_code: int, has_retry_after: bool = False) -> bool:
        return status_code == 202 or 300 <= status_code < 400

    def increment(self, *_: Any, **attempt: Any) -> NoReturn:
        if attempt.get("error"):
            raise attempt["error"]
        response = attempt["response"]
        response.close()
        raise GithubException(response.status)


def call(settings: GitHub, requests: Callable[[Github], T]) -> T:
    """Make `requests` with a new client, all within one deadline. They may still take effect after it."""

    def work() -> T:
        with _connect(settings) as client:
            return requests(client)

    try:
        return within(DEADLINE, work)
    except TimeoutError:
        raise Unreachable(f"GitHub took over {DEADLINE} s to answer at {settings.api}.") from None


@contextmanager
def _connect(settings: GitHub) -> Iterator[Github]:
    """Yield a client that never sleeps, retries or follows a redirect.

    Whatever fails inside the block comes out as Rejected, RateLimited or Unreachable, without the token.
    """
    client = Github(
        auth=_BearerToken(settings.token),
        base_url=settings.api,
        user_agent="dw-gate",
        timeout=TIMEOUT,
        verify=_system_certificates(),
        retry=_OneAttempt(),
        seconds_between_requests=None,
        seconds_between_writes=None,
        lazy=True,
    )
    try:
        with client:
            yield client
    except _WRONG_SHAPE:
        raise Unreachable(f"{settings.api} did not answer as GitHub does. Check `github.api`.") from None
    except GithubException as error:
        raise _as_error(error, settings.token) from None
    except (OSError, ValueError) as error:
        raise Unreachable(f"GitHub did not answer at {settings.api} ({type(error).__name__}).") from None


def is_rejection(error: GithubException) -> bool:
    """Whether GitHub refused the request itself, as opposed to being busy or broken."""
    return 300 <= error.status < 500 and not _is_rate_limit(error)


def _system_certificates() -> str | bool:
    """The machine's trust store. PyGithub's default bundle lacks a company's own authority."""
    paths = ssl.get_default_verify_paths()
    return paths.cafile or paths.capath or True


def _is_rate_limit(error: GithubException) -> bool:
    headers = error.headers or {}
    must_wait = bool(headers.get("retry-after")) or headers.get("x-ratelimit-remaining") == "0"
    must_wait = must_wait or "rate limit" in _explanation(error).lower()  # A secondary one may set no header.
    return error.status == 429 or (error.status == 403 and must_wait)


def _as_error(error: GithubException, token: str) -> DwError:
    """Our error for GitHub's answer, on one line and with the token masked."""
    if _is_rate_limit(error):
        wait = (error.headers or {}).get("retry-after", "")
        return RateLimited(min(int(wait), _LONGEST_WAIT) if wait.isdecimal() else _DEFAULT_WAIT)
    if not is_rejection(error):
        return Unreachable(f"GitHub answered {error.status}.")
    masked = _explanation(error).replace(token, "***")
    one_line = " ".join(masked.split())
    return Rejected(error.status, one_line[:_LONGEST_MESSAGE].rstrip("."))


def _explanation(error: GithubException) -> str:
    """GitHub's message with its details, or the name of the status if it sent none."""
    answer = error.data
    if not isinstance(answer, dict) or "message" not in answer:
        return http.client.responses.get(error.status, "")
    explanation = str(answer["message"])
    for detail in answer.get("errors") or ():
        text = detail.get("message") if isinstance(detail, dict) else detail
        if text:
            explanation += f"; {text}"
    return explanation
