"""HTTP requests that carry a secret, and so must not be redirected."""

from __future__ import annotations

from typing import Any
from urllib.request import HTTPRedirectHandler, Request, build_opener


class _NoRedirects(HTTPRedirectHandler):
    """Declines every redirect."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def open_without_redirects(request: Request, timeout: float) -> Any:
    """Send a request. A redirect raises HTTPError.

    Following it would turn a POST into a GET, and pass the headers on to another host.
    """
    return build_opener(_NoRedirects).open(request, timeout=timeout)
