"""The answer to a visitor who is not signed in. It reads nothing from the store."""

from __future__ import annotations

from dataclasses import replace

from dw_core.web import drafts
from dw_core.web.exchange import PageRequest, PageResponse
from dw_core.web.layout import page


def ask_to_sign_in(request: PageRequest) -> PageResponse:
    """Lead to the host's sign-in. The text of a form that was sent is kept, but never its decision."""
    sent = request.method == "POST"
    path = request.path.rstrip("/")
    found = drafts.FORM_PAGE.fullmatch(path)
    back_to = drafts.LIST if sent and not found else request.path
    packed, cookie = "", {}
    if sent and (found or path == "/decisions"):
        typed = drafts.typed_in(request.form, found[1] if found else None)
        draft = replace(typed, decision="", signed_out=True)
        packed = request.form.get(drafts.NAME) or drafts.pack(request, draft)
        cookie = drafts.cookie(request, packed, path if found else drafts.LIST)

    answer = page(
        request,
        "signed_out.html",
        "Sign in again" if sent else "Sign in first",
        401,
        sent=sent,
        sign_in=request.sign_in(request.base + back_to) if request.sign_in else request.base + back_to,
        kept=bool(cookie),
        carried="" if cookie else packed,
    )
    return replace(answer, headers={**answer.headers, **cookie})
