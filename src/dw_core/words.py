"""Small pieces of sentences: plurals, lists and times."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime, timezone

MOST_NAMED = 8


def count(number: float, noun: str) -> str:
    """A number with its noun, such as `1 row`, `1,200 rows` or `2 diagnoses`."""
    if round(number) == 1:
        word = noun
    elif noun.endswith("sis"):
        word = noun.removesuffix("is") + "es"
    elif noun.endswith("y") and noun[-2:-1] not in "aeiou":
        word = noun.removesuffix("y") + "ies"
    else:
        word = noun + "s"
    return f"{number:,.0f} {word}"


def listed(names: Iterable[str]) -> str:
    """Names as `a, b and c`. A list longer than `MOST_NAMED` ends in `and 5 more`."""
    items = list(names)
    if not items:
        return ""
    if len(items) > MOST_NAMED:
        named = items[: MOST_NAMED - 1]
        items = [*named, f"{len(items) - len(named)} more"]
    leading, last = ", ".join(items[:-1]), items[-1]
    if leading and last:
        return f"{leading} and {last}"
    return leading or last


def some(names: Sequence[str], most: int = 3) -> str:
    """The first few names, and how many are left out, such as `a, b, c and 2 more`."""
    named = ", ".join(names[:most])
    left_out = len(names) - most
    if left_out > 0:
        return f"{named} and {left_out:,} more"
    return named


def moment(at: datetime) -> str:
    """A time to the minute, such as `2026-03-02 06:00 UTC`."""
    return f"{at.astimezone(timezone.utc):%Y-%m-%d %H:%M} UTC"
