"""A receipt's Ed25519 signature. It is the file's second line, and covers all the other lines."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from dw_core.views.receipts.seal import normalized

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

# The last letter leaves no spare bits, so that one signature has one spelling.
_VALUE = re.compile(r"ed25519 (?P<key>[0-9a-f]{16}) (?P<signature>[A-Za-z0-9+/]{85}[AQgw]==)")


def key_id(key: Ed25519PublicKey) -> str:
    """A short name for a key: the start of the SHA-256 of its 32 bytes."""
    return hashlib.sha256(key.public_bytes_raw()).hexdigest()[:16]


def sign(text: str, key: Ed25519PrivateKey) -> str:
    """The receipt with its signature. The same text and key always give the same bytes."""
    signature = base64.b64encode(key.sign(normalized(text))).decode()
    first, rest = text.split("\n", 1)
    return "\n".join([first, _line(first, f"ed25519 {key_id(key.public_key())} {signature}"), rest])


def signer_of(text: str) -> str | None:
    """The id of the key that a receipt says it was signed with. This proves nothing."""
    found, _ = _split(text)
    return found["key"] if found else None


def problem_with(text: str, keys: Sequence[Ed25519PublicKey]) -> str | None:
    """Why a receipt is not as one of `keys` signed it, or None if it is."""
    from cryptography.exceptions import InvalidSignature

    found, signed = _split(text)
    if found is None:
        return (
            "The receipt has no signature: it was issued without a key, or its second line was removed, "
            "damaged or reformatted. One that was never signed can only be checked against its store."
        )
    by_id = {key_id(key): key for key in keys}
    if found["key"] not in by_id:
        return (
            f"The receipt names the key {found['key']}, and you gave {' and '.join(by_id)}. "
            "It was signed by someone else, or with another of the team's keys."
        )
    try:
        by_id[found["key"]].verify(base64.b64decode(found["signature"]), signed)
    except InvalidSignature:
        return "The signature does not match: the receipt was edited or cut short after it was signed."
    return None


def _split(text: str) -> tuple[re.Match[str] | None, bytes]:
    """The signature, if the second line is exactly one, and the bytes that it covers."""
    first, _, others = normalized(text).partition(b"\n")
    second, _, rest = others.partition(b"\n")
    line = second.decode(errors="replace")
    found = _VALUE.search(line)
    if found and line != _line(first.decode(errors="replace"), found[0]):
        found = None
    return found, first + b"\n" + rest


def _line(first_line: str, value: str) -> str:
    if first_line == "{":
        return f'  "signature": "{value}",'
    return f"<!-- signature: {value} -->"
