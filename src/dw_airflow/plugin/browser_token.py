"""Signs a browser in to the pages before Airflow 3.1.1.

There Airflow's UI keeps its token in the browser's local storage and sends it in a header, so a link or a
form arrives with none. Such a request is answered by a small page that copies the token into a cookie and
repeats the request. The cookie serves for that one request, so signing out of Airflow takes effect at once.
Airflow itself verifies the token.
"""

from __future__ import annotations

import secrets
from collections.abc import Awaitable, Callable, Mapping

from fastapi import Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader

from dw_airflow.plugin import MOUNT, ui_path

COOKIE = "dw_token"


async def cookie_as_header(request: Request, call_next: Callable[[Request], Awaitable[Response]]) -> Response:
    """Middleware that puts the cookie's token where Airflow looks for one, and then deletes the cookie."""
    token = request.cookies.get(COOKIE)
    if not token:
        return await call_next(request)
    bearer = (b"authorization", f"Bearer {token}".encode())
    request.scope["headers"] = [*request.scope["headers"], bearer]
    response = await call_next(request)
    response.delete_cookie(COOKIE, path=ui_path() + MOUNT)
    return response


def repeat_with_token(sign_in_url: str, form: Mapping[str, str] | None) -> Response:
    """Return the page that repeats a request with the browser's token. ``form`` is None for a GET."""
    nonce = secrets.token_urlsafe()
    templates = Environment(loader=PackageLoader("dw_airflow.plugin", "."), autoescape=True)
    page = templates.get_template("browser_token.html").render(
        cookie=COOKIE, mount=ui_path() + MOUNT, sign_in_url=sign_in_url, form=form, nonce=nonce
    )
    policy = f"default-src 'none'; script-src 'nonce-{nonce}'; form-action 'self'; frame-ancestors 'self'"
    return HTMLResponse(page, 401, {"Cache-Control": "no-store", "Content-Security-Policy": policy})
