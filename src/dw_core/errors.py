"""The errors that users see. Each says what happened and what to do about it."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


class DwError(Exception):
    """Bad input, or a system that does not answer. The message is complete without a traceback."""


class ConfigError(DwError):
    """The configuration cannot be used as written."""


class UnknownName(DwError):
    """A name matches no table, consumer or incident."""


class AmbiguousName(DwError):
    """A name matches several tables or consumers."""


class Unreachable(DwError):
    """The store or the warehouse did not answer. Trying again may help."""


class QueryError(DwError):
    """The warehouse answered, and refused a query."""


class Refused(DwError):
    """The request is understood, but the incident's state or its domain's rules forbid it."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence with the nearest matches, led by a space; empty when nothing is near."""
    spellings: dict[str, str] = {}
    for candidate in known:
        spellings.setdefault(candidate.lower(), candidate)
        spellings.setdefault(candidate.lower().rpartition(".")[2], candidate)
    near = dict.fromkeys(spellings[m] for m in difflib.get_close_matches(name.lower(), spellings, cutoff=0.7))
    return " Did you mean " + " or ".join(f'"{match}"' for match in near) + "?" if near else ""


def missing_extra(extra: str, purpose: str) -> DwError:
    return DwError(
        f"{purpose} needs the `{extra}` extra. Install dw-gate again with it, for example: "
        f'pip install ".[{extra}]" in a checkout.'
    )
