"""Personal codes: proof of who is deciding, where nobody is signed in.

A code is good for one person, one record (such as an incident) and one digest. Only its hash is stored.
"""

from __future__ import annotations

import hashlib
import hmac
import re
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta

from dw_core.approvals.identity import Person

VALID_FOR = timedelta(hours=24)
# Sixteen of these are over 78 bits: too many to guess, or to recover from the stored hash.
_ALPHABET = "ABCDEFGHJKMNPQRSTVWXYZ23456789"


@dataclass(frozen=True)
class CodeScope:
    """Whose code it is, and what it may decide."""

    record: str
    digest: str
    person: Person

    @property
    def key(self) -> str:
        """Where the code is stored. A person has one code for each record, so a new one replaces it."""
        return f"{self.record} {self.person.name.casefold()}"


@dataclass(frozen=True)
class StoredCode:
    """What the store keeps of a code."""

    hash: str
    until: float
    """Its expiry, in seconds since 1970."""


def new_code() -> str:
    """A random code in four groups of four, without the letters and digits that look alike."""
    groups = []
    for _ in range(4):
        groups.append("".join(secrets.choice(_ALPHABET) for _ in range(4)))
    return "-".join(groups)


def stored_form(code: str, scope: CodeScope, now: datetime) -> StoredCode:
    """What to store for a code that is issued now."""
    return StoredCode(_hash(code, scope), (now + VALID_FOR).timestamp())


def is_valid(code: str, stored: StoredCode, scope: CodeScope, now: datetime) -> bool:
    """Whether `code`, typed in any case and spacing, is the stored one and has not expired."""
    return now.timestamp() < stored.until and hmac.compare_digest(stored.hash, _hash(code, scope))


def _hash(code: str, scope: CodeScope) -> str:
    characters = re.sub(r"[^A-Z0-9]", "", code.upper())
    return hashlib.sha256(f"code {scope.key} {scope.digest} {characters}".encode()).hexdigest()
