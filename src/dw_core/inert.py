"""Text that cannot act on a terminal, pass for a line of its own, or reorder what stands beside it."""

from __future__ import annotations

import logging
import re

# Controls, line and paragraph separators, marks of direction, and halves of surrogate pairs.
_ACTIVE = re.compile(r"[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    r"""`text` on one line, with each character that would act written out, as `\n` or `\x1b`."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text)


def inert_record(record: logging.LogRecord) -> bool:
    """A logging filter that lets every record through, with its message made inert."""
    record.msg, record.args = inert(record.getMessage()), ()
    return True
