"""Requests that carry a secret."""

from __future__ import annotations

from typing import Any
from urllib.request import HTTPRedirectHandler, Request, build_opener


class _NoRedirects(HTTPRedirectHandler):
    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def open_without_redirects(request: Request, timeout: float) -> Any:
    """A redirect raises HTTPError. Following it would turn a POST into a GET, and pass the headers on."""
    return build_opener(_NoRedirects).open(request, timeout=timeout)
