"""Small pieces of sentences: plurals, lists and times."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime, timezone

MOST_NAMED = 8


def count(number: float, noun: str) -> str:
    plural = noun[:-2] + "es" if noun.endswith("sis") else noun + "s"
    return f"{number:,.0f} {noun if round(number) == 1 else plural}"


def listed(names: Iterable[str]) -> str:
    every = list(names)
    if len(every) > MOST_NAMED:
        every = [*every[: MOST_NAMED - 1], f"{len(every) - MOST_NAMED + 1} more"]
    return " and ".join(filter(None, (", ".join(every[:-1]), *every[-1:])))


def some(names: Sequence[str], most: int = 3) -> str:
    rest = len(names) - most
    return ", ".join(names[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def moment(at: datetime) -> str:
    return f"{at.astimezone(timezone.utc):%Y-%m-%d %H:%M} UTC"
