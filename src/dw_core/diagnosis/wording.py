"""Small pieces of the sentences in a diagnosis."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, timezone

MOST_NAMED = 8


def count(number: float, noun: str) -> str:
    return f"{number:,.0f} {noun}{'' if round(number) == 1 else 's'}"


def listed(names: Iterable[str]) -> str:
    every = list(names)
    if len(every) > MOST_NAMED:
        every = [*every[: MOST_NAMED - 1], f"{len(every) - MOST_NAMED + 1} more"]
    return " and ".join(filter(None, (", ".join(every[:-1]), *every[-1:])))


def moment(at: datetime) -> str:
    return f"{at.astimezone(timezone.utc):%Y-%m-%d %H:%M} UTC"
