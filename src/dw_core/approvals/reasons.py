"""The reasons and notes that people write."""

from __future__ import annotations

from dw_core.errors import Refused

LONGEST_TEXT = 10_000


def clean_text(text: str) -> str:
    """The text with its control characters as spaces. A very long one is refused."""
    if len(text) > LONGEST_TEXT:
        raise Refused(f"The text is over {LONGEST_TEXT:,} characters. Shorten it, and link to the rest.")
    return "".join(map(_printable, text)).strip()


def require_reason(text: str) -> str:
    """The cleaned reason. An empty one is refused."""
    reason = clean_text(text)
    if not reason:
        raise Refused("This needs a reason. Add one, for example with --reason.")
    return reason


def _printable(character: str) -> str:
    if character.isprintable() or character == "\n":
        return character
    return " "
