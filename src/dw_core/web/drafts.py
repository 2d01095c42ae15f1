"""Keeps what a person has typed across a redirect or a new sign-in, in a cookie.

A draft only fills in a form. It carries the token of the page on which it was typed, so it comes back only
to the person who was shown that page, and never if another site made it up.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from http.cookies import SimpleCookie

from itsdangerous import BadData, URLSafeSerializer

from dw_core.web import forms, tokens
from dw_core.web.exchange import Denied, PageRequest

NAME = "dw_draft"
"""Of the cookie, and of the field that carries a draft which is too long for a cookie."""
LIST = "/"
"""The path of the list of incidents. Its form carries the token of one of them."""
FORM_PAGE = re.compile(r"/(?:incidents|access)/((?:INC|ACC)-\d{1,18})", re.ASCII)
"""The page of an incident, or of a request for access. A draft treats the two alike."""
_LARGEST_COOKIE = 2500
"""Bytes. Proxies commonly allow 4,096 for all of a response's headers."""
_LIFETIME_SECONDS = 3600
SIGNED_OUT = "Your sign-in had expired. Anything that you typed is filled in again. Choose, and send it."


@dataclass(frozen=True)
class Draft:
    """What was filled in. `incident`, `plan` and `token` say on which page."""

    incident: str = ""
    plan: str = ""
    token: str = ""
    reason: str = ""
    note: str = ""
    decision: str = ""
    only: list[str] = field(default_factory=list)
    signed_out: bool = False
    """Whether it was sent after the sign-in had expired."""

    @property
    def is_empty(self) -> bool:
        """Whether nothing was typed or chosen."""
        return not (self.reason or self.note or self.decision or self.only)


def typed_in(form: Mapping[str, str], incident: str | None = None) -> Draft:
    """What a form held when it was sent, from the incident's page or else from the list."""
    return Draft(
        incident or form.get("incident", ""),
        form.get("plan", ""),
        form.get("token", ""),
        forms.typed_text(form, "reason"),
        forms.typed_text(form, "note"),
        form.get("decision", ""),
        forms.checks_ticked(form),
    )


def pack(request: PageRequest, draft: Draft) -> str:
    """The draft as signed text."""
    return _serializer(request).dumps(asdict(draft))


def cookie(request: PageRequest, packed: str, path: str) -> dict[str, str]:
    """The header that keeps a draft for the page at `path`, or none if it is too long. "" deletes it."""
    if len(packed) > _LARGEST_COOKIE:
        return {}
    name = _cookie_name(path)
    jar = SimpleCookie({name: packed})
    jar[name].update(
        {"path": request.base + path, "max-age": str(_LIFETIME_SECONDS if packed else 0), "samesite": "Lax"}
    )
    jar[name]["httponly"] = True
    jar[name]["secure"] = request.https
    return {"Set-Cookie": jar[name].OutputString()}


def recall(request: PageRequest, name: str, incident: str | None = None) -> Draft:
    """The draft that the person `name` left on the incident's page or else on the list, or an empty one."""
    packed = request.form.get(NAME) or request.cookies.get(NAME if incident else _cookie_name(LIST), "")
    try:
        draft = Draft(**_serializer(request).loads(packed))
    except BadData:
        return Draft()
    return if_theirs(request, name, replace(draft, incident=incident or draft.incident))


def sent_with(request: PageRequest, name: str) -> Draft:
    """What the person `name` typed into the form that this request carries, or an empty draft."""
    found = FORM_PAGE.fullmatch(request.path.rstrip("/"))
    return if_theirs(request, name, typed_in(request.form, found[1] if found else None))


def if_theirs(request: PageRequest, name: str, draft: Draft) -> Draft:
    """The draft if it was typed on a page that was shown to the person `name`, and else an empty one."""
    try:
        tokens.require_shown(draft.token, request.secret, name, draft.incident, draft.plan)
    except Denied:
        return Draft()
    return draft


def _cookie_name(path: str) -> str:
    """The list's cookie reaches an incident's page too, where it must not hide that page's own."""
    return f"{NAME}_list" if path == LIST else NAME


def _serializer(request: PageRequest) -> URLSafeSerializer:
    return URLSafeSerializer(request.secret, "dw-gate draft")
