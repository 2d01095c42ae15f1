"""A template and its values as a response."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode

from dw_core.views.receipts.render import html_environment
from dw_core.web.exchange import PageRequest, PageResponse

T = TypeVar("T")

HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
_OWN_FRAMES = "frame-ancestors 'self'"
NO_SCRIPTS = f"default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; {_OWN_FRAMES}"


@dataclass(frozen=True)
class Slice(Generic[T]):
    items: Sequence[T]
    number: int
    more: bool


def page_number(request: PageRequest) -> int:
    text = request.query.get("page", "")
    return max(1, int(text)) if text.isascii() and text.isdigit() and len(text) < 6 else 1


def slice_of(request: PageRequest, items: Sequence[T], size: int) -> Slice[T]:
    number = page_number(request)
    return Slice(items[(number - 1) * size : number * size], number, len(items) > number * size)


def page(request: PageRequest, template: str, title: str, status: int = 200, **values: Any) -> PageResponse:
    def url(path: str, **query: object) -> str:
        return request.base + path + (f"?{urlencode(query)}" if query else "")

    body = (
        html_environment("dw_core.web")
        .get_template(template)
        .render(values, request=request, title=title, url=url)
    )
    # The host's own layout has scripts.
    policy = _OWN_FRAMES if request.wrap else NO_SCRIPTS
    headers = {**HEADERS, "Content-Type": "text/html; charset=utf-8", "Content-Security-Policy": policy}
    return PageResponse(status, request.wrap(title, body) if request.wrap else body, headers)
