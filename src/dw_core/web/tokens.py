"""Proof that a form came from a page that was shown to this person.

A session cookie alone would also travel with a form that another site made.
"""

from __future__ import annotations

import hashlib
import json
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

from itsdangerous import BadData, URLSafeSerializer

from dw_core.incidents.incident import Incident
from dw_core.web.exchange import Denied

LIFETIME = timedelta(hours=12)
_NOT_SHOWN = "This form did not come from a page shown to you. Open the incident and decide there."


@dataclass(frozen=True)
class ShownForm:
    """What a valid token says about the form that carried it."""

    id: str
    """Differs for each page shown, so that a form which is sent twice counts once."""
    round: int
    """The round of the request that it answers."""


def issue(secret: str, name: str, incident: Incident, now: datetime) -> str:
    """Make the token for a page that shows the incident's present plan to the person `name`."""
    serializer = _serializer(secret, name, incident.id, incident.plan.digest)
    return serializer.dumps([int(now.timestamp()), incident.request.round, secrets.token_hex(8)])


def redeem(token: str, secret: str, name: str, incident: str, plan: str, now: datetime) -> ShownForm:
    """Read a token. Raises Denied if it is too old, or was not issued for this person, incident and plan."""
    # Anyone could sign with an empty secret.
    if not secret or not token.isascii():
        raise Denied(403, _NOT_SHOWN)
    try:
        issued_at, round_shown, form_id = _serializer(secret, name, incident, plan).loads(token)
    except BadData:
        raise Denied(403, _NOT_SHOWN) from None
    # The age is by the project's clock, which the library's timed serializer would not use.
    if now.timestamp() - issued_at > LIFETIME.total_seconds():
        raise Denied(403, "This form is too old. Open the incident again, and decide there.")
    return ShownForm(form_id, round_shown)


def _serializer(secret: str, name: str, incident: str, plan: str) -> URLSafeSerializer:
    """The salt ties a signature to one person, incident and plan, and apart from the host's own uses."""
    salt = json.dumps(["dw-gate form", name, incident, plan])
    signing = {"key_derivation": "hmac", "digest_method": hashlib.sha256}
    return URLSafeSerializer(secret, salt, signer_kwargs=signing)
