"""What ties a receipt's file to the store.

The file names the head of the audit trail, which pins every event before it. The trail in turn records the
file's fingerprint. Nothing has to be rendered again, so a check still works after the incident has moved on
and after a later release has changed the layout.
"""

from __future__ import annotations

import hashlib
import re

from dw_core.store.audit import Head

ISSUED = "receipt_issued"
SHORT_HASH = 12

# Both stand at the top of the file, so that one that lost its end is still recognised.
_COMMENT = re.compile(r"<!-- dw-gate receipt (INC-\d{1,9}), audit head (\d{1,15}) ([0-9a-f]{64}) -->")
_JSON = re.compile(
    r'"id":\s*"(INC-\d{1,9})",\s*"audit_head":\s*\{\s*"seq":\s*(\d{1,15}),\s*"hash":\s*"([0-9a-f]{64})"'
)


def read_seal(text: str) -> tuple[str, Head] | None:
    """The incident and the head that a file names."""
    match = (_JSON if text.lstrip("\ufeff \r\n").startswith("{") else _COMMENT).search(text)
    return (match[1], Head(int(match[2]), match[3])) if match else None


def fingerprint(text: str) -> str:
    """Blind to line endings and a byte-order mark, which git, mail and Windows change unasked."""
    plain = re.sub(r"\r+\n", "\n", text.removeprefix("\ufeff"))
    return hashlib.sha256(plain.encode(errors="surrogateescape")).hexdigest()
