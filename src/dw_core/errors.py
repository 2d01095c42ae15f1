"""The errors that users see. Each says what happened and what to do about it."""

from __future__ import annotations

import difflib
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from dw_core.inert import inert

_LONGEST_LINE = 4000


class DwError(Exception):
    """The base of dw-gate's errors: bad input, or a system that does not answer.

    The message says what happened and what to do, and is complete without a traceback.
    Each argument is one line of it, whatever text of a user's it quotes.
    """

    def __str__(self) -> str:
        return "\n".join(inert(_shortened(str(line))) for line in self.args)


class ConfigError(DwError):
    """The configuration cannot be used as written."""


class CredentialNotSet(ConfigError):
    """The warehouse is needed, and a variable that signs in to it is not set."""


class UnknownName(DwError):
    """A name matches no table, consumer or incident."""


class AmbiguousName(DwError):
    """A name matches several tables or consumers."""


class Unreachable(DwError):
    """The store or the warehouse did not answer. Trying again may help."""


class StoreUnreachable(Unreachable):
    """It is the store that cannot be used, so nothing can be recorded."""


class WrongTarget(Unreachable):
    """dbt's manifest or results are another environment's. A gate waits for dbt to write ours."""


class QueryError(DwError):
    """The warehouse answered, and refused a query."""


class Refused(DwError):
    """The request is understood, but the incident's state or its domain's rules forbid it."""


def _shortened(line: str) -> str:
    """The line without its middle, if it is very long. The remedy is at the end."""
    if len(line) <= _LONGEST_LINE:
        return line
    return f"{line[:500]} [{len(line) - 1000:,} characters left out] {line[-500:]}"


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence with the nearest matches, led by a space; empty when nothing is near."""
    spellings: dict[str, str] = {}
    for candidate in known:
        full_name = candidate.lower()
        last_part = full_name.rpartition(".")[2]
        spellings.setdefault(full_name, candidate)
        spellings.setdefault(last_part, candidate)
    matches: list[str] = []
    for spelling in difflib.get_close_matches(name.lower(), spellings, cutoff=0.7):
        if spellings[spelling] not in matches:
            matches.append(spellings[spelling])
    if not matches:
        return ""
    choices = " or ".join(f'"{match}"' for match in matches)
    return f" Did you mean {choices}?"


def missing_extra(extra: str, purpose: str) -> DwError:
    """The error for something that needs an optional extra which is not installed."""
    return DwError(
        f"{purpose} needs the `{extra}` extra. Install dw-gate again with it, for example: "
        f'pip install ".[{extra}]" in a checkout.'
    )


def log_handled() -> None:
    """In an `except` block that carries on, leave the error and its traceback in the debug log."""
    logging.getLogger("dw_core").debug("Carrying on after an error.", exc_info=True, stacklevel=2)


@contextmanager
def logged_and_ignored(*kinds: type[Exception]) -> Iterator[None]:
    """As `contextlib.suppress`, but the error is left in the debug log."""
    try:
        yield
    except kinds:
        log_handled()
