"""Proof that a form came from a page that was shown to this person.

A session cookie alone would also travel with a form that another site made.
"""

from __future__ import annotations

import hashlib
import hmac
import json
import re
import secrets
from datetime import datetime, timedelta

from dw_core.incidents.incident import Incident
from dw_core.web.exchange import Denied

LIFETIME = timedelta(hours=12)


def issue(secret: str, name: str, incident: Incident, now: datetime) -> str:
    stamp = f"{int(now.timestamp())}.{incident.request.round}.{secrets.token_hex(8)}"
    return f"{stamp}.{_sign(secret, name, incident.id, incident.plan.digest, stamp)}"


def redeem(token: str, secret: str, name: str, incident: str, plan: str, now: datetime) -> tuple[str, int]:
    """The form's own id, and the round of the request that it answers."""
    parts = re.fullmatch(r"(([0-9]{1,12})\.([0-9]{1,9})\.([0-9a-f]{16}))\.([0-9a-f]{64})", token)
    if not (
        secret and parts and hmac.compare_digest(parts[5], _sign(secret, name, incident, plan, parts[1]))
    ):
        raise Denied(
            403, "This form did not come from a page shown to you. Open the incident and decide there."
        )
    if now.timestamp() - int(parts[2]) > LIFETIME.total_seconds():
        raise Denied(403, "This form is too old. Open the incident again, and decide there.")
    return parts[4], int(parts[3])


def _sign(secret: str, *fields: str) -> str:
    return hmac.new(
        secret.encode(), json.dumps(["dw-gate form", *fields]).encode(), hashlib.sha256
    ).hexdigest()
