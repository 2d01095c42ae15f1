"""What tells one warehouse from another, whichever way it is reached."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

FILE = "file "
"""Leads the address of a warehouse that is a file."""


@dataclass(frozen=True)
class Fingerprint:
    """What a warehouse says of itself. It holds no credential."""

    marks: tuple[str, ...]
    """Texts that no other warehouse gives. Two connections that have one in common reach the same."""
    database: str
    account: str = ""
    """Set if a query can read the other databases of this account too."""


@dataclass(frozen=True)
class Connector:
    """A function that gives a warehouse connection, together with where it leads.

    Pass it to `Project.load` as `warehouse`. With a bare function, every gate must connect to learn whose
    holds apply. With this, only the first does.

    Args:
        connect: Gives a connection, or a context manager of one.
        address: Any text that differs from one warehouse to the next, such as the account and the database.
            It is stored, so leave credentials out.
    """

    connect: Callable[[], object]
    address: str

    def __call__(self) -> object:
        return self.connect()


def file_address(path: Path) -> str:
    """The address of a warehouse that is a file, which is its fingerprint too."""
    return FILE + str(path.resolve())
