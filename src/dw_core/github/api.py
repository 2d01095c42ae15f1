"""Requests to one repository, and GitHub's refusals as errors with a remedy."""

from __future__ import annotations

import json
import urllib.request
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError

from dw_core.config.github import GitHub
from dw_core.errors import DwError, Unreachable
from dw_core.redirects import open_without_redirects

TIMEOUT = 15
_REMEDIES = {
    301: "The repository has moved. Correct `github.repository`.",
    401: "Set `github.token` to a token that has not expired.",
    403: "The token needs write access to the repository's contents and pull requests.",
    404: "Check `github.repository` and `github.base`, and that the token can see the repository.",
}


class Rejected(DwError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"GitHub answered {status}: {message}. {_REMEDIES.get(status, '')}".strip())
        self.status = status


class RateLimited(Unreachable):
    def __init__(self, seconds: int) -> None:
        super().__init__("GitHub's rate limit was reached.")
        self.seconds = seconds


def call(settings: GitHub, path: str, body: dict[str, Any] | None = None) -> Any:
    """GET `path` under the repository, or POST `body` to it."""
    request = urllib.request.Request(
        f"{settings.api}/repos/{settings.repository}{path}",
        data=None if body is None else json.dumps(body).encode(),
        headers={
            "Accept": "application/vnd.github+json",
            "Authorization": f"Bearer {settings.token}",
            "Content-Type": "application/json",
            "User-Agent": "dw-gate",
            "X-GitHub-Api-Version": "2022-11-28",
        },
    )
    try:
        with open_without_redirects(request, TIMEOUT) as response:
            return json.load(response)
    except HTTPError as error:
        with error:
            raise _refusal(error, settings.token) from None
    except (OSError, HTTPException, ValueError) as error:
        raise Unreachable(f"GitHub did not answer at {settings.api} ({type(error).__name__}).") from None


def find(settings: GitHub, path: str) -> Any:
    """As `call`, but None for what does not exist."""
    try:
        return call(settings, path)
    except Rejected as error:
        if error.status == 404:
            return None
        raise


def _refusal(error: HTTPError, token: str) -> DwError:
    wait = error.headers.get("Retry-After", "")
    if error.code == 429 or (
        error.code == 403 and (wait or error.headers.get("X-RateLimit-Remaining") == "0")
    ):
        return RateLimited(int(wait) if wait.isdecimal() else 60)
    if error.code >= 500:
        return Unreachable(f"GitHub answered {error.code}.")
    try:
        answer = json.load(error)
        details = (str(e.get("message", "") if isinstance(e, dict) else e) for e in answer.get("errors", ()))
        message = "; ".join(filter(None, (str(answer["message"]), *details)))
    except (OSError, HTTPException, ValueError, KeyError, AttributeError, TypeError):
        message = str(error.reason)
    return Rejected(error.code, " ".join(message.replace(token, "***").split())[:300].rstrip("."))
